"""Vision-language and text chat models. The answer is the choice that the next token favours."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairtest.cache import content_key
from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.data import item_digest
from fairtest.details import Cell, ModelInfo
from fairtest.errors import InputError, ModelError
from fairtest.icl.prompt import Answer, Prompt, Unanswered
from fairtest.models.base import Model
from fairtest.models.device import memory_advice
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.output_cache import OutputCache

if TYPE_CHECKING:
    from fairtest.models.hub.next_token import NextToken

# Raise it when a change to conversation.py or next_token.py changes the probabilities.
RECIPE = 1
# Below this the model meant to write something else, and its leaning is no answer.
LEAST_PROBABILITY_ON_CHOICES = 0.1


class HubChat(Model):
    kind = "Hugging Face chat model"
    gives_answers = True
    costly = True

    def __init__(
        self, name: str, checkpoint: Checkpoint, keys: ModelConfig, config: Config
    ) -> None:
        super().__init__(name)
        if checkpoint.config.get("is_encoder_decoder"):
            raise InputError(
                f"{checkpoint.target} is an encoder-decoder model, which hf: does not run. "
                "Choose a decoder-only chat model, or wrap this one in a python:module:factory."
            )
        self._checkpoint = checkpoint
        self._keys = keys
        self._cache_folder = config.cache

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [[_favoured(row) for row in rows] for rows in self.probabilities(prompts)]

    def probabilities(self, prompts: Sequence[Prompt]) -> list[list[NDArray[np.float64]]]:
        """For each query, the probability of each choice. `repeat` is ignored: nothing is drawn."""
        # The longest first, so that one that does not fit is found before any slow work.
        order = sorted(range(len(prompts)), key=lambda at: -len(prompts[at].demonstrations))
        asked = [(prompts[at], query) for at in order for query in prompts[at].queries]
        openings = {id(prompt): _opening_key(prompt) for prompt in prompts}
        keys = [content_key(openings[id(prompt)], item_digest(query)) for prompt, query in asked]

        def ask(positions: list[int]) -> list[NDArray[np.float64]]:
            with memory_advice(self.name):
                found = [self.next_token.choice_probabilities(*asked[at]) for at in positions]
            if not all(np.isfinite(probabilities).all() for probabilities in found):
                raise ModelError(f"The model {self.name!r} gave NaN. Check its weights and dtype.")
            return found

        cache = self._cache("answers", self._keys.system)
        found = iter(cache.outputs(keys, ask, batch_size=1, description=f"Asking {self.name}"))
        by_prompt = {at: [next(found) for _ in prompts[at].queries] for at in order}
        return [by_prompt[at] for at in range(len(prompts))]

    @cached_property
    def next_token(self) -> "NextToken":
        from fairtest.models.hub.next_token import NextToken

        return NextToken(self._checkpoint, self._keys, self._cache("image features"))

    @property
    def info(self) -> ModelInfo:
        settings: dict[str, Cell] = {"answer": "the choice that the next token makes most likely"}
        settings |= {"system": self._keys.system} if self._keys.system else {}
        settings |= {key: str(value) for key, value in self._keys.options.items()}
        versions = [self._checkpoint.version]
        return ModelInfo(name=self.name, kind=self.kind, versions=versions, settings=settings)

    def _cache(self, *task: object) -> OutputCache:
        identity = (self._checkpoint.identity, self._keys.options, task, RECIPE)
        return OutputCache.lasting(self._cache_folder, *identity)


def _opening_key(prompt: Prompt) -> str:
    shown = [(item_digest(each.item), int(each.answer)) for each in prompt.demonstrations]
    return content_key(prompt.question, prompt.choices, shown)


def _favoured(probabilities: NDArray[np.float64]) -> Answer:
    # A tie would otherwise go to the first choice, which is the negative.
    tied = np.count_nonzero(probabilities == probabilities.max()) > 1
    if tied or probabilities.sum() < LEAST_PROBABILITY_ON_CHOICES:
        return Unanswered.UNPARSEABLE
    return int(probabilities.argmax())
