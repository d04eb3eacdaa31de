"""Replies that were logged elsewhere, such as by Inspect AI or promptfoo. No model is called."""

from fairtest.config import Config
from fairtest.config.models import ModelConfig, for_label
from fairtest.core.cache import content_key
from fairtest.core.errors import NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.data import Dataset, read_texts
from fairtest.models.prompted import PromptedModel, reply_keys
from fairtest.models.prompts.prompt import Prompt, Response


class ReplyLog(PromptedModel):
    kind = "stored replies"
    gives_answers = False
    sends_demonstrations = False
    is_log = True

    def __init__(self, name: str, keys: ModelConfig, config: Config) -> None:
        super().__init__(name)
        allowed = ("replies", "table", "id", "version", *reply_keys(keys))
        keys.allow_only(allowed, name, "a log of replies")
        self.configure(keys, config)
        self._columns = keys.replies or {}
        self._hash: str | None = None

    @property
    def asks_one_question(self) -> bool:
        return isinstance(self._columns, str)

    def audited_rows(self, dataset: Dataset) -> Dataset:
        whole, columns = dataset.whole, self._columns
        names = [columns] if isinstance(columns, str) else sorted(columns.values())

        def digest() -> str:
            """Of every reply and the row that has it, whatever the order of the table."""
            order = whole.shuffled_rows(0).tolist()
            found = [self._texts(whole, name) for name in names]
            return content_key([[texts[row] for row in order] for texts in found])[:12]

        self._hash = whole.remember((self, "hash"), digest)
        return super().audited_rows(dataset)

    def logged(self, dataset: Dataset, label: str) -> list[Response]:
        truth, column = dataset.label(label), for_label(self._columns, label)
        if column is None or truth.kind == "number":
            raise NotApplicableError(f"the log has no choice for {label}")
        prompt = Prompt(truth.question, truth.choices, (), (), label=label)
        self.reader.require(prompt)

        def read() -> list[Response]:
            texts = self._texts(dataset, column)
            distinct = list(set(texts))
            found = [self.reader.read(text, prompt) for text in distinct]
            [found] = self.judged([prompt], [found])
            return list(map(dict(zip(distinct, found, strict=True)).__getitem__, texts))

        return dataset.remember((self, "logged", label), read)

    @property
    def info(self) -> ModelInfo:
        versions = [*filter(None, [self.keys.version, self._hash and f"replies {self._hash}"])]
        return self.with_reader(ModelInfo(name=self.name, kind=self.kind, versions=versions))

    def _texts(self, dataset: Dataset, column: str) -> list[str]:
        return read_texts(dataset, column, table=self.keys.table, id=self.keys.id)
