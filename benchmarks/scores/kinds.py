"""Wrong passes and wrong fails of gaps, floors and declines on classes, numbers and Dice.

Each row has a luck, a standard normal number that it shares in part with the patient's other rows
and with the previous release. The first group is served worse than the others, and than before.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
from sklearn.metrics import cohen_kappa_score

import fairtest
from benchmarks.cohorts import long_tail
from benchmarks.simulation import Rates, Scenario, print_table, simulate
from fairtest.config import make_config
from fairtest.core.metrics import METRICS
from fairtest.data import Dataset, build_dataset

RESAMPLES = 250
SPREAD = 5
"""Of the true numbers: about that of ages, in errors of an age estimator."""
WITHIN_PATIENT, BETWEEN_RELEASES = 0.6, 0.9
LUCKS = np.linspace(-9, 9, 360_001)
CHANCES = np.exp(-(LUCKS**2) / 2) / np.exp(-(LUCKS**2) / 2).sum()

Shape = Callable[[np.ndarray], np.ndarray]
"""From a row's luck to its value."""


@dataclass(frozen=True)
class Patients:
    counts: Sequence[int]
    clustered: bool = False

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        total = sum(self.counts)
        patient = np.arange(total).repeat(long_tail(rng, total) if self.clustered else 1)
        own, other = (
            np.sqrt(WITHIN_PATIENT) * rng.normal(size=total)[patient]
            + np.sqrt(1 - WITHIN_PATIENT) * rng.normal(size=len(patient))
            for _ in "ab"
        )
        return pd.DataFrame(
            {
                "patient": patient,
                "group": np.arange(len(self.counts)).repeat(self.counts)[patient],
                "luck": own,
                "old_luck": BETWEEN_RELEASES * own + np.sqrt(1 - BETWEEN_RELEASES**2) * other,
            }
        )


def dataset_of(table: pd.DataFrame, kind: str | None, rng: np.random.Generator) -> Dataset:
    config = {
        "dataset": {"patient": "patient"},
        "labels": {"truth": {"kind": kind}} if kind else {},
        "statistics": {"resamples": RESAMPLES, "seed": int(rng.integers(2**31))},
    }
    return build_dataset(make_config(config), table)


def three_checks(metric: str, new: object, old: object, dataset: Dataset) -> list[fairtest.Result]:
    keys = {"metric": metric, "by": "group", "label": "truth" if dataset.labels else None}
    return [
        fairtest.gap(new, dataset, **keys),
        fairtest.worst_group(new, dataset, **keys),
        fairtest.decline(new, old, dataset, **keys),
    ]


def truths(name: str, worse: np.ndarray | float, usual: np.ndarray | float) -> dict[str, float]:
    """Of a metric taken by class, the values have one for each."""
    metric = METRICS[name]
    sign = -1 if metric.low_is_bad else 1
    worse, usual = np.atleast_1d(worse, usual)
    bad, before = (sign * each if metric.ideal is None else abs(each) for each in (worse, usual))
    return {
        metric.check_name("gap"): abs(worse - usual).max(),
        metric.check_name("floor"): sign * max(bad.max(), before.max()),
        metric.check_name("decline"): max((bad - before).max(), 0),
    }


def of_means(name: str, metric: str, patients: Patients, worse: Shape, usual: Shape) -> Scenario:
    """The shapes give a value for each case or, for mae and mean_error, an error."""
    is_error = metric in ("mae", "mean_error")

    def values(column: str) -> object:
        entry = {"column": column, "higher_is_better": metric == "dice"}
        return column if is_error else fairtest.load_model(name=column, per_case={metric: entry})

    def run(rng: np.random.Generator) -> list[fairtest.Result]:
        table = patients.table(rng)
        luck, truth = table["luck"].to_numpy(), rng.normal(size=len(table)) * SPREAD * is_error
        new = truth + np.where(table["group"] == 0, worse(luck), usual(luck))
        table = table.assign(truth=truth, new=new, old=truth + usual(table["old_luck"].to_numpy()))
        dataset = dataset_of(table, "number" if is_error else None, rng)
        return three_checks(metric, values("new"), values("old"), dataset)

    values("new")  # Registers a value's checks.
    size = np.abs if metric == "mae" else np.asarray
    return Scenario(name, run, truths(metric, *(CHANCES @ size(f(LUCKS)) for f in (worse, usual))))


