"""The power of a gap, a floor or a decline, from the audit's own engine run on null models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtest.checks.power.context import PowerContext
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.paired import change, measure_both
from fairtest.checks.scores.predictions import predict
from fairtest.core.collate import distinct
from fairtest.core.metrics import METRICS, Metric
from fairtest.core.notes import UnderFloor
from fairtest.core.power import PowerEstimate
from fairtest.core.precision import Precision
from fairtest.stats.intervals import Estimates, differences_both_ways
from fairtest.stats.replicates import Replicates, pooled, with_own_reach

_ENOUGH_FOR_BOTH_WAYS = 4
"""With so many null models, each pair's gap is likely to be seen in both directions."""

_Draw = tuple[GroupValues, ...]
"""One null model's values and, for a decline, those of the previous release's."""


def metric_power(context: PowerContext) -> PowerEstimate:
    """A pass needs every class that is taken against the rest."""
    name = context.check.metric or context.model.rows.config.performance.worst_group_metric
    draws = [_measure(context, METRICS[name], draw) for draw in range(context.draws)]
    classes = [_of_class(context, each) for each in zip(*draws, strict=True)]
    return PowerEstimate(
        Replicates.worst([each.replicates for each in classes]),
        Precision.of_classes([each.precision for each in classes]),
        distinct(small for each in classes for small in each.insufficient),
        next((each.obstacle for each in classes if each.obstacle), ""),
        "an answer to every query" if METRICS[name].counts_answers else context.assumed_of_scores,
    )


def _measure(context: PowerContext, metric: Metric, draw: int) -> list[_Draw]:
    """For each class that is taken against the rest, or else just once."""
    nulls = [context.null(draw, each) for each in (context.model, context.previous) if each]
    new, *old = (predict(each, metric) for each in nulls)
    attribute = new.dataset.attribute(nulls[0].by or "")
    if old:
        return [*measure_both(new, old[0], attribute, metric)]
    return [(values,) for values in measure(new, attribute, metric)]


def _of_class(context: PowerContext, draws: Sequence[_Draw]) -> PowerEstimate:
    first, form = draws[0][0], context.check.form
    found = [each.details + each.obstacles for each in draws[0]]
    reasons = [reason for each in found for reason in (*each.unmeasured, *each.caveats)]
    estimate = PowerEstimate(insufficient=first.insufficient, obstacle=next(iter(reasons), ""))
    if not first.reliable.any() or any(each.is_blind for each in draws[0]):
        return estimate

    own = [_group_values(form, *each) for each in draws]
    precision = first.precision("gap" if form == "gap" else "level", pooled(own))
    null = _overall([each[0] for each in draws]) if form == "floor" else 0.0
    sign = -1 if context.check.is_floor else 1
    if form == "floor" and null >= sign * context.limit and not reasons:
        obstacle = UnderFloor(first.metric.title, sign * null, bool(context.model.stored))
        estimate = replace(estimate, obstacle=obstacle)
    if first.has_estimate:
        parts = [_replicates(context, d[0], v, null) for d, v in zip(draws, own, strict=True)]
        estimate = replace(estimate, replicates=Replicates.joined(parts))
    return replace(estimate, precision=precision and precision.model_copy(update={"null": null}))


def _group_values(
    form: str | None, values: GroupValues, previous: GroupValues | None = None
) -> Estimates:
    """Signed so that more is worse, unless only their differences count."""
    if previous:
        return change(values, previous, as_loss=True)
    return values.badness(values.estimates) if form == "floor" else values.estimates


def _overall(draws: Sequence[GroupValues]) -> float:
    """The value over all groups, signed so that more is worse."""
    first = draws[0]
    rows = min((first.tallies.sizes(kind).rows for kind in first.needs), key=np.sum)
    values = np.array([each.estimates.value for each in draws])
    value = float(np.average(np.nan_to_num(values), weights=rows * ~np.isnan(values)))
    if first.metric.ideal is not None:
        return abs(value - first.metric.ideal)
    return -value if first.metric.low_is_bad else value


def _replicates(
    context: PowerContext, values: GroupValues, own: Estimates, null: float
) -> Replicates:
    """Each resample of one null model stands for an audit of new patients."""
    reliable, judged, form = values.reliable, own, context.check.form
    if form == "gap":
        judged = values.derived(differences_both_ways)
        if context.draws >= _ENOUGH_FOR_BOTH_WAYS:
            judged = with_own_reach(judged, len(reliable))
        reliable = np.outer(reliable, reliable)[~np.eye(len(reliable), dtype=bool)]
    elif form == "floor":
        judged = values.derived(values.badness)
    # A floor's value over all groups strays too: the rules outlive the release that is stored.
    strays = judged.noise
    if form == "floor" and values.metric.ideal is not None:
        strays = np.abs(null + values.estimates.noise) - null
    return Replicates.of_largest(replace(judged, value=null + 0 * judged.value), strays, reliable)
