"""Why a gap is there: the groups differ in ranking, or in where the threshold falls."""

import numpy as np

from fairtest.checks.scores.details import Details
from fairtest.checks.scores.finding import Worst
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.operating_point import is_yes_or_no
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.charts import Chart, threshold_charts
from fairtest.core.diagnosis import Cause, Diagnosis
from fairtest.core.metrics import Metric
from fairtest.core.metrics.binary import AUC, FPR, TPR
from fairtest.stats.intervals import Interval
from fairtest.stats.score_tallies import ratio
from fairtest.stats.thresholds import discreet_points, flagged_counts, spread_thresholds

GAP_PER_AUC = 2
"""A difference in AUC leaves about twice its size in Youden J, wherever the thresholds fall."""
SLIGHT_AUC, LARGE_AUC = 0.02, 0.05
"""A slight difference is never the cause. A large one leaves the default limit out of reach."""


def diagnosed(predictions: Predictions, gap: Worst) -> Details:
    """For a binary label. Where the groups surely differ, with their errors across thresholds."""
    values, harm = gap.values, gap.harms[0]
    if not (predictions.label and predictions.decisions and gap.interval and harm.against):
        return Details()
    group, against = harm.group, harm.against
    if is_yes_or_no(values.tallies.cases.output):
        return Details(diagnosis=Diagnosis(cause="no scores", group=group, against=against))
    own, other = (np.array([values.names.index(name)]) for name in (group, against))

    def difference(metric: Metric) -> Interval:
        found = values.of_metric(metric).derived(lambda each: each.take(other) - each.take(own))
        return Interval(*np.concatenate([found.value, *found.bounds()]))

    auc, of_auc = difference(AUC), values.of_metric(AUC)
    cause: Cause = "no bearing"
    is_of_ranking = values.metric.traits.on_roc == "curve"
    if values.metric.output == "decisions" or is_of_ranking:
        cause = "unsure"
        if of_auc.reliable[[own, other]].all():
            cause = _cause(harm.estimate or 0, auc, difference(TPR), difference(FPR))
        cause = "unsure" if cause == "threshold" and is_of_ranking else cause
    diagnosis = Diagnosis(
        cause=cause,
        group=group,
        against=against,
        auc=of_auc.estimates.value[own[0]],
        other_auc=of_auc.estimates.value[other[0]],
        **auc._asdict(),
    )
    charts = []
    if gap.interval.low > 0:
        charts = values.tallies.remember(_charts, lambda: _charts(predictions, values))
    return Details(diagnosis=diagnosis, charts=charts)


def _cause(gap: float, auc: Interval, tpr: Interval, fpr: Interval) -> Cause:
    """The intervals are of differences between the two groups."""

    def side(of: Interval) -> int:
        return int(of.low > 0) - int(of.high < 0)

    explains_half = abs(gap) / 2 / GAP_PER_AUC
    if side(auc) and abs(auc.estimate) >= np.clip(explains_half, SLIGHT_AUC, LARGE_AUC):
        return "ranking"
    # Higher scores raise both rates. Worse ranking moves them apart, or moves just one.
    both_move = side(tpr) * side(fpr) > 0
    ranks_alike = max(-auc.low, auc.high) < min(abs(gap) / GAP_PER_AUC, LARGE_AUC)
    return "threshold" if both_move or (ranks_alike and (side(tpr) or side(fpr))) else "unsure"


def _charts(predictions: Predictions, values: GroupValues) -> list[Chart]:
    cases, names, precision = values.tallies.cases, values.names, predictions.scores.values.dtype
    in_use = predictions.decisions.point.threshold if predictions.decisions else None
    thresholds = spread_thresholds(cases.output, cases.truth)
    thresholds = thresholds if in_use is None else np.union1d(thresholds, [in_use])
    # How many thresholds flag each row, compared as the model's own would be.
    cuts, size = thresholds.astype(precision if precision.kind == "f" else float), len(thresholds)
    steps = np.searchsorted(cuts, cases.output, "right").astype(np.int16)
    counts = flagged_counts(cases, steps, size)
    # The counts at the threshold in use are in the report already.
    start = size // 2 if in_use is None else int(thresholds.searchsorted(in_use))
    shown = discreet_points(cases, steps, size, start)
    rates = np.where(shown, ratio(counts[..., 1:], counts[..., :1]).round(3), np.nan)
    drawn = np.flatnonzero(shown.sum(axis=1) >= 2)
    missed, alarms = ({names[g]: each[g] for g in drawn} for each in (1 - rates[1], rates[0]))
    lines = {} if in_use is None else {"judged at": in_use}
    return threshold_charts(thresholds, missed, alarms, lines) if len(drawn) else []
