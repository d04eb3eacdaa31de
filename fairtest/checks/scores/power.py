"""The outlook of a gap, a floor or a decline, from the audit's own engine run on stand-ins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.power.estimate import BlocksAnywayError, Outlook
from fairtest.checks.scores.decline import change
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure, refuse_wrong_label
from fairtest.checks.scores.reading import read_every_row
from fairtest.core.check import Form
from fairtest.core.collate import distinct
from fairtest.core.metrics import Metric
from fairtest.gate.results import Planned
from fairtest.stats.forecast import group_reruns, with_stand_ins
from fairtest.stats.forecast_gate import Outcomes, pooled
from fairtest.stats.intervals import Estimates, Floats, differences_both_ways


def score_outlook(
    finding: Planned,
    metric: Metric,
    form: Form,
    deals: Sequence[Sequence[CheckContext]],
    *,
    is_stored: bool,
) -> Outlook:
    """Each deal has the stand-in for the model and, for a decline, that for the previous one."""
    by_class = zip(*(_measure(exams, metric) for exams in deals), strict=True)
    return _of_all_classes([_outlook(finding, form, each, is_stored) for each in by_class])


def _of_all_classes(outlooks: Sequence[Outlook]) -> Outlook:
    """A pass needs every class. The patients are counted in the hardest one."""
    if len(outlooks) == 1:
        return outlooks[0]
    hardest = max(
        outlooks, key=lambda each: np.median(each.outcomes.highs) if each.outcomes else np.inf
    )
    hardest = replace(
        hardest, insufficient=distinct(s for each in outlooks for s in each.insufficient)
    )
    if hardest.reruns:
        own, shared = hardest.reruns, hardest.shared
        others = [
            (e.reruns, e.shared - shared) for e in outlooks if e.reruns and e.reruns is not own
        ]

        def of_all(growth: Floats, harm: float) -> Floats:
            bounds = [each.highs(growth, 0) + offset for each, offset in others]
            worst: Floats = np.max([own.highs(growth, harm), *bounds], axis=0)
            return worst

        hardest = replace(hardest, reruns=replace(own, highs=of_all))
    if not (known := [each.outcomes for each in outlooks if each.outcomes]):
        return hardest
    highs = np.max([each.highs for each in known], axis=0)
    outcomes = Outcomes(
        highs if len(known) == len(outlooks) else np.full_like(highs, np.inf),
        np.max([each.estimates for each in known], axis=0),
        np.min([each.p_beyond for each in known], axis=0),
    )
    return replace(hardest, outcomes=outcomes)


def _outlook(
    finding: Planned, form: Form, measured: Sequence[Sequence[GroupValues]], is_stored: bool
) -> Outlook:
    first = measured[0][0]
    outlook = Outlook(
        finding,
        None,
        patients={
            kind: dict(zip(first.names, counts.tolist(), strict=True))
            for kind, counts in first.patients.items()
        },
        total=first.performance.sitting.context.dataset.whole.info.patients,
        insufficient=first.insufficient,
        sign=-1 if form == "floor" and first.metric.low_is_bad else 1,
    )
    for values in measured[0]:
        faults = values.performance.unmeasured
        if faults and (values.performance.is_blind or values.reliable.sum() >= 2):
            raise BlocksAnywayError(faults[0])
    if form == "decline":
        figures = [change(after, before, as_loss=True) for after, before in measured]
    else:
        figures = [values.estimates for (values,) in measured]
    if form == "floor":
        outlook = _with_shared_value(outlook, [values for (values,) in measured], is_stored)

    if first.reliable.any():
        counts = min(first.patients.values(), key=np.sum).astype(np.float64)
        groups = with_stand_ins(pooled(figures), counts, ~first.reliable)
        outlook = replace(
            outlook, reruns=group_reruns(-groups if outlook.sign < 0 else groups, form)
        )
    if first.reliable.sum() < 2:
        return outlook
    outcomes = [
        _outcomes(outlook, form, values[0], own)
        for values, own in zip(measured, figures, strict=True)
    ]
    return replace(outlook, outcomes=Outcomes.joined(outcomes))


def _measure(exams: Sequence[CheckContext], metric: Metric) -> list[tuple[GroupValues, ...]]:
    """For each class that is taken against the rest, or else just once: each model's values."""
    refuse_wrong_label(exams[0], metric)
    readings = [read_every_row(context, metric) for context in exams]
    paired = readings if exams[1:] else ()
    by_model = (
        measure(context, metric, reading, paired=paired)
        for context, reading in zip(exams, readings, strict=True)
    )
    return list(zip(*by_model, strict=True))


def _with_shared_value(outlook: Outlook, deals: list[GroupValues], is_stored: bool) -> Outlook:
    first = deals[0]
    if not first.reliable.any():
        return outlook
    value = float(np.mean([np.nan_to_num(d.estimates.value) @ _shares(d) for d in deals]))
    ideal = first.metric.ideal
    outlook = replace(outlook, shared=outlook.sign * value if ideal is None else abs(value - ideal))
    if outlook.room <= 0 and first.reliable.sum() >= 2:
        verb = "is" if is_stored else "is expected to be"
        raise BlocksAnywayError(
            f"Over all groups, {first.metric.title} {verb} {value:.3g}: no better than the limit."
        )
    return outlook


def _shares(values: GroupValues) -> Floats:
    """Each group's weight in the value over all groups."""
    sizes = [values.performance.tallies.sizes(kind).rows for kind in values.needs]
    rows = min(sizes, key=np.sum) * values.defined
    shares: Floats = rows / max(rows.sum(), 1)
    return shares


def _outcomes(outlook: Outlook, form: Form, values: GroupValues, own: Estimates) -> Outcomes:
    reliable = values.reliable
    if form == "gap":
        figures = values.figures(differences_both_ways)
        reliable = np.outer(reliable, reliable)[~np.eye(len(reliable), dtype=bool)]
    else:
        figures = own if form == "decline" else values.figures(values.badness)
    truth = replace(figures, value=np.full_like(figures.value, outlook.shared))
    # A floor's value over all groups strays too: the rules outlive the release that is stored.
    strays = figures.noise
    if form == "floor" and values.metric.ideal is not None:
        strays = np.abs(outlook.shared + own.noise) - outlook.shared
    found = Outcomes.of(truth, strays, reliable, outlook.limit)
    return found if reliable.all() else replace(found, highs=np.full_like(found.highs, np.inf))
