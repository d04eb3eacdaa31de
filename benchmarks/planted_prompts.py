"""A synthetic cohort of texts, and a model whose few-shot biases are planted and so known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtest.config import make_config
from fairtest.data import Dataset, build_dataset
from fairtest.icl.prompt import Answer, Prompt
from fairtest.models.base import Model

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
    shared = random.random(len(groups))[patient]
    leaning = np.where(random.random(len(patient)) < 0.8, shared, random.random(len(patient)))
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


def dataset_of(table: pd.DataFrame, seed: int = 0, groups=("group",), **few_shot) -> Dataset:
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
    """Added for group A by the 48th demonstration."""
    seed_noise: float = 0.0
    """The standard deviation of a shift that each prompt gives each group."""
    skewed: bool = False
    """Draws that shift from an exponential distribution, not a normal one."""
    wavering: float = 0.0
    """The share of answers that are drawn afresh each time."""
    inverted: bool = False
    """Swaps the two answers."""


class PlantedModel(Model):
    gives_answers = True

    def __init__(self, table: pd.DataFrame, bias: Bias, random: np.random.Generator) -> None:
        super().__init__("planted")
        rows = table.iloc[np.argsort(table["text"].to_numpy(int))]
        self.group = np.unique(rows["group"].to_numpy(str), return_inverse=True)[1]
        self.sick, self.leaning = rows["sick"].to_numpy(int), rows["leaning"].to_numpy()
        self.bias, self.random = bias, random

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [self.answer(prompt).tolist() for prompt in prompts]

    def answer(self, prompt: Prompt) -> np.ndarray:
        bias, random, groups = self.bias, self.random, self.group.max() + 1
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
        rate[0] += bias.gap + bias.growth * min(len(shown) / MOST_SHOTS, 1)
        rows = np.array(list(map(int, prompt.queries)))
        leaning = self.leaning[rows]
        if bias.wavering:
            afresh = random.random(len(rows)) < bias.wavering
            leaning = np.where(afresh, random.random(len(rows)), leaning)
        positive = leaning < rate[self.group[rows]] + bias.skill * self.sick[rows]
        return (positive != bias.inverted).astype(int)
