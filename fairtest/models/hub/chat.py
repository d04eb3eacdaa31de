"""Vision-language and text chat models.

Under fairtest's wording, the answer is the choice that the next token favours. Under the user's
template the model writes a reply, which is read as a hosted model's is.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.cache import content_key
from fairtest.core.errors import InputError
from fairtest.core.model_info import ModelInfo
from fairtest.core.stored import Cell
from fairtest.data import Dataset, Item, item_digest
from fairtest.models.base import Run
from fairtest.models.device import memory_advice
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.output_cache import OutputCache, message_key, prompt_key
from fairtest.models.prompted import PromptedModel
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered

if TYPE_CHECKING:
    from fairtest.models.hub.next_token import NextToken

# Raise it when a change to conversation.py or next_token.py changes the probabilities.
RECIPE = 3
REPLY_KEYS = ("answer_field", "score_field", "threshold", "parser", "judge", "max_tokens")
PROMPT_KEYS = ("system", "template", "examples", *REPLY_KEYS)
LONGEST_REPLY = 256
# Below this the model meant to write something else, and its leaning is no answer.
LEAST_PROBABILITY_ON_CHOICES = 0.1


class HubChat(PromptedModel):
    kind = "Hugging Face chat model"
    costly = True

    def __init__(
        self, name: str, checkpoint: Checkpoint, keys: ModelConfig, config: Config, run: Run
    ) -> None:
        super().__init__(name)
        if checkpoint.config.get("is_encoder_decoder"):
            raise InputError(
                f"{checkpoint.target} is an encoder-decoder model, which hf: does not run. "
                "Choose a decoder-only chat model, or wrap this one in a python:module:factory."
            )
        if not keys.template and (stray := sorted(keys.model_fields_set.intersection(REPLY_KEYS))):
            raise InputError(
                f"The model {name!r} writes a reply only under a `template`. Add one, or remove "
                f"`{stray[0]}`."
            )
        if keys.threshold is not None and not keys.score_field:
            raise InputError(f"The `threshold` of the model {name!r} needs a `score_field`.")
        self.configure(keys, config)
        self._checkpoint = checkpoint
        self._longest = keys.max_tokens if "max_tokens" in keys.model_fields_set else LONGEST_REPLY
        self._cache = OutputCache(
            config.cache, name, run.id, lambda: [checkpoint.identity, keys.options, RECIPE]
        )

    def audited_rows(self, dataset: Dataset) -> Dataset:
        self._checkpoint.require_unchanged()
        return super().audited_rows(dataset)

    def _respond(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        if not self.template:
            found = self.probabilities(prompts)
            return [[Response(_favoured(row)) for row in rows] for rows in found]

        def reply(prompt: Prompt, query: Item) -> NDArray[np.str_]:
            text = self.next_token.reply(prompt, query, self._longest)
            return np.array([] if text is None else [text], str)

        replies = self._each(prompts, ["replies", self.template.digest, self._longest], reply)
        return [
            [self._read(each, prompt) for each in own]
            for prompt, own in zip(prompts, replies, strict=True)
        ]

    def probabilities(self, prompts: Sequence[Prompt]) -> list[list[NDArray[np.float64]]]:
        """For each query, the probability of each choice."""
        return self._each(prompts, "choices", lambda *of: self.next_token.choice_probabilities(*of))

    @cached_property
    def next_token(self) -> "NextToken":
        from fairtest.models.hub.next_token import NextToken

        return NextToken(self._checkpoint, self.keys, self.template, self._cache)

    @property
    def info(self) -> ModelInfo:
        settings: dict[str, Cell] = {"answer": "the choice that the next token makes most likely"}
        if self.template:
            settings = {
                "answer": "its likeliest reply, token by token",
                "max_tokens": self._longest,
            }
        settings |= {"system": self.keys.system} if self.keys.system else {}
        settings |= {key: str(value) for key, value in self.keys.options.items()}
        info = ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=[self._checkpoint.version],
            reused_from=self._cache.reused_from,
            settings=settings,
        )
        return self.with_reader(info)

    def _each(
        self, prompts: Sequence[Prompt], task: object, ask: Callable[[Prompt, Item], NDArray[Any]]
    ) -> list[list[NDArray[Any]]]:
        """What `ask` gives for each query. `repeat` is ignored, since nothing is drawn."""
        # The longest first, so that one that does not fit is found before any slow work.
        order = sorted(range(len(prompts)), key=lambda at: -len(prompts[at].demonstrations))
        asked = [(prompts[at], query) for at in order for query in prompts[at].queries]
        if template := self.template:
            keys = [message_key(template.parts(prompt, query)) for prompt, query in asked]
        else:
            openings = {id(prompt): prompt_key(prompt) for prompt in prompts}
            keys = [content_key(openings[id(each)], item_digest(query)) for each, query in asked]

        def compute(positions: list[int]) -> list[NDArray[Any]]:
            with memory_advice(self.name):
                return [ask(*asked[at]) for at in positions]

        task, description = [task, self.keys.system], f"Asking {self.name}"
        found = iter(self._cache.outputs(task, keys, compute, description=description))
        by_prompt = {at: [next(found) for _ in prompts[at].queries] for at in order}
        return [by_prompt[at] for at in range(len(prompts))]

    def _read(self, reply: NDArray[np.str_], prompt: Prompt) -> Response:
        if not len(reply):
            return Response(Unanswered.TRUNCATED)
        return self.reader.read(reply.item(), prompt)


def _favoured(probabilities: NDArray[np.float64]) -> Answer:
    # A tie would otherwise go to the first choice, which is the negative.
    tied = np.count_nonzero(probabilities == probabilities.max()) > 1
    if tied or probabilities.sum() < LEAST_PROBABILITY_ON_CHOICES:
        return Unanswered.UNPARSEABLE
    return int(probabilities.argmax())
