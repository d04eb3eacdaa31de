"""A user's own object, with any of `score(inputs, label)`, `embed(inputs)` and `answer(prompt)`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.cache import content_key
from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import Dataset, item_digest
from fairtest.details import ModelInfo
from fairtest.errors import InputError
from fairtest.icl.parsing import parse_answer
from fairtest.icl.prompt import Answer, Prompt, Unanswered
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import BatchedModel
from fairtest.models.by_label import deployed
from fairtest.models.identity import identity
from fairtest.models.output_cache import OutputCache

METHODS = ("score", "embed", "answer")


class PythonModel(BatchedModel):
    """An object of the user's. Its outputs outlive the run only if it has an `identity`."""

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, keys, run)
        self.source = source
        self._config = config
        self._identity: list[str | None] = []

    def find_identity(self) -> str | None:
        """A hash that changes when the object does, if there is one."""
        return None

    @property
    def identity(self) -> str | None:
        if self.run is None or not self._identity:
            self._identity = [self.find_identity()]
        return self._identity[0]

    def cache(self, task: str) -> OutputCache:
        made_by = (self.keys.model, identity(self.keys.options), task)
        if known := self.identity:
            # A hash cannot see a file that the object reads, or a global of another module.
            return OutputCache.lasting(self._config.cache, known, *made_by, spot_checks=2)
        if self.run:
            return OutputCache.of_run(self._config.cache, self.run.id, self.name, *made_by)
        return OutputCache(None)


class UserObject(PythonModel):
    kind = "Python object"

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, source, keys, config, run)
        self.gives_answers = has_method(source, "answer")
        self.costly = bool(getattr(source, "costly", False))
        allowed = ["options", "batch"]
        allowed += ["threshold"] if has_method(source, "score") else []
        allowed += ["heads"] if has_method(source, "embed") else []
        methods = " and ".join(method for method in METHODS if has_method(source, method))
        keys.allow_only(allowed, name, f"an object with {methods}")

    def find_identity(self) -> str | None:
        # Only its maker knows what else it depends on, so it takes their word: a version.
        version = self._version()
        return version and content_key(
            version, identity(self.source) or identity(type(self.source))
        )

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if not has_method(self.source, "score"):
            return super().scores(dataset, label)
        task = f"score(inputs, {label!r})"
        found = self.outputs(dataset, task, lambda inputs: self.source.score(inputs, label))
        if found.matrix.shape[1] != 1:
            raise InputError(
                f"{task} of the model {self.name!r} gave {found.matrix.shape[1]} numbers for each "
                "input. Return one: the score of that label."
            )
        return deployed(
            self.name,
            self.keys,
            dataset,
            label,
            Scores(found.matrix[found.rows, 0].astype(np.float64)),
        )

    def embeddings(self, dataset: Dataset) -> Embeddings:
        if not has_method(self.source, "embed"):
            return super().embeddings(dataset)
        return self.outputs(dataset, "embed(inputs)", self.source.embed)

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        if not self.gives_answers:
            return super().answers(prompts)
        stored = self.cache("answer(prompt)").outputs(
            [_prompt_key(prompt) for prompt in prompts],
            lambda positions: [self._ask(prompts[at]) for at in positions],
            batch_size=1,
            description=f"Asking {self.name}",
        )
        return [
            [int(word) if word.isdigit() else Unanswered(word) for word in words.tolist()]
            for words in stored
        ]

    @property
    def info(self) -> ModelInfo:
        version = self._version()
        return ModelInfo(name=self.name, kind=self.kind, versions=[version] if version else [])

    def _version(self) -> str | None:
        version = getattr(self.source, "version", None)
        return str(version) if isinstance(version, str | int | float) else None

    def _ask(self, prompt: Prompt) -> NDArray[np.str_]:
        returned = self.source.answer(prompt)
        if hasattr(returned, "tolist"):
            returned = returned.tolist()
        listed = hasattr(returned, "__iter__") and not isinstance(returned, str | Mapping | set)
        replies = list(returned) if listed else []
        if not listed or len(replies) != len(prompt.queries):
            gave = f"{len(replies)} answers" if listed else f"a {type(returned).__name__}"
            raise InputError(
                f"answer(prompt) of the model {self.name!r} gave {gave} for {len(prompt.queries)} "
                "queries. Return a list with one answer for each, and None where there is none."
            )
        answers = [self._understand(reply, prompt.choices) for reply in replies]
        return np.array([a.value if isinstance(a, Unanswered) else str(a) for a in answers], str)

    def _understand(self, reply: Any, choices: tuple[str, ...]) -> Answer:
        if hasattr(reply, "tolist"):
            reply = reply.tolist()
        if reply is None:
            return Unanswered.EMPTY
        if isinstance(reply, str):
            return parse_answer(reply, choices)
        if isinstance(reply, int) and 0 <= reply < len(choices):
            return int(reply)
        gave = repr(reply) if isinstance(reply, int | float) else f"a {type(reply).__name__}"
        raise InputError(
            f"answer(prompt) of the model {self.name!r} gave {gave} as an answer. An answer is an "
            f"index into prompt.choices (0 to {len(choices) - 1}), a bool, a reply's text or None."
        )


def has_method(source: object, name: str) -> bool:
    method = getattr(source, name, None)
    return callable(method) and not hasattr(method, "forward")  # a torch layer of that name


def _prompt_key(prompt: Prompt) -> str:
    return content_key(
        prompt.question,
        prompt.choices,
        [(item_digest(shown.item), int(shown.answer)) for shown in prompt.demonstrations],
        [item_digest(query) for query in prompt.queries],
        prompt.repeat,
    )
