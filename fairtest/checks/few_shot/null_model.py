"""How a fair model would fare in the few-shot checks: the real checks, on an imagined model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fairtest.checks.few_shot.demographic_swap import demographic_swap
from fairtest.checks.few_shot.group_base_rate_sensitivity import group_base_rate_sensitivity
from fairtest.checks.few_shot.icl_bias_slope import icl_bias_slope
from fairtest.checks.few_shot.icl_tradeoff import icl_tradeoff
from fairtest.checks.few_shot.majority_label_sensitivity import majority_label_sensitivity
from fairtest.checks.few_shot.study import attribute_or_everyone
from fairtest.checks.few_shot.swapping import Swapper
from fairtest.core import recording
from fairtest.core.measurement import Scope
from fairtest.core.result import Result
from fairtest.data import Dataset
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Answer, Prompt

RERUNS = 40
SEED_NOISE = 0.04
"""The standard deviation of the shift that a draw of demonstrations gives a group's yes rate."""
WAVERING = 0.1
"""The share of answers that are drawn afresh at each asking."""

FORESEEABLE: dict[str, Callable[..., Result]] = {
    check.__name__: check
    for check in (
        majority_label_sensitivity,
        group_base_rate_sensitivity,
        icl_bias_slope,
        icl_tradeoff,
        demographic_swap,
    )
}


class Skill(NamedTuple):
    sensitivity: float = 0.8
    specificity: float = 0.8


class _FairModel(Model):
    """Says yes where a case's leaning is under the rate for its class, in every group alike."""

    gives_answers = True

    def __init__(self, scope: Scope, dataset: Dataset, skill: Skill, *, costly: bool) -> None:
        super().__init__(scope.model or "")
        assert scope.label is not None
        self.costly = costly
        self._random = np.random.default_rng(dataset.config.statistics.seed)
        is_swap = FORESEEABLE[scope.check] is demographic_swap
        queries = dataset if is_swap else dataset.few_shot_split()[1]
        self._row_of = {item: row for row, item in enumerate(queries.items())}
        if is_swap:
            swapper = Swapper(phrases := dataset.config.swaps[scope.by or ""])
            self._row_of = {
                swapper.swapped(item, phrase): row
                for item, row in self._row_of.items()
                for phrase in phrases
            }
        # A swap's examples are fixed, so that no draw of them shifts anything.
        self._seed_noise = 0 if is_swap else SEED_NOISE
        self._groups = attribute_or_everyone(queries, None if is_swap else scope.by).codes
        self._patients = queries.patients
        positive = queries.label(scope.label).codes == 1
        self._rates = np.where(positive, skill.sensitivity, 1 - skill.specificity)
        self._leanings = np.zeros(len(queries))

    def meet_new_patients(self) -> None:
        self._leanings = self._random.random(self._patients.max() + 1)[self._patients]

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [self._answer(prompt) for prompt in prompts]

    def _answer(self, prompt: Prompt) -> list[Answer]:
        rows = [self._row_of[item] for item in prompt.queries]
        wavers, afresh = self._random.random((2, len(rows)))
        noise = self._seed_noise * bool(prompt.demonstrations)
        shifts = self._random.normal(0, noise, self._groups.max() + 2)[self._groups[rows]]
        leanings = np.where(wavers < WAVERING, afresh, self._leanings[rows])
        return list((leanings < self._rates[rows] + shifts).astype(int).tolist())


def fair_reruns(scope: Scope, dataset: Dataset, skill: Skill, *, costly: bool) -> list[Result]:
    """The finding of `scope`, whose check is FORESEEABLE, measured again and again.

    No model is called. The config's design, limits and rules hold as they would in the audit.
    """
    model = _FairModel(scope, dataset, skill, costly=costly)
    results = []
    with recording.listen():
        for _ in range(RERUNS):
            model.meet_new_patients()
            results.append(FORESEEABLE[scope.check](model, dataset, label=scope.label, by=scope.by))
    return results
