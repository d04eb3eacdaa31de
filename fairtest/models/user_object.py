"""A user's own object, with any of the methods `score`, `embed`, `answer` and `reply`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError
from fairtest.core.model_info import ModelInfo
from fairtest.data import Dataset
from fairtest.models.base import Embeddings, Run, Scores
from fairtest.models.batched import BatchedModel, Input, load
from fairtest.models.by_label import deployed, picked_outputs
from fairtest.models.fingerprint import fingerprint
from fairtest.models.output_cache import OutputCache, message_key, prompt_key
from fairtest.models.prompted import PromptedModel, reply_keys
from fairtest.models.prompts.parsing import parse_answer
from fairtest.models.prompts.prompt import Prompt, Response
from fairtest.models.user_code import discreetly

METHODS = ("score", "embed", "answer", "reply")
COMMON_KEYS = ("options", "batch", "version")
# How a reply is kept in the cache: as it came, so that another parser can read it anew.
CHOICE, TEXT = "choice", "text"


class PythonModel(BatchedModel):
    """An object of the user's. Only its maker can tell when it changes, by a `version`."""

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        self.source, self.keys = source, keys
        self.costly = bool(getattr(source, "costly", False))
        self.takes_paths = bool(getattr(source, "takes_paths", False))
        # With a version, its maker vouches for its contents, which may then vary by process.
        own = bool(self._versions)
        self._fingerprint = [fingerprint(keys.model, source, code_only=own)] if keys.model else []
        cache = OutputCache(config.cache, name, run.id if run else None, self._pin, spot_checks=2)
        if self.costly:
            cache.treat_as_costly(config.hosted, run, [keys.model, keys.options, self._fingerprint])
        super().__init__(name, keys, run, cache)

    def calling(self, method: str) -> AbstractContextManager[None]:
        return discreetly(f"{method} of the model {self.name!r}")

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=self._versions + self._fingerprint,
            reused_from=self.cache.reused_from,
        )

    @property
    def _versions(self) -> list[str]:
        given = (self.keys.version, getattr(self.source, "version", None))
        return [str(each) for each in given if isinstance(each, str | int | float) and each != ""]

    def _pin(self) -> object:
        maker = (
            self.keys.model or f"{type(self.source).__module__}.{type(self.source).__qualname__}"
        )
        return [self._versions, self.name, maker, self.keys.options] if self._versions else None