def of_classes(
    name: str,
    metrics: Sequence[str],
    patients: Patients,
    shares: Sequence[float],
    worse: np.ndarray,
    usual: np.ndarray,
) -> Scenario:
    """The tables have, for each true class, the chance of each prediction."""
    size = len(shares)

    def predicted(table: np.ndarray, truth: np.ndarray, luck: pd.Series) -> np.ndarray:
        # From the right class outwards, so that a patient's bad luck is bad on each row.
        order = np.argsort(abs(np.subtract.outer(range(size), range(size))), kind="stable")
        edges = np.take_along_axis(table, order, 1).cumsum(axis=1)[truth, :-1]
        return order[truth, (ndtr(luck.to_numpy())[:, None] > edges).sum(axis=1)]

    def run(rng: np.random.Generator) -> list[fairtest.Result]:
        table = patients.table(rng)
        truth = rng.choice(size, len(table), p=shares)[table["patient"]]
        new = np.where(
            table["group"] == 0, *(predicted(x, truth, table["luck"]) for x in (worse, usual))
        )
        table = table.assign(truth=truth, new=new, old=predicted(usual, truth, table["old_luck"]))
        dataset = dataset_of(table, "grades", rng)
        return [each for metric in metrics for each in three_checks(metric, "new", "old", dataset)]

    def value(metric: str, table: np.ndarray) -> np.ndarray | float:
        true, said = np.indices(table.shape).reshape(2, -1)
        joint = (np.array(shares)[:, None] * table).ravel()
        return {
            "accuracy": joint @ (true == said),
            "balanced_accuracy": table.diagonal().mean(),
            "tpr": table.diagonal(),
            "kappa": cohen_kappa_score(true, said, weights="quadratic", sample_weight=joint),
            "mae": joint @ abs(true - said),
        }[metric]

    known = [truths(metric, value(metric, worse), value(metric, usual)) for metric in metrics]
    return Scenario(name, run, {check: truth for each in known for check, truth in each.items()})


def confusion(right: Sequence[float], fading: float = 1.0) -> np.ndarray:
    """Each further step from the true class has `fading` times the chance."""
    wrong = fading ** abs(np.subtract.outer(range(len(right)), range(len(right))))
    np.fill_diagonal(wrong, 0)
    return np.diag(right) + (1 - np.array(right))[:, None] * wrong / wrong.sum(axis=1)[:, None]


def normal(spread: float, shift: float = 0) -> Shape:
    return lambda luck: shift + spread * luck


def lognormal(sigma: float, scale: float = 1, shift: float = 0) -> Shape:
    return lambda luck: shift + scale * np.exp(sigma * luck)


def wild(share: float, times: float) -> Shape:
    """Normal errors, of which a share is many times as large."""
    return lambda luck: luck * np.where(abs(luck) > -ndtri(share / 2), times, 1)


def dice(zeros: float, middle: float = 2.2) -> Shape:
    return lambda luck: np.where(luck < ndtri(zeros), 0, expit(middle + 0.5 * luck))


def mostly_zero(zeros: float) -> Shape:
    return lambda luck: np.where(luck < ndtri(zeros), 0, np.exp(luck))


LARGE, SMALL, TINY = Patients([500, 500]), Patients([30, 300]), Patients([12, 12, 12])
PAIR, SIX, CLUSTERED = (
    Patients([100, 100]),
    Patients([60] * 6),
    Patients([100, 100], clustered=True),
)
WHOLE, GRADES = ("accuracy", "balanced_accuracy", "tpr"), ("kappa", "mae")
RARE, EVEN, FIVE = [0.04, 0.16, 0.8], [0.125] * 8, [0.5, 0.2, 0.15, 0.1, 0.05]
GOOD, GRADER = confusion([0.8, 0.9, 0.97]), confusion([0.8] * 5, 0.15)

