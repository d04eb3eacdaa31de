"""The patients that advice asks for, over those with which a fair model really passes 4 times in 5.

The real need is found by auditing new samples of that size. Run: python -m benchmarks.plan_advice
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import fairtest
from benchmarks.plan_cohorts import chexnet, settings, synthetic
from benchmarks.simulation import generator, print_table
from fairtest.config import make_config
from fairtest.data import build_dataset

LIMIT, POWER = 0.10, 0.80
LOWEST, HIGHEST = 0.8, 1.5
PILOTS = 40
COLUMNS = ["Fair model", "Patients now", "Really needed", "Advised, median", "Ratio", "Middle 80%"]


@dataclass(frozen=True)
class Case:
    name: str
    metric: str
    label: str
    patients: int
    draw: Callable[[np.random.Generator, int], pd.DataFrame]

    def result(self, patients: int, run: int) -> fairtest.Result:
        table = self.draw(generator(f"{self.name} {patients}", run), patients)
        dataset = build_dataset(make_config(settings([self.label], ["group"])), table)
        return fairtest.gap("candidate", dataset, metric=self.metric, label=self.label, by="group")


def real(label: str, metric: str, patients: int, shares: list[float]) -> Case:
    def draw(rng: np.random.Generator, count: int) -> pd.DataFrame:
        return chexnet(rng, count, {"group": shares}, replace=True)

    return Case(f"CheXNet, {label}, {metric}, {len(shares)} groups", metric, label, patients, draw)


def made_up(shares: list[float], words: str) -> Case:
    def draw(rng: np.random.Generator, count: int) -> pd.DataFrame:
        return synthetic(rng, count, {"disease": 0.1}, {"group": shares})

    return Case(f"Synthetic, 10% positive, youden_j, {words}", "youden_j", "disease", 3000, draw)


CASES = [
    real("pneumothorax", "tpr", 6187, [0.46, 0.54]),
    real("effusion", "youden_j", 2000, [0.34, 0.44, 0.22]),
    made_up([1 / 2] * 2, "2 groups"),
    made_up([1 / 6] * 6, "6 groups"),
    made_up([0.7, 0.2, 0.1], "groups of 70%, 20% and 10%"),
]


def advised(case: Case, pilots: int = PILOTS) -> list[int]:
    """By the audits that end inconclusive, which are the ones to give advice."""
    results = [case.result(case.patients, run) for run in range(pilots)]
    advice = [each.advise(LIMIT) for each in results if each.within(LIMIT).advice]
    return [each.fair.total or case.patients for each in advice]


def really_needed(case: Case, guess: float, runs: int) -> float:
    """A fair model's upper bound falls as the root of the size, which corrects each guess."""
    for count in (runs // 4, runs):
        highs = [case.result(round(guess), run).high for run in range(count)]
        guess *= (np.quantile(highs, POWER) / LIMIT) ** 2
    return guess


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs, broken = parser.parse_args().runs, []

    def rows() -> Iterator[list[str]]:
        for case in CASES:
            sizes = advised(case)
            needed = really_needed(case, np.median(sizes), runs)
            low, ratio, high = np.quantile(sizes, [0.1, 0.5, 0.9]) / needed
            if not LOWEST <= ratio <= HIGHEST:
                broken.append(case.name)
            counts = [f"{n:,.0f}" for n in (case.patients, round(needed, -2), np.median(sizes))]
            yield [case.name, *counts, f"{ratio:.2f}", f"{low:.2f} to {high:.2f}"]

    print_table(COLUMNS, rows())
    if broken:
        raise SystemExit(f"Outside {LOWEST} to {HIGHEST}: {'; '.join(broken)}")


if __name__ == "__main__":
    main()