class UserObject(PythonModel, PromptedModel):
    kind = "Python object"

    def __init__(
        self, name: str, source: Any, keys: ModelConfig, config: Config, run: Run | None
    ) -> None:
        super().__init__(name, source, keys, config, run)
        methods = [method for method in METHODS if has_method(source, method)]
        if keys.template and "reply" not in methods:
            raise InputError(
                f"The model {name!r} has a `template`, and no method to send it to. Give the "
                "object reply(message), which takes a list of texts and images and returns text."
            )
        if methods == ["reply"] and not keys.template:
            raise InputError(f"reply(message) of the model {name!r} needs a `template`. Add one.")
        self.gives_answers = "answer" in methods or bool(keys.template)
        self.can_refuse = self.gives_answers
        self.sends_demonstrations = bool(keys.template)
        allowed = [*COMMON_KEYS]
        allowed += ["threshold"] if "score" in methods else []
        allowed += ["heads", "balance_by"] if "embed" in methods else []
        allowed += ["template"] if "reply" in methods else []
        allowed += ["examples", *reply_keys(keys)] if self.gives_answers else []
        keys.allow_only(dict.fromkeys(allowed), name, f"an object with {' and '.join(methods)}")
        self.configure(keys, config)

    @property
    def info(self) -> ModelInfo:
        return self.with_reader(super().info)

    def reads_text(self, dataset: Dataset) -> bool:
        return any(has_method(self.source, m) for m in METHODS[:2]) and super().reads_text(dataset)

    def scores(self, dataset: Dataset, label: str) -> Scores:
        if not has_method(self.source, "score"):
            return super().scores(dataset, label)
        task, truth = f"score(inputs, {label!r})", dataset.label(label)

        def score(inputs: list[Input]) -> Any:
            with self.calling(task):
                return self.source.score(inputs, label)

        matrix = self.predictions(dataset, task, score)
        if matrix.shape[1] > 1 and truth.kind in ("binary", "number"):
            raise InputError(
                f"{task} of the model {self.name!r} gave {matrix.shape[1]} numbers for each "
                "input. Return one: the score of that label."
            )
        return deployed(
            self.name, self.keys, dataset, label, picked_outputs(dataset, label, matrix)
        )

    def embeddings(self, dataset: Dataset) -> Embeddings:
        if not has_method(self.source, "embed"):
            return super().embeddings(dataset)

        def embed(inputs: list[Input]) -> Any:
            with self.calling("embed(inputs)"):
                return self.source.embed(inputs)

        return self.features(dataset, "embed(inputs)", embed)

    def _respond(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        # A template's message holds one query, and may be the same for several labels.
        size = 1 if self.template else self.keys.batch if self.cache.is_costly else None
        pieces = [_split(prompt, size) for prompt in prompts]
        asked = [piece for own in pieces for piece in own]
        stored = iter(
            self.cache.outputs(
                ("answers", self.template and self.template.digest),
                [self._key(piece) for piece in asked],
                lambda positions: [self._ask(asked[at]) for at in positions],
                batch_size=self.keys.batch if self.template and not self.cache.is_costly else 1,
                description=f"Asking {self.name}",
            )
        )
        return [
            [self._read(form, text, one) for one in own for form, text in next(stored).tolist()]
            for own in pieces
        ]

    def _implements(self, method: str) -> bool:
        if method == "scores":
            return has_method(self.source, "score") or bool(self.keys.score_field)
        return method == "embeddings" and has_method(self.source, "embed")

    def _key(self, prompt: Prompt) -> str:
        if self.template:
            return message_key(self.template.parts(prompt, prompt.queries[0]), prompt.repeat)
        return prompt_key(prompt, prompt.queries, prompt.repeat)

    def _ask(self, prompt: Prompt) -> NDArray[np.str_]:
        if self.template:
            message = [load(part) for part in self.template.parts(prompt, prompt.queries[0])]
            with self.calling("reply(message)"):
                replies = [self.source.reply(message)]
        else:
            replies = self._answer(prompt)
        return np.array([self._kept(reply, prompt.choices) for reply in replies], str)

    def _answer(self, prompt: Prompt) -> list[Any]:
        with self.calling("answer(prompt)"):
            returned = self.source.answer(prompt)
            returned = returned.tolist() if hasattr(returned, "tolist") else returned
            listed = hasattr(returned, "__iter__") and not isinstance(returned, str | Mapping | set)
            replies = list(returned) if listed else []
        if not listed or len(replies) != len(prompt.queries):
            gave = f"{len(replies)} answers" if listed else f"a {type(returned).__name__}"
            raise InputError(
                f"answer(prompt) of the model {self.name!r} gave {gave} for {len(prompt.queries)} "
                "queries. Return a list with one answer for each, and None where there is none."
            )
        return replies

    def _kept(self, reply: Any, choices: tuple[str, ...]) -> tuple[str, str]:
        if hasattr(reply, "tolist"):
            reply = reply.tolist()
        if reply is None or isinstance(reply, str):
            return TEXT, reply or ""
        if isinstance(reply, int) and 0 <= reply < len(choices):
            return CHOICE, str(int(reply))
        gave = repr(reply) if isinstance(reply, int | float) else f"a {type(reply).__name__}"
        raise InputError(
            f"The model {self.name!r} gave {gave} as an answer. An answer is an index into the "
            f"choices (0 to {len(choices) - 1}), a bool, a reply's text or None."
        )

    def _read(self, form: str, reply: str, prompt: Prompt) -> Response:
        if form == CHOICE and (self.keys.judge or self.keys.score_field):
            raise InputError(
                f"The model {self.name!r} gave a choice, where its `judge` or `score_field` "
                "needs a reply's text. Return the text."
            )
        if form == CHOICE:
            return Response(int(reply))
        if self.template or self.reader.settings:
            return self.reader.read(reply, prompt)
        return Response(parse_answer(reply, prompt.choices), reply=reply)


def _split(prompt: Prompt, size: int | None) -> list[Prompt]:
    """The same prompt for `size` queries at a time, or for all at once."""
    if size is None:
        return [prompt]
    starts = range(0, len(prompt.queries), size)
    return [replace(prompt, queries=prompt.queries[at : at + size]) for at in starts]


def has_method(source: object, name: str) -> bool:
    method = getattr(source, name, None)
    return callable(method) and not hasattr(method, "forward")  # a torch layer of that name
