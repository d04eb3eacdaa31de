"""The gaps in performance between groups: one definition, for several metrics."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairtest.checks.examination import Examination, examine
from fairtest.checks.scores.group_values import METRICS, GroupValues
from fairtest.checks.scores.performance import Performance, measure_performance
from fairtest.details import Cell
from fairtest.errors import NotApplicableError
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.intervals import differences_both_ways, max_t
from fairtest.stats.score_metrics import calibration_error

MOST_PAIRS_SHOWN = 15


def youden_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in Youden's J = TPR - FPR, at one threshold.

    The threshold is the model's own, or else the lowest score at which the false-positive rate on
    the whole sample is at most `target_fpr` (Glocker et al. 2023). The interval resamples
    patients, and each resample finds its threshold again.
    """
    with examine("youden_gap", model, dataset, label=label, by=by) as exam:
        performance = measure_performance(exam, target_fpr)
        chart = performance.roc_chart()
        charts = [chart] if chart.series else []
        return exam.result(**_gap(exam, performance, "youden_j"), charts=charts)


def tpr_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in the true-positive rate (sensitivity).

    It is read at the same threshold as `youden_gap`, which misses TPR and FPR moving together.
    """
    with examine("tpr_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, target_fpr), "tpr"))


def fpr_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in the false-positive rate, at one threshold."""
    with examine("fpr_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, target_fpr), "fpr"))


def auc_gap(model: ModelLike, dataset: DatasetLike, *, label: str, by: str) -> Result:
    """The largest difference between two groups in the area under the ROC curve."""
    with examine("auc_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, None), "auc"))


def ppv_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in the share of flagged rows that are positive.

    It moves with prevalence, so groups can differ here under a model that treats them alike.
    """
    with examine("ppv_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, target_fpr), "ppv"))


def f1_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in F1, the harmonic mean of TPR and PPV."""
    with examine("f1_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, target_fpr), "f1"))


def selection_rate_gap(
    model: ModelLike, dataset: DatasetLike, *, label: str, by: str, target_fpr: float | None = None
) -> Result:
    """The largest difference between two groups in the share of rows that are flagged."""
    with examine("selection_rate_gap", model, dataset, label=label, by=by) as exam:
        return exam.result(**_gap(exam, measure_performance(exam, target_fpr), "selection_rate"))


def calibration_gap(model: ModelLike, dataset: DatasetLike, *, label: str, by: str) -> Result:
    """The largest difference between two groups in the expected calibration error.

    The error is the mean distance between predicted probability and observed rate over ten equal
    bins of the score, less what noise alone would give: small groups would otherwise look worse.
    """
    with examine("calibration_gap", model, dataset, label=label, by=by) as exam:
        performance = measure_performance(exam, None)
        ranking, statistics = performance.ranking, exam.dataset.config.statistics
        if ranking.distinct_scores == 2 and np.isin(ranking.scores, (0, 1)).all():
            raise NotApplicableError("the model says yes or no, and gives no probabilities")
        if ((ranking.scores < 0) | (ranking.scores > 1)).any():
            reason = (
                f"The scores run from {ranking.scores[-1]:.3g} to {ranking.scores[0]:.3g}, so they "
                "are not probabilities. If they are logits, apply the sigmoid first."
            )
            title = METRICS["calibration_error"].title
            return exam.result(title=title, estimate=None, low=None, high=None, unmeasured=[reason])

        patients = performance.sizes["all"].effective
        error, plain = calibration_error(
            ranking, performance.groups, patients, statistics.resamples, statistics.seed
        )
        metrics = performance.metrics | {"calibration_error": error}
        found = _gap(exam, replace(performance, metrics=metrics), "calibration_error")
        for name, value in zip(performance.names, plain, strict=True):
            found["groups"][name]["uncorrected_calibration_error"] = value
        return exam.result(**found)


def _gap(exam: Examination, performance: Performance, key: str) -> dict[str, Any]:
    """The fields of a result for the largest gap in one metric."""
    metric = METRICS[key]
    values = GroupValues(performance, metric, exam.dataset.config.statistics.min_patients)
    found = values.findings()
    found["quantity"] = "gap"
    if gap := values.interval(differences_both_ways):
        pairs = _pairs(values)
        if len(pairs) > MOST_PAIRS_SHOWN:
            note = f"All {len(pairs)} pairs were judged; the {MOST_PAIRS_SHOWN} widest are listed."
            found["notes"] = [*found["notes"], note]
        found |= {
            "estimate": gap.estimate,
            "low": max(gap.low, 0.0),
            "high": min(gap.high, 1 - metric.lowest),
            "comparisons": pairs[:MOST_PAIRS_SHOWN],
            "advise": partial(values.advice, differences_both_ways),
        }
    return found


def _pairs(values: GroupValues) -> list[dict[str, Cell]]:
    """Each pair's difference, widest first, with intervals that hold for all pairs at once."""
    names = [values.performance.names[group] for group in np.flatnonzero(values.defined)]
    estimates = values.estimates.take(values.defined)
    order = np.argsort(-estimates.value, kind="stable")
    higher, lower = (order[side] for side in np.triu_indices(len(order), 1))
    pairs = estimates.take(higher) - estimates.take(lower)
    widest = 1 - values.metric.lowest
    low, high = np.clip(pairs.bounds(max_t(pairs.noise)), -widest, widest)
    return [
        {
            "groups": [names[higher[pair]], names[lower[pair]]],
            "difference": pairs.value[pair],
            "difference_low": low[pair],
            "difference_high": high[pair],
        }
        for pair in np.argsort(-pairs.value, kind="stable")
    ]
