"""A gap, a floor and a decline in MAE, Dice and accuracy, against a bootstrap loop, in one run.

Both give them for the groups of race and sex. Times are CPU seconds of one core. The loop is
timed on fewer resamples and extrapolated; fairtest runs all 2,000. scikit-learn has no mean of
a value, so its loop takes Dice as 1 less the MAE from 1; a bare NumPy mean is timed as well.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, mean_absolute_error

import fairtest
from benchmarks.cohorts import study_sized_table
from benchmarks.scores.speed import ATTRIBUTES, ROWS, extrapolated, group_masks, seconds
from benchmarks.simulation import print_table
from fairtest.stats.resampling import _kept_tiles

GOAL, CLASSES, ROUNDS = 90, 7, 15
KINDS = {"mae": "number", "dice": None, "accuracy": "classes"}
Function = Callable[[np.ndarray, np.ndarray], float]
LOOPS: list[tuple[str, str, Function]] = [
    ("mae", "scikit-learn", mean_absolute_error),
    ("accuracy", "scikit-learn", accuracy_score),
    ("dice", "scikit-learn", lambda _, dice: 1 - mean_absolute_error(np.ones_like(dice), dice)),
    ("dice", "NumPy", lambda _, dice: dice.mean()),
]


def table_for(metric: str) -> pd.DataFrame:
    rng, table = np.random.default_rng(0), study_sized_table(ROWS)[["patient", *ATTRIBUTES]]
    truth = rng.uniform(20, 90, ROWS) if metric == "mae" else rng.integers(CLASSES, size=ROWS)
    outputs = {
        "mae": lambda: truth + rng.normal(0, 5, ROWS),
        "dice": lambda: rng.beta(18, 2, ROWS),
        "accuracy": lambda: np.where(rng.random(ROWS) < 0.8, truth, rng.permutation(truth)),
    }[metric]
    return table.assign(truth=truth, new=outputs(), old=outputs())


def with_fairtest(table: pd.DataFrame, metric: str) -> None:
    """From the DataFrame on, so that checking the table counts as well."""
    _kept_tiles.cache_clear()  # Or only the first run would draw its resamples.
    labels = {"truth": {"kind": KINDS[metric]}} if KINDS[metric] else {}
    data = fairtest.load_dataset(table, patient="patient", groups=ATTRIBUTES, labels=labels)
    new, old = (
        name if labels else fairtest.load_model(name=name, per_case={metric: name})
        for name in ("new", "old")
    )
    for by in ATTRIBUTES:
        keys = {"metric": metric, "label": "truth" if labels else None, "by": by}
        fairtest.gap(new, data, **keys)
        fairtest.worst_group(new, data, **keys)
        fairtest.decline(new, old, data, **keys)


def with_a_loop(table: pd.DataFrame, function: Function, resamples: int) -> None:
    """It resamples rows, which is quicker than resampling patients. One loop serves all three."""
    rng, masks = np.random.default_rng(0), group_masks(table)
    columns = [table[name].to_numpy() for name in ("truth", "new", "old")]
    for _ in range(resamples):
        rows = rng.integers(len(table), size=len(table))
        truth, new, old = (column[rows] for column in columns)
        for mask in masks:
            group = mask[rows]
            function(truth[group], new[group])
            function(truth[group], old[group])


def main() -> None:
    rows, missed = [], []
    for metric, library, function in LOOPS:
        table = table_for(metric)
        audit, loop = partial(with_fairtest, table, metric), partial(with_a_loop, table, function)
        # In turns, so that a busy spell of the machine slows both.
        rounds = np.array([(seconds(audit), extrapolated(loop, 40)) for _ in range(ROUNDS)])
        (ours, theirs), ratio = np.median(rounds, axis=0), np.median(rounds[:, 1] / rounds[:, 0])
        rows.append([metric, f"{ours:.3f}", library, f"{theirs:.1f}", f"{ratio:.0f}"])
        missed += [metric] if ratio < GOAL and library != "NumPy" else []
    print(f"{ROWS:,} rows of {table['patient'].nunique():,} patients.\n")
    print_table(["Metric", "fairtest, seconds", "Loop", "Seconds", "Ratio"], rows)
    if missed:
        raise SystemExit(f"Short of the goal for: {', '.join(missed)}")
