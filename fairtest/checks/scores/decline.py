"""What each group lost against the previous release, on the same patients and resamples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fairtest.checks.context import check_context, public_check
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.finding import Worst, result_of
from fairtest.checks.scores.group_values import GroupValues, with_bounds
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.paired import change, measure_both
from fairtest.checks.scores.power import metric_power
from fairtest.checks.scores.predictions import predict
from fairtest.core.check import Topic
from fairtest.core.measurement import Harm
from fairtest.core.metrics import Metric, as_metric, for_each_metric
from fairtest.core.notes import About, Change, Note
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike, as_model, load_dataset
from fairtest.stats.score_largest import Largest

DECLINES = Topic(
    "Against the previous release",
    "Keep the previous release, or retrain until no group is worse off.",
    "Both models are judged on the same patients and the same resamples, each at its own "
    "threshold. A decline is the largest loss of any group. Its interval allows for the number of "
    "groups. A gain in one group does not make up for a loss in another.",
    reading="See whether a group gained elsewhere: a lower threshold trades misses for false "
    "alarms.",
)


@public_check
def decline(
    model: ModelLike,
    previous: ModelLike,
    dataset: DatasetLike,
    *,
    metric: Metric | str,
    by: str,
    label: str | None = None,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
) -> Result:
    """The largest loss of any group in a metric, from `previous` to `model`. A gain is negative.

    Each model is judged at its own operating point. `groups` has each group's value `before`
    and `after` and its `change`, so it also serves to choose between two candidates.
    """
    chosen, rows = as_metric(metric), load_dataset(dataset)
    earlier = as_model(previous, rows)
    with check_context(chosen.check_name("decline"), model, rows, label=label, by=by) as context:
        # Neither may be judged on rows that it was trained on.
        context = replace(context, dataset=earlier.audited_rows(context.dataset))
        attribute = context.dataset.attribute(by)
        config = aimed_at(rows.config.performance, target_fpr, target_tpr)
        new = predict(context, chosen, config)
        old = predict(replace(context, model=earlier), chosen, config)
        both = measure_both(new, old, attribute, chosen)
        after, before = (each.details for each in both[0])
        facts: dict[str, Cell] = {"previous": earlier.name}
        if before.operating_point:
            facts["previous_threshold"] = before.operating_point.threshold
        return result_of(
            context,
            [_largest_loss(*pair, earlier.name) for pair in both],
            Details(facts=facts) + _only_before(after, before, earlier.name),
            quantity="decline",
            unit=new.unit,
            previous=earlier.name,
        )


@for_each_metric
def _register(metric: Metric) -> None:
    metric.check(
        "decline",
        limit=0.02 if metric.traits.has_decline_limit else None,
        range=(0, metric.scale),
        needs="gate.previous",
        title=f"{metric.long_title} decline",
        asks=f"Is its {metric.noun} as good as the previous release's in every group?",
        fault=f"{{model}} has a worse {metric.subject} than the previous release in at least one "
        "{by} group.",
        topic=DECLINES,
        run=partial(decline, metric=metric),
        power=metric_power,
    )


def _only_before(after: Details, before: Details, name: str) -> Details:
    """What stands in the previous model's way, and not in the new one's too."""

    def own(now: Sequence[Note], then: Sequence[Note]) -> list[Note]:
        return [About(name, note, "the previous model") for note in then if note not in now]

    return Details(
        notes=own(after.notes, before.notes),
        remarks=[note for note in before.remarks if note not in after.remarks],
        caveats=own(after.caveats, before.caveats),
        unmeasured=own(after.unmeasured, before.unmeasured),
    )


def _largest_loss(after: GroupValues, before: GroupValues, previous: str) -> Worst:
    short = {(each.group, each.kind) for each in after.insufficient}
    insufficient = after.insufficient + [
        each for each in before.insufficient if (each.group, each.kind) not in short
    ]
    obstacles = after.obstacles + _only_before(after.obstacles, before.obstacles, previous)
    if after.is_blind or before.is_blind or not (after.defined & before.defined).any():
        return Worst(after, insufficient, obstacles)
    span, losses = float(np.ptp(after.metric.range)), change(after, before, as_loss=True)
    groups = Largest(
        losses,
        after.reliable & before.reliable,
        (-span, span),
        after.families,
        after.exact_badness[0] - before.exact_badness[1],
    )
    was, now, surest = before.estimates.value, after.estimates.value, groups.surest_first[0]
    parts = {
        new.metric.name: new.estimates.value - old.estimates.value
        for new, old in zip(after.parts, before.parts, strict=True)
    }
    harms = [
        Harm(
            group=after.names[group],
            of_class=after.of_class,
            value=now[group],
            other=was[group],
            parts={name: part[group] for name, part in parts.items() if np.isfinite(part[group])},
            **groups.of(group)._asdict(),
        )
        for group in groups.surest_first
    ]
    return Worst(
        after,
        insufficient,
        obstacles,
        groups.interval,
        harms,
        Change([after.names[surest]], was[surest], now[surest], after.of_class),
        after.precision("level", losses),
        {"before": was, "after": now} | with_bounds("change", change(after, before), (-span, span)),
    )
