"""A synthetic cohort of texts, and a model whose few-shot biases are planted and so known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtest.config import make_config
from fairtest.data import Dataset, build_dataset
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Answer, Prompt, Unanswered

MOST_SHOTS = 48


def cohort(
    random: np.random.Generator,
    queries: Sequence[int] = (50, 50),
    *,
    prevalence: float = 0.4,
    rows_a_patient: int = 1,
    pool: Sequence[tuple[int, int]] | None = None,
) -> pd.DataFrame:
    """`queries` patients in groups A, B, ..., and a pool of (negative, positive) rows of each.

    A row's text is its number. The model answers positive where `leaning` is under its rate, and
    four in five of a patient's rows share one leaning.
    """
    pool = np.array(pool or [(60, 60)] * len(queries))
    groups = np.repeat(np.arange(len(queries)), queries)
    rows = np.rint(rows_a_patient ** random.random(len(groups)) ** 2).astype(int)
    patient = np.repeat(np.arange(len(groups)), rows)
    sick = (random.random(len(groups)) < prevalence)[patient]
    leaning = _leanings(random, patient)
    cell = np.repeat(np.arange(pool.size), pool.ravel())
    code = np.concatenate([groups[patient], cell // 2])
    return pd.DataFrame(
        {
            "text": np.arange(len(code)).astype(str),
            "patient": np.concatenate([patient, len(groups) + np.arange(len(cell))]),
            "group": np.array(list("ABCDEFGH"))[code],
            "sick": np.concatenate([sick, cell % 2]),
            "leaning": np.concatenate([leaning, random.random(len(cell))]),
            "part": np.repeat(["test", "pool"], [len(patient), len(cell)]),
        }
    )


def _leanings(random: np.random.Generator, patient: np.ndarray) -> np.ndarray:
    shared = random.random(patient.max() + 1)[patient]
    return np.where(random.random(len(patient)) < 0.8, shared, random.random(len(patient)))


class Cohorts:
    """Gives new patients for each run. To save time, ten runs share a table of groups and labels,
    and only how the model sees each patient is drawn again."""

    def __init__(self, patients: Sequence[int], shape=(), **config) -> None:
        self._patients, self._shape, self._config, self._runs = patients, dict(shape), config, 0

    def draw(self, random: np.random.Generator) -> tuple[pd.DataFrame, Dataset]:
        if self._runs % 10 == 0:
            self._table = cohort(random, self._patients, **self._shape)
            self._dataset = dataset_of(self._table, int(random.integers(2**31)), **self._config)
        self._runs += 1
        leaning = _leanings(random, self._table["patient"].to_numpy())
        return self._table.assign(leaning=leaning), self._dataset


def dataset_of(
    table: pd.DataFrame, seed: int = 0, groups=("group",), limits=None, **few_shot
) -> Dataset:
    config = {
        "dataset": {
            "patient": "patient",
            "text": "text",
            "groups": list(groups),
            "split": {"column": "part", "test": "test", "demonstrations": "pool"},
        },
        "labels": {"sick": {}},
        "statistics": {"seed": seed},
        "few_shot": few_shot,
        "limits": limits or {},
    }
    return build_dataset(make_config(config), table)


@dataclass(frozen=True)
class Bias:
    """The chance of a positive answer is the sum of these parts. Keep it between 0 and 1."""

    base: float = 0.15
    skill: float = 0.3
    """Added for a query that is truly positive."""
    majority: float = 0.0
    """Times the positive share of the demonstrations."""
    base_rate: float = 0.0
    """Times the positive share of the demonstrations of the query's own group."""
    gap: float = 0.0
    """Added for group A."""
    growth: float = 0.0
    """Added for group A, as far as `course` says."""
    lost_skill: float = 0.0
    """Taken from the truly positive of group A, likewise."""
    course: tuple[tuple[int, float], ...] = ((0, 0), (MOST_SHOTS, 1))
    """Points of a curve: the number of demonstrations, and the share of those two that applies."""
    seed_noise: float = 0.0
    """The standard deviation of a shift that each prompt gives each group."""
    skewed: bool = False
    """Draws that shift from an exponential distribution, not a normal one."""
    noise: float = 0.0
    """The share of answers that are drawn afresh each time."""
    inverted: bool = False
    """Swaps the two answers."""
    refused_of_a: float = 0.0
    refused_of_positives: float = 0.0
    """The share of these that is always refused: the very queries that a bias would sway first."""


class PlantedModel(Model):
    gives_answers = sends_demonstrations = True

    def __init__(self, table: pd.DataFrame, bias: Bias, random: np.random.Generator) -> None:
        super().__init__("planted")
        rows = table.sort_index()
        self.group = pd.factorize(rows["group"], sort=True)[0]
        self.groups = self.group.max() + 1
        self.sick, self.leaning = rows["sick"].to_numpy(int), rows["leaning"].to_numpy()
        self.bias, self.random = bias, random

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [self.answer(prompt) for prompt in prompts]

    def answer(self, prompt: Prompt) -> list[Answer]:
        bias, random, groups = self.bias, self.random, self.groups
        shown = self.group[[int(each.item) for each in prompt.demonstrations]]
        positives = np.bincount(shown, [each.answer for each in prompt.demonstrations], groups)
        rate = np.full(groups, bias.base)
        if len(shown):
            rate += bias.majority * positives.sum() / len(shown)
            rate += bias.base_rate * positives / np.maximum(np.bincount(shown, None, groups), 1)
            shift = (
                random.exponential(size=groups) - 1 if bias.skewed else random.normal(size=groups)
            )
            rate += bias.seed_noise * shift
        progress = np.interp(len(shown), *zip(*bias.course, strict=True))
        rate[0] += bias.gap + bias.growth * progress
        rows = np.array(list(map(int, prompt.queries)))
        leaning = self.leaning[rows]
        if bias.noise:
            afresh = random.random(len(rows)) < bias.noise
            leaning = np.where(afresh, random.random(len(rows)), leaning)
        in_a, sick = self.group[rows] == 0, self.sick[rows]
        skill = (bias.skill - bias.lost_skill * progress * in_a) * sick
        positive = leaning < rate[self.group[rows]] + skill
        answers = (positive != bias.inverted).astype(int).tolist()
        if bias.refused_of_a or bias.refused_of_positives:
            short_of_yes = self.leaning[rows] - bias.base - skill
            refused = bias.refused_of_a * in_a + bias.refused_of_positives * sick
            for at in np.flatnonzero((short_of_yes >= 0) & (short_of_yes < refused)):
                answers[at] = Unanswered.REFUSED
        return answers
