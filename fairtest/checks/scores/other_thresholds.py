"""For a gap that fails: the errors at other thresholds, and whether a shared one closes it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.group_values import GroupValues
from fairtest.core.charts import Chart, threshold_charts
from fairtest.core.measurement import OtherThresholds, SharedThreshold, ThresholdCost
from fairtest.stats.intervals import Floats, Interval, differences_both_ways
from fairtest.stats.regrouping import regrouped
from fairtest.stats.resampling import Indices
from fairtest.stats.score_binary import BinaryTallies
from fairtest.stats.score_largest import Largest
from fairtest.stats.score_tallies import ratio
from fairtest.stats.thresholds import discreet_points, flagged_counts, spread_thresholds

LEAST_SHARE_OF_J = 0.5
"""Flagging everyone, or no one, closes any gap. A threshold must keep this much of the best J."""
RESAMPLES = 250
"""Fewer than a verdict has, since this one decides nothing."""


def other_thresholds(
    values: GroupValues, gap: Interval, limit: float
) -> tuple[OtherThresholds | None, list[Chart]]:
    """Nothing, unless the label is binary."""
    performance, metric = values.performance, values.metric
    tallies = performance.tallies
    is_binary = performance.sitting.context.label and not performance.of_class
    if not (is_binary and isinstance(tallies, BinaryTallies)):
        return None, []
    point = performance.operating_point
    in_use = performance.facts.get("threshold")
    scores = tallies.cases.output
    if ((scores == scores.min()) | (scores == scores.max())).all():
        return OtherThresholds(outcome="no scores"), []
    precision = performance.sitting.reading.scores.values.dtype
    sweep = tallies.remember(
        _Sweep, lambda: _Sweep(tallies, in_use if isinstance(in_use, float) else None, precision)
    )
    charts = sweep.charts(values.names)
    if point is None:
        return OtherThresholds(outcome="no bearing"), charts
    if not metric.built_in:
        return None, charts
    return _search(values, sweep, gap, limit), charts


@dataclass(frozen=True, repr=False)
class _Sweep:
    """What the gaps of one model, label and attribute share."""

    tallies: BinaryTallies
    in_use: float | None
    precision: np.dtype[np.generic]

    @cached_property
    def thresholds(self) -> Floats:
        spread = spread_thresholds(self.tallies.cases.output, self.tallies.cases.truth)
        return spread if self.in_use is None else np.union1d(spread, [self.in_use])

    @cached_property
    def steps(self) -> Indices:
        """How many thresholds flag each row, compared as the model's own would be."""
        cuts = self.thresholds.astype(self.precision if self.precision.kind == "f" else float)
        return np.searchsorted(cuts, self.tallies.cases.output, "right").astype(np.int16)

    @cached_property
    def chooses(self) -> NDArray[np.bool_]:
        """The rows of the half of the patients on which a threshold is chosen."""
        cases = self.tallies.cases
        order = np.random.default_rng(cases.resamples.seed).permutation(cases.resamples.patients)
        half: NDArray[np.bool_] = (order % 2 == 0)[cases.patients]
        return half

    def counts(self, rows: NDArray[np.bool_]) -> Floats:
        return flagged_counts(self.tallies.cases, self.steps, len(self.thresholds), rows)

    def charts(self, names: tuple[str, ...]) -> list[Chart]:
        shown, rates = self._curves
        drawn = np.flatnonzero(shown.sum(axis=1) >= 2)
        missed, alarms = ({names[g]: each[g] for g in drawn} for each in (1 - rates[1], rates[0]))
        lines = {} if self.in_use is None else {"judged at": self.in_use}
        return threshold_charts(self.thresholds, missed, alarms, lines) if len(drawn) else []

    @cached_property
    def _curves(self) -> tuple[NDArray[np.bool_], Floats]:
        size, counts = len(self.thresholds), self.counts(np.ones(len(self.steps), bool))
        # The counts at the threshold in use are in the report already.
        start = size // 2 if self.in_use is None else int(self.thresholds.searchsorted(self.in_use))
        shown = discreet_points(self.tallies.cases, self.steps, size, start)
        return shown, np.where(shown, ratio(counts[..., 1:], counts[..., :1]).round(3), np.nan)


