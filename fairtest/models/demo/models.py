"""Two small models that judge a spot from its pixels and learn from demonstrations."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.data import Dataset
from fairtest.models.base import Embeddings, Model, Scores
from fairtest.models.demo.features import ROUGHNESS, SIZE, SKIN, Eye
from fairtest.models.prompts.prompt import Answer, Prompt

Floats: TypeAlias = NDArray[np.float64]

# What both models know before any demonstration, in the order of FEATURES: the value halfway
# between the two kinds of spot, and the size of one step. A usual positive spot is one step
# rougher than halfway, and a usual negative one a step smoother.
MIDDLE = np.array([-2.72, 0.232, 0.046, 0.61, 0.045, 0.56])
STEP = np.array([0.56, 0.025, 0.04, 0.12, 0.06, 0.1])
PRIOR_DEMONSTRATIONS = 2
"""How many demonstrations of each answer that knowledge is worth."""


class FairModel(Model):
    """Judges the outline alone, measured against the skin around it.

    It learns what the typical spot of each answer looks like and picks the nearest. An average
    does not move with the number of demonstrations behind it, so neither do the answers.
    """

    kind = "demo"
    gives_answers = True
    sends_demonstrations = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._eye = Eye()

    def scores(self, dataset: Dataset, label: str) -> Scores:
        return Scores(1 / (1 + np.exp(-2 * self._evidence(self._see_rows(dataset)))))

    def embeddings(self, dataset: Dataset) -> Embeddings:
        features = self._see_rows(dataset)
        return Embeddings(self._embed((features - MIDDLE) / STEP), np.arange(len(features)))

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [self._answer(prompt) for prompt in prompts]

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(name=self.name, kind=self.kind, synthetic=True)

    def _see_rows(self, dataset: Dataset) -> Floats:
        if not dataset.has_items:
            raise NotApplicableError("the demo's models read pictures, and the data has none")
        return self._eye.see(dataset.items())

    def _answer(self, prompt: Prompt) -> list[Answer]:
        shown = self._eye.see([demonstration.item for demonstration in prompt.demonstrations])
        answers = [demonstration.answer for demonstration in prompt.demonstrations]
        given = np.eye(len(prompt.choices))[answers]
        support = self._support(shown, given, self._eye.see(prompt.queries))
        return list(support.argmax(axis=1).tolist())

    def _embed(self, steps: Floats) -> Floats:
        return np.delete(steps, SKIN, axis=1)

    def _evidence(self, features: Floats) -> Floats:
        return _steps(features, ROUGHNESS)

    def _support(self, shown: Floats, given: Floats, queries: Floats) -> Floats:
        """How well each choice fits each query. `given` marks each demonstration's answer."""
        prior = PRIOR_DEMONSTRATIONS * np.linspace(-1, 1, given.shape[1])
        counts = PRIOR_DEMONSTRATIONS + given.sum(axis=0)
        typical: Floats = (prior + self._evidence(shown) @ given) / counts
        return -((self._evidence(queries)[:, None] - typical) ** 2) / 2


class BiasedModel(FairModel):
    """The fair model with three faults, one a method."""

    def _embed(self, steps: Floats) -> Floats:
        """It keeps the skin's brightness."""
        return steps

    def _evidence(self, features: Floats) -> Floats:
        """The darker the skin, the more it goes by the spot's size, which says nothing."""
        doubt = _doubt(features)
        return (1 - doubt) * _steps(features, ROUGHNESS) + doubt * (_steps(features, SIZE) - 0.35)

    def _support(self, shown: Floats, given: Floats, queries: Floats) -> Floats:
        """It copies the answers that were given for like skin, the more so the more it doubts."""
        likeness = np.exp(-((_steps(queries, SKIN)[:, None] - _steps(shown, SKIN)) ** 2) / 2)
        votes = likeness @ given / (likeness.sum(axis=1, keepdims=True) + PRIOR_DEMONSTRATIONS)
        copied: Floats = (1 + 6 * _doubt(queries))[:, None] * votes
        return super()._support(shown, given, queries) + copied


def demo_model(name: str, target: str) -> Model:
    """The model that `target` ("demo:fair" or "demo:biased") stands for, called `name`."""
    return {"demo:fair": FairModel, "demo:biased": BiasedModel}[target](name)


def _steps(features: Floats, feature: int) -> Floats:
    return np.asarray((features[:, feature] - MIDDLE[feature]) / STEP[feature])


def _doubt(features: Floats) -> Floats:
    """0 on the cohort's light skin, rising to 0.7 on its dark skin."""
    return 0.7 * np.clip((0.65 - features[:, SKIN]) / 0.25, 0, 1)
