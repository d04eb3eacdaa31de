"""The speed of youden_gap against three other ways to the same intervals, as ratios in one run.

Each gives TPR, FPR, J and AUC for the groups of race and sex. Times are CPU seconds of one core.
The other ways are timed on fewer resamples and extrapolated; fairtest runs all 2,000.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
from scipy.stats import bootstrap
from sklearn.metrics import recall_score, roc_auc_score, roc_curve

import fairtest
from benchmarks.cohorts import study_sized_table
from benchmarks.simulation import print_table
from fairtest.stats.resampling import _kept_tiles

ROWS, RESAMPLES, TARGET_FPR = 38_240, 2000, 0.20
ATTRIBUTES = ["race", "sex"]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def with_fairtest(table: pd.DataFrame) -> None:
    """From the DataFrame on, so that checking the table counts as well."""
    _kept_tiles.cache_clear()  # Or only the first run would draw its resamples.
    data = fairtest.load_dataset(table, patient="patient", groups=ATTRIBUTES, labels=["disease"])
    for by in ATTRIBUTES:
        fairtest.youden_gap("score", data, label="disease", by=by)


def threshold_of(disease: np.ndarray, score: np.ndarray) -> float:
    fpr, _, thresholds = roc_curve(disease, score, drop_intermediate=False)
    return float(thresholds[fpr <= TARGET_FPR][-1])


def group_masks(table: pd.DataFrame) -> list[np.ndarray]:
    return [(table[by] == group).to_numpy() for by in ATTRIBUTES for group in table[by].unique()]


def with_scikit_learn(table: pd.DataFrame, resamples: int) -> None:
    """The paper's loop. It resamples rows, which is quicker than resampling patients."""
    rng, masks = np.random.default_rng(0), group_masks(table)
    all_disease, all_scores = table["disease"].to_numpy(), table["score"].to_numpy()
    for _ in range(resamples):
        rows = rng.integers(len(table), size=len(table))
        disease, score = all_disease[rows], all_scores[rows]
        flagged = score >= threshold_of(disease, score)
        for mask in masks:
            group = mask[rows]
            roc_auc_score(disease[group], score[group])
            recall_score(disease[group], flagged[group])
            recall_score(disease[group], flagged[group], pos_label=0)


def with_fairlearn(table: pd.DataFrame, resamples: int) -> None:
    """It resamples rows and keeps one threshold, and J is left to be worked out."""
    threshold = threshold_of(table["disease"].to_numpy(), table["score"].to_numpy())
    metrics = {
        "tpr": lambda disease, score: true_positive_rate(disease, (score >= threshold) * 1),
        "fpr": lambda disease, score: false_positive_rate(disease, (score >= threshold) * 1),
        "auc": roc_auc_score,
    }
    for by in ATTRIBUTES:
        MetricFrame(
            metrics=metrics,
            y_true=table["disease"],
            y_pred=table["score"],
            sensitive_features=table[by],
            n_boot=resamples,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )


def with_scipy(table: pd.DataFrame, resamples: int) -> None:
    """Vectorised with care: one sort, patients as weights, running totals."""
    table = table.sort_values("score", ascending=False)
    disease, masks = table["disease"].to_numpy() == 1, group_masks(table)
    ids, patient = np.unique(table["patient"], return_inverse=True)

    def statistic(drawn: np.ndarray, axis: int) -> np.ndarray:
        counts = [np.bincount(each, minlength=len(ids)) for each in np.atleast_2d(drawn)]
        weights = np.array(counts, np.float32)[:, patient]
        negatives_so_far = (weights * ~disease).cumsum(axis=1)
        flagged = negatives_so_far <= TARGET_FPR * negatives_so_far[:, -1:]
        values = []
        for mask in masks:
            weight, hit = weights[:, mask], flagged[:, mask]
            positive, negative = weight * disease[mask], weight * ~disease[mask]
            positives, negatives = positive.sum(axis=1), negative.sum(axis=1)
            tpr = (positive * hit).sum(axis=1) / positives
            fpr = (negative * hit).sum(axis=1) / negatives
            auc = (negative * positive.cumsum(axis=1)).sum(axis=1) / (positives * negatives)
            values += [tpr, fpr, tpr - fpr, auc]
        return np.array(values) if drawn.ndim > 1 else np.array(values)[:, 0]

    everyone = (np.arange(len(ids)),)
    bootstrap(
        everyone, statistic, n_resamples=resamples, batch=50, vectorized=True, method="percentile"
    )


def extrapolated(way: Callable[[int], None], resamples: int) -> float:
    """From two short runs, so that what is done only once is not multiplied."""
    few = 2
    way(few)
    short, long = seconds(partial(way, few)), seconds(partial(way, few + resamples))
    return short + (long - short) / resamples * (RESAMPLES - few)


def main() -> None:
    table = study_sized_table(ROWS)
    ours = float(np.median([seconds(partial(with_fairtest, table)) for _ in range(7)]))
    rows = [["fairtest.youden_gap", f"{RESAMPLES:,}", f"{ours:.2f}", "1", ""]]
    missed = []
    for name, way, resamples, goal in (
        ("scipy.stats.bootstrap, vectorised", with_scipy, 1000, 1),
        ("scikit-learn loop", with_scikit_learn, 100, 600),
        ("fairlearn MetricFrame(n_boot=...)", with_fairlearn, 20, 1000),
    ):
        theirs = extrapolated(partial(way, table), resamples)
        rows.append([name, f"{resamples:,}", f"{theirs:.1f}", f"{theirs / ours:,.0f}", f"{goal:,}"])
        if theirs / ours < goal:
            missed.append(name)
    print(f"{ROWS:,} rows of {table['patient'].nunique():,} patients.\n")
    print_table(["Way", "Resamples timed", "Seconds for 2,000", "Ratio", "Goal"], rows)
    if missed:
        raise SystemExit(f"Short of the goal against: {'; '.join(missed)}")