def _search(values: GroupValues, sweep: _Sweep, gap: Interval, limit: float) -> OtherThresholds:
    counts = sweep.counts(sweep.chooses)
    pooled = counts.sum(axis=1)
    fpr, tpr = ratio(pooled[:, 1:], pooled[:, :1])
    gaps = np.ptp(_at_each_threshold(values, sweep, counts)[:, values.reliable], axis=1)
    useful = np.flatnonzero((tpr - fpr >= LEAST_SHARE_OF_J * (tpr - fpr).max()) & ~np.isnan(gaps))
    if not len(useful):
        return OtherThresholds(outcome="too few")

    # The least move that the other half, with its wider interval, is likely to confirm.
    room = 2 * (gap.high - gap.estimate)
    move = np.abs(pooled[:, 1:].sum(axis=0) / pooled[:, 0].sum() - sweep.tallies.flagged.mean())
    best = useful[np.lexsort((move[useful], np.maximum(gaps[useful], limit - room)))[0]]

    other_half = replace(values.performance, tallies=_other_half(sweep, best))
    judged = GroupValues(other_half, values.metric)
    if not judged.reliable[values.reliable].all():
        return OtherThresholds(outcome="too few")
    pairs = differences_both_ways(judged.estimates.take(values.reliable))
    estimate, low, high = Largest(pairs, np.ones(len(pairs.value), bool), (0, np.inf)).interval
    closes = high <= limit and values.reliable.all()
    return OtherThresholds(
        outcome="closes" if closes else "stays" if low > limit else "unsure",
        best=SharedThreshold(
            threshold=sweep.thresholds[best],
            lowest_tried=sweep.thresholds[useful[0]],
            highest_tried=sweep.thresholds[useful[-1]],
            estimate=round(estimate, 3),
            low=round(low, 3),
            high=round(high, 3),
            costs=_costs(values, sweep, best),
        ),
    )


def _at_each_threshold(values: GroupValues, sweep: _Sweep, counts: Floats) -> Floats:
    """The metric by threshold and group. The thresholds stand where the resamples would."""
    whole = counts[..., :1]
    # In the sample's place, half of the rows are flagged: every metric is defined there.
    fp, tp = np.concatenate([whole / 2, counts[..., 1:]], axis=2).swapaxes(1, 2)
    negatives, positives = np.broadcast_to(whole, counts.shape).swapaxes(1, 2)
    swept = replace(sweep.tallies, tp=tp, fp=fp, positives=positives, negatives=negatives)
    found = values.metric.estimates(swept)
    return found.value + found.noise


def _other_half(sweep: _Sweep, threshold: int) -> BinaryTallies:
    cases = sweep.tallies.cases
    fewer = replace(cases.resamples, count=min(RESAMPLES, cases.resamples.count))
    cases, flagged = replace(cases, resamples=fewer), sweep.steps > threshold
    moved = replace(sweep.tallies, cases=cases, flagged=flagged, thresholds=None)
    return regrouped(moved, [np.where(sweep.chooses, -1, cases.groups)], cases.group_count)


def _costs(values: GroupValues, sweep: _Sweep, threshold: int) -> list[ThresholdCost]:
    """On the half that judges, in whole cases of 100: finer figures could single out a patient."""
    cases, rows = sweep.tallies.cases, ~sweep.chooses
    before = flagged_counts(cases, sweep.tallies.flagged.astype(np.intp), 1, rows)
    after = sweep.counts(rows)[..., threshold + 1]
    alarms, found = ratio(after - before[..., 1], before[..., 0]).round(2)
    sizes = [sweep.tallies.sizes(kind).patients for kind in ("positive", "negative")]
    is_large = np.min(sizes, axis=0) >= values.min_patients
    return [
        ThresholdCost(group=values.names[g], missed=-found[g], false_alarms=alarms[g])
        for g in np.flatnonzero(is_large & ~np.isnan(alarms + found))
    ]
