"""How often a diagnosis, an adjusted gap and the worst slice mislead, on synthetic data."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import fairtest
from benchmarks.cohorts import Cohort, RowsPerPatient, dataset_of, long_tail, one_row, rarely_100
from benchmarks.simulation import PROMISE, generator, print_table, simulation_error

RESAMPLES = 500
PREVALENCE, CORRELATION = 0.4, 0.8


@dataclass(frozen=True)
class Population:
    """Each array has an axis for each column. The rates hold at a threshold of 0."""

    rows: int
    shares: np.ndarray
    tpr: np.ndarray
    fpr: np.ndarray
    rows_per_patient: RowsPerPatient = one_row

    @property
    def columns(self) -> list[str]:
        return ["group", *(f"c{axis}" for axis in range(1, self.shares.ndim))]

    def dataset(self, rng: np.random.Generator) -> fairtest.Dataset:
        ends = np.cumsum(self.rows_per_patient(rng, self.rows))
        patient = np.searchsorted(ends, np.arange(self.rows), side="right")
        cell = rng.choice(self.shares.size, self.rows, p=self.shares.ravel())[patient]
        disease = (rng.random(self.rows) < PREVALENCE)[patient]
        score = ndtri(np.where(disease, self.tpr.ravel()[cell], self.fpr.ravel()[cell]))
        score += np.sqrt(CORRELATION) * rng.normal(size=self.rows)[patient]
        score += np.sqrt(1 - CORRELATION) * rng.normal(size=self.rows)
        columns = dict(zip(self.columns, np.unravel_index(cell, self.shares.shape), strict=True))
        table = pd.DataFrame({"patient": patient, "disease": disease, "score": score, **columns})
        return dataset_of(table, rng, RESAMPLES, float((self.shares * self.fpr).sum()))

    def adjusted_gap(self, metric: str) -> float:
        weights = 1 / (1 / self.shares).sum(axis=0)
        return float(np.ptp(value_of(metric, self.tpr, self.fpr) @ weights / weights.sum()))

    def worst_shortfall(self, metric: str) -> float:
        """For the AUC it holds only if all cells have one FPR, which makes the AUC a mean."""
        axes = range(self.shares.ndim)

        def badness(kept: tuple[int, ...]) -> np.ndarray:
            others = tuple(set(axes) - set(kept))

            def mean(cells: np.ndarray) -> np.ndarray:
                return (cells * self.shares).sum(others) / self.shares.sum(others)

            if metric == "auc":
                return -mean(value_of(metric, self.tpr, self.fpr))
            return value_of(metric, mean(self.tpr), mean(self.fpr)) * (1 if metric == "fpr" else -1)

        slices = (*combinations(axes, 1), *combinations(axes, 2))
        return max(float(max(badness(kept).max() for kept in slices) - badness(())), 0.0)


def value_of(metric: str, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
    tp, fp = PREVALENCE * tpr, (1 - PREVALENCE) * fpr
    tn = 1 - PREVALENCE - fp
    return {
        "tpr": tpr,
        "fpr": fpr,
        "youden_j": tpr - fpr,
        "auc": ndtr((ndtri(tpr) - ndtri(fpr)) / np.sqrt(2)),
        "ppv": tp / (tp + fp),
        "npv": tn / (1 - tp - fp),
        "accuracy": tp + tn,
        "f1": 2 * tp / (tp + fp + PREVALENCE),
    }[metric]


def confounded(rows: int, skew: float, gap: float, strata: int = 3, groups: int = 2) -> Population:
    """The model does worse in later strata, and so `skew` makes a raw gap where `gap` is 0."""
    lean, place = np.linspace(-1, 1, groups)[:, None], np.linspace(-1, 1, strata)
    shares = np.exp(skew * lean * place)
    tpr = 0.8 - 0.12 * place - gap * (lean == 1)
    fpr = 0.2 + 0.08 * place + 0 * lean
    return Population(rows, shares / shares.sum(), tpr, fpr)


def sliced(rows: int, loss: float = 0.0, tpr: float = 0.8, alarms: float = 0.0) -> Population:
    """Five columns that make 216 slices. The one planted is `group = 0 & c1 = 0`: 1 in 12."""
    shape = (3, 4, 4, 5, 6)
    planted = np.zeros(shape)
    planted[0, 0] = 1
    shares = np.full(shape, 1 / planted.size)
    return Population(rows, shares, tpr - loss * planted, 0.2 + alarms * planted)


def clustered(population: Population, rows_per_patient: RowsPerPatient = long_tail) -> Population:
    return replace(population, rows_per_patient=rows_per_patient)


ADJUSTED = [
    ("Case mix alone makes the gap", "tpr", confounded(2000, 0.8, 0)),
    ("Case mix and a gap", "tpr", confounded(2000, 0.8, 0.1)),
    ("Case mix and a gap", "youden_j", confounded(2000, 0.8, 0.1)),
    ("Case mix and a gap", "auc", confounded(2000, 0.8, 0.1)),
    ("400 rows in 12 strata", "tpr", confounded(400, 0.8, 0.1, 12)),
    ("400 rows in 12 strata", "auc", confounded(400, 0.8, 0.1, 12)),
    ("Little overlap", "tpr", confounded(2000, 2, 0.1, 2)),
    ("Five groups", "fpr", confounded(3000, 0.8, 0, 4, 5)),
    ("1 to 100 rows a patient", "youden_j", clustered(confounded(4000, 0.8, 0.1))),
    ("1 patient in 50 has 100 rows", "tpr", clustered(confounded(4000, 0.8, 0.1), rarely_100)),
]
SLICES = [
    ("Fair", "tpr", sliced(6000)),
    ("Fair, slices near 30 patients", "tpr", sliced(1800)),
    ("Fair, TPR 0.95", "tpr", sliced(2500, tpr=0.95)),
    ("Fair", "fpr", sliced(2500)),
    ("Fair, 1 to 100 rows a patient", "tpr", clustered(sliced(9000))),
    ("Fair, 1 patient in 50 has 100 rows", "tpr", clustered(sliced(9000), rarely_100)),
    ("TPR 0.60 against 0.80", "tpr", sliced(6000, 0.2)),
    ("FPR 0.35 against 0.20", "fpr", sliced(6000, alarms=0.15)),
    ("TPR 0.50, 1 to 100 rows a patient", "tpr", clustered(sliced(18000, 0.3))),
    ("TPR 0.50 against 0.80", "auc", sliced(2500, 0.3)),
]
OTHER_METRICS = [
    (name, metric, population)
    for metric in ("youden_j", "ppv", "npv", "accuracy", "f1")
    for name, population in (("Fair", sliced(2500)), ("TPR 0.40", sliced(2500, 0.4, alarms=0.2)))
]


def two_groups(rows: int, offset: float = 0, loss: float = 0, **more: object) -> Cohort:
    """One group's scores are all lower by `offset`, and its positives' by `loss` as well."""
    tpr, fpr = ndtr(0.84 - np.array([0, offset + loss])), ndtr(-0.84 - np.array([0, offset]))
    return Cohort(rows, tpr, fpr, **more)


DIAGNOSES = [
    ("An offset, 600 rows", "tpr", two_groups(600, 0.6)),
    ("An offset, 3,000 rows", "fpr", two_groups(3000, 0.6)),
    (
        "An offset, 1 to 100 rows a patient",
        "tpr",
        two_groups(3000, 0.6, rows_per_patient=long_tail),
    ),
    ("Worse ranking, 600 rows", "tpr", two_groups(600, loss=0.6)),
    ("Worse ranking, 3,000 rows", "youden_j", two_groups(3000, loss=0.6)),
    ("Worse ranking and an offset, 3,000 rows", "fpr", two_groups(3000, -0.6, 0.6)),
]


def diagnosis_run(metric: str, cohort: Cohort, rng: np.random.Generator) -> dict[str, bool]:
    data = cohort.dataset(cohort.table(rng), rng)
    cause = fairtest.gap("score", data, metric=metric, label="disease", by="group").diagnosis.cause
    truth = "ranking" if cohort.truth["auc_gap"] > 1e-9 else "threshold"
    return {"Right cause": cause == truth, "Wrong cause": cause not in (truth, "unsure")}


def adjusted_run(metric: str, population: Population, rng: np.random.Generator) -> dict[str, bool]:
    data, truth = population.dataset(rng), population.adjusted_gap(metric)
    found = fairtest.gap("score", data, metric=metric, label="disease", by="group", adjust_for="c1")
    low, high = found.facts["adjusted_low"], found.facts["adjusted_high"]
    missed = low is not None and not low <= truth + 1e-9 <= high + 2e-9
    return {
        "Misses the truth": missed,
        "Says overlap is poor": found.case_mix.obstacle == "overlap",
        "Gives no value": low is None,
    }


def slice_run(metric: str, population: Population, rng: np.random.Generator) -> dict[str, bool]:
    data, truth = population.dataset(rng), round(population.worst_shortfall(metric), 9)
    found = fairtest.worst_slice(
        "score", data, metric=metric, label="disease", over=population.columns
    )
    return {
        "Wrong pass": found.within(truth).status == "pass",
        "Wrong fail": found.within(truth).status == "fail",
        "Names the planted slice": found.low > 0 and found.facts["slice"] == "group = 0 & c1 = 0",
    }


STUDIES = {
    "diagnosis": (diagnosis_run, DIAGNOSES),
    "adjusted": (adjusted_run, ADJUSTED),
    "slices": (slice_run, SLICES),
    "other-metrics": (slice_run, OTHER_METRICS),
}
ERRORS = ("Misses the truth", "Wrong pass", "Wrong fail", "Wrong cause")


def shares_of(run: Callable[..., dict[str, bool]], scenario: tuple, runs: int) -> dict[str, float]:
    name, metric, population = scenario
    counts: Counter[str] = Counter()
    for number in range(runs):
        found = run(metric, population, generator(name + metric, number))
        counts.update({key: int(happened) for key, happened in found.items()})
    return {key: count / runs for key, count in counts.items()}


def main(runs: int, only: str) -> None:
    broken, most = [], PROMISE + simulation_error(runs)

    def rows(run: Callable[..., dict[str, bool]], scenarios: list[tuple]) -> Iterator[list[str]]:
        for scenario in scenarios:
            shares = shares_of(run, scenario, runs)
            broken.extend(scenario[0] for key in ERRORS if shares.get(key, 0) > most)
            yield [*scenario[:2], *(f"{share:.1%}" for share in shares.values())]

    for name, (run, scenarios) in STUDIES.items():
        if only in name:
            columns = ["Scenario", "Metric", *shares_of(run, scenarios[0], 1)]
            print_table(columns, rows(run, scenarios))
            print()
    if broken:
        raise SystemExit(f"Over 5%: {'; '.join(broken)}")
