"""The largest difference between two groups, in any metric."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fairtest.checks.context import check_context
from fairtest.checks.scores.case_mix import add_adjusted, covariates_of
from fairtest.checks.scores.each_class import worst_class
from fairtest.checks.scores.group_values import GroupValues, with_bounds
from fairtest.checks.scores.measuring import measure, refuse_wrong_label
from fairtest.checks.scores.other_thresholds import other_thresholds
from fairtest.checks.scores.reading import Reading, judge_reading
from fairtest.core.measurement import Harm
from fairtest.core.metrics import METRICS, Metric, as_metric
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.intervals import Floats, max_t
from fairtest.stats.score_largest import Largest

MOST_PAIRS_SHOWN = 15


def gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    metric: Metric | str,
    by: str,
    label: str | None = None,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in a metric: a built-in one's name, or your own.

    A target replaces the one under [performance]. A deployed threshold comes before either.
    `adjust_for` names columns, and adds the gap between cases that are alike in them to `facts`,
    as `adjusted`, `adjusted_low` and `adjusted_high`. The raw gap is the one that is judged.
    """
    chosen = as_metric(metric)
    with check_context(chosen.check_name("gap"), model, dataset, label=label, by=by) as context:
        refuse_wrong_label(context, chosen)
        covariates = covariates_of(context, adjust_for)

        def fields(values: GroupValues) -> dict[str, Any]:
            found = values.fields() | {"quantity": "gap"}
            found |= _widest(values) if values.has_estimate else {}
            add_adjusted(found, values, covariates)
            return found

        def judge(reading: Reading) -> Result:
            each = measure(context, chosen, reading, target_fpr=target_fpr, target_tpr=target_tpr)
            return context.result(**worst_class(each, [fields(values) for values in each]))

        return judge_reading(context, chosen, judge)


def _widest(values: GroupValues) -> dict[str, Any]:
    names, (lowest, highest) = values.names, values.metric.range
    first, second = np.nonzero(~np.eye(len(names), dtype=bool))
    pairs = Largest(
        values.figures(lambda groups: groups.take(first) - groups.take(second)),
        values.reliable[first] & values.reliable[second],
        (lowest - highest, highest - lowest),
        values.performance.families,
    )
    worse, better = (second, first) if values.metric.low_is_bad else (first, second)
    if values.metric.ideal is not None:
        off = np.nan_to_num(values.badness(values.estimates).value)
        worse, better = np.where(off[first] >= off[second], (first, second), (second, first))
    harms: dict[int, Harm] = {}
    for pair in pairs.surest_first:
        if worse[pair] not in harms:
            estimate, low, _ = pairs.of(pair)
            harms[worse[pair]] = Harm(
                group=names[worse[pair]],
                against=None if np.isnan(estimate) else names[better[pair]],
                estimate=estimate,
                low=low,
                high=np.fmax.reduce(pairs.high[worse == worse[pair]]),
            )
    deciding = {first[pairs.surest_first[0]], second[pairs.surest_first[0]]}
    comparisons, notes = _comparisons(values, deciding)
    estimate, low, high = pairs.interval
    return {
        "estimate": estimate,
        "low": max(low, 0.0),
        "high": high,
        "summary": values.summary([names[group] for group in deciding]),
        # The pair that the summary names is the surest, and need not be the widest.
        "quantity": "largest gap" if pairs.of(pairs.surest_first[0])[0] < estimate else "gap",
        "harms": list(harms.values()),
        "comparisons": comparisons,
        "notes": values.performance.notes + notes,
        "advise": values.adviser("gap", values.estimates, values.insufficient),
        "p_beyond": pairs.p_beyond,
        "try_thresholds": partial(other_thresholds, values, pairs.interval),
    }


def _comparisons(
    values: GroupValues, deciding: set[int]
) -> tuple[list[dict[str, Cell]], list[str]]:
    """The widest pairs and the deciding one, with intervals that hold for all pairs at once."""
    order = np.argsort(-values.estimates.value, kind="stable")[: values.defined.sum()]
    higher, lower = (order[side] for side in np.triu_indices(len(order), 1))
    built_in = values.metric.built_in
    parts = {f"{name}_difference": METRICS[name] for name in (built_in.parts if built_in else ())}
    columns: dict[str, Floats] = {}
    for key, metric in ({"difference": values.metric} | parts).items():
        of_metric = GroupValues(values.performance, metric)
        pairs = of_metric.figures(lambda groups: groups.take(higher) - groups.take(lower))
        widest = metric.range[1] - metric.range[0]
        columns |= with_bounds(key, pairs, (-widest, widest), max_t(pairs.noise))

    by_width = np.argsort(-columns["difference"], kind="stable").tolist()
    shown = by_width[:MOST_PAIRS_SHOWN]
    shown += [pair for pair in by_width[len(shown) :] if {higher[pair], lower[pair]} == deciding]
    rows: list[dict[str, Cell]] = [
        {"groups": [values.names[higher[pair]], values.names[lower[pair]]]}
        | {key: column[pair] for key, column in columns.items()}
        for pair in shown
    ]
    note = f"All {len(by_width)} pairs were judged; the {MOST_PAIRS_SHOWN} widest are listed."
    return rows, [note] if len(by_width) > len(shown) else []


def youden_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in Youden's J = TPR - FPR, at one threshold.

    The threshold is the model's own, or else the lowest score at which the false-positive rate on
    the whole sample is at most `target_fpr` (Glocker et al. 2023). The interval resamples
    patients, and each resample finds its threshold again.
    """
    return gap(
        model,
        dataset,
        metric="youden_j",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def tpr_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the true-positive rate (sensitivity).

    It is read at the same threshold as `youden_gap`, which misses TPR and FPR moving together.
    """
    return gap(
        model,
        dataset,
        metric="tpr",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def fpr_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the false-positive rate, at one threshold."""
    return gap(
        model,
        dataset,
        metric="fpr",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def auc_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the area under the ROC curve."""
    return gap(model, dataset, metric="auc", label=label, by=by, adjust_for=adjust_for)


def ppv_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the share of flagged rows that are positive.

    It moves with prevalence, so groups can differ here under a model that treats them alike.
    """
    return gap(
        model,
        dataset,
        metric="ppv",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def f1_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in F1, the harmonic mean of TPR and PPV."""
    return gap(
        model,
        dataset,
        metric="f1",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def selection_rate_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str | None = None,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the share of rows that are flagged."""
    return gap(
        model,
        dataset,
        metric="selection_rate",
        label=label,
        by=by,
        target_fpr=target_fpr,
        target_tpr=target_tpr,
        adjust_for=adjust_for,
    )


def calibration_gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in the expected calibration error.

    The error is the mean distance between predicted probability and observed rate over ten equal
    bins of the score, less what noise alone would give: small groups would otherwise look worse.
    """
    return gap(
        model, dataset, metric="calibration_error", label=label, by=by, adjust_for=adjust_for
    )