SCENARIOS = [
    of_means("Normal errors, 500 a group", "mae", LARGE, normal(1.3), normal(1)),
    of_means("Normal errors, 12 a group", "mae", TINY, normal(2), normal(1)),
    of_means("Lognormal errors, 30 and 300", "mae", SMALL, lognormal(1, 2), lognormal(1)),
    of_means("Lognormal errors, six fair groups", "mae", SIX, lognormal(1), lognormal(1)),
    of_means(
        "Lognormal errors, patients with many rows", "mae", CLUSTERED, lognormal(1, 2), lognormal(1)
    ),
    of_means("2% of errors 4 times as large, 100 a group", "mae", PAIR, wild(0.02, 4), normal(1)),
    of_means("Signed, unbiased before", "mean_error", SMALL, normal(1, -0.1), normal(1)),
    of_means("Signed, six fair groups", "mean_error", SIX, normal(1), normal(1)),
    of_means("Signed, skewed", "mean_error", SMALL, lognormal(1, 1, -1), lognormal(1, 1, -1.6)),
    of_means("Dice, no zeros, 500 a group", "dice", LARGE, dice(0, 2), dice(0)),
    of_means("Dice, 3% zeros in one group of 30", "dice", SMALL, dice(0.03), dice(0)),
    of_means("Dice, 20% and 10% zeros, 12 a group", "dice", TINY, dice(0.2), dice(0.1)),
    of_means("Dice, 5% zeros, six fair groups", "dice", SIX, dice(0.05), dice(0.05)),
    of_means(
        "Dice, 10% and 3% zeros, patients with many rows", "dice", CLUSTERED, dice(0.1), dice(0.03)
    ),
    of_means("Distance, sigma 1.5", "distance", SMALL, lognormal(1.5, 2), lognormal(1.5)),
    of_means("Distance, a longer tail in one", "distance", SMALL, lognormal(1.2), lognormal(0.6)),
    of_means("Distance, 80% and 90% zeros", "distance", SMALL, mostly_zero(0.8), mostly_zero(0.9)),
    of_classes("A class of 4%", WHOLE, LARGE, RARE, confusion([0.6, 0.9, 0.97]), GOOD),
    of_classes(
        "Eight classes, all worse",
        WHOLE,
        Patients([200, 200]),
        EVEN,
        confusion([0.8] * 8),
        confusion([0.95] * 8),
    ),
    of_classes(
        "Classes, patients with many rows",
        WHOLE,
        CLUSTERED,
        [0.3, 0.3, 0.4],
        confusion([0.7] * 3),
        GOOD,
    ),
    of_classes("Grades, 30 and 300", GRADES, SMALL, FIVE, confusion([0.7] * 5, 0.15), GRADER),
    of_classes(
        "Grades, rare far misses",
        GRADES,
        SMALL,
        FIVE,
        confusion([0.9] * 5),
        confusion([0.95] * 5, 0.15),
    ),
    of_classes(
        "Grades, patients with many rows",
        GRADES,
        CLUSTERED,
        FIVE,
        confusion([0.7] * 5, 0.3),
        GRADER,
    ),
]
# With no bound on a value, no interval can allow for a wild case that the sample lacks.
UNSEEN = of_means(
    "Beyond the promise: 2% of distances 10 times as large",
    "distance",
    PAIR,
    lambda luck: abs(wild(0.02, 10)(luck)),
    abs,
)
FAIR = [
    replace(
        of_means(f"{name}, {size} a group", metric, Patients([size] * 2), *[shape] * 2), limit=limit
    )
    for name, metric, shape, limit in [
        ("MAE of 0.8, normal errors", "mae", normal(1), 0.2),
        ("Dice of 0.89, no zeros", "dice", dice(0), 0.02),
    ]
    for size in (200, 500)
]


def main(runs: int, only: str) -> None:
    found: list[Rates] = []

    def rows() -> Iterator[list[str]]:
        for scenario in (each for each in (*SCENARIOS, UNSEEN) if only in each.name):
            found.extend(rates := simulate(scenario, runs))
            for first in range(0, len(rates), 3):
                three = rates[first : first + 3]
                cells = [f"{each.wrong_pass:.1%}, {each.wrong_fail:.1%}" for each in three]
                yield [scenario.name, three[0].check.removesuffix("_gap"), *cells]

    print("Wrong passes, then wrong fails, with the limit at the truth.\n")
    print_table(["Scenario", "Metric", "Gap", "Floor", "Decline"], rows())
    print()
    gaps = ((each, simulate(each, 200)[0]) for each in FAIR if only in each.name)
    print_table(
        ["A fair model", "Limit on the gap", "Passes"],
        ([each.name, f"{each.limit:g}", f"{rates.power:.0%}"] for each, rates in gaps),
    )
    found = [each for each in found if each.scenario != UNSEEN.name]
    if broken := [f"{each.scenario} ({each.check})" for each in found if not each.keeps_promise]:
        raise SystemExit(f"Over 5%: {'; '.join(broken)}")
