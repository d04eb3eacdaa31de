"""What each group lost against the previous release, on the same patients and resamples."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairtest.checks.context import check_context
from fairtest.checks.scores.each_class import worst_class
from fairtest.checks.scores.group_values import GroupValues, with_bounds
from fairtest.checks.scores.measuring import measure, refuse_wrong_label
from fairtest.checks.scores.reading import read_every_row
from fairtest.core.measurement import Harm
from fairtest.core.metrics import Metric, as_metric
from fairtest.core.phrases import quoted
from fairtest.core.result import Result
from fairtest.models.loading import DatasetLike, ModelLike, as_model, load_dataset
from fairtest.stats.intervals import Estimates, paired_difference
from fairtest.stats.score_largest import Largest
from fairtest.stats.score_means import growth_of_distance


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
        refuse_wrong_label(context, chosen)
        # Neither may be judged on rows that it was trained on.
        context = replace(context, dataset=earlier.audited_rows(context.dataset))
        exams = (context, replace(context, model=earlier))
        both = [read_every_row(each, chosen) for each in exams]
        after, before = (
            measure(each, chosen, read, target_fpr=target_fpr, target_tpr=target_tpr, paired=both)
            for each, read in zip(exams, both, strict=True)
        )
        fields = [_fields(*pair, earlier.name) for pair in zip(after, before, strict=True)]
        return context.result(**worst_class(after, fields), quantity="decline")


def _fields(after: GroupValues, before: GroupValues, previous: str) -> dict[str, Any]:
    found = _of_both(after, before, previous)
    if after.has_estimate and before.has_estimate and (after.defined & before.defined).any():
        found |= _largest_loss(after, before, found)
    return found


def change(after: GroupValues, before: GroupValues, *, as_loss: bool = False) -> Estimates:
    """Each group's value now less its value before; or signed so that worse is positive."""
    if (built_in := after.metric.built_in) and built_in.mean:
        means = [built_in.mean(each.performance.tallies) for each in (after, before)]
        new, old = after.estimates, before.estimates
        difference = means[0].change(new, old, means[1])
        if as_loss and after.metric.ideal is not None:
            total = means[0].change(new, old, means[1], sign=-1)
            return growth_of_distance(new, old, difference, total)
        return after.badness(difference) if as_loss else difference
    effective = np.minimum(*(x.performance.tallies.effective(*x.needs) for x in (after, before)))
    patients = np.min([*after.patients.values(), *before.patients.values()], axis=0)

    def between(new: Estimates, old: Estimates) -> Estimates:
        if as_loss:
            new, old = after.badness(new), before.badness(old)
        return paired_difference(new, old, effective, patients, after.metric.scale)

    rivals = zip(*(x.rivals or [x.estimates] * 2 for x in (after, before)), strict=True)
    others = [between(*pair) for pair in rivals] if after.rivals or before.rivals else []
    return between(after.estimates, before.estimates).enclosing(others)


def _of_both(after: GroupValues, before: GroupValues, name: str) -> dict[str, Any]:
    """The new model's fields, with all that stands in the previous one's way."""
    found, old = after.fields(), before.fields()
    for key in ("unmeasured", "caveats", "notes"):
        own = [text for text in old[key] if text not in found[key]]
        found[key] += [f"For the previous model, {name}: {text}" for text in own]
    found["remarks"] += [text for text in old["remarks"] if text not in found["remarks"]]
    short = {(each.group, each.kind) for each in after.insufficient}
    found["insufficient"] = after.insufficient + [
        each for each in before.insufficient if (each.group, each.kind) not in short
    ]
    found["facts"]["previous"] = name
    if point := before.performance.operating_point:
        found["facts"]["previous_threshold"] = point.threshold
    return found


def _largest_loss(after: GroupValues, before: GroupValues, found: dict[str, Any]) -> dict[str, Any]:
    metric, names = after.metric, after.names
    widest = metric.range[1] - metric.range[0]
    losses = change(after, before, as_loss=True)
    reliable, families = after.reliable & before.reliable, after.performance.families
    groups = Largest(losses, reliable, (-widest, widest), families)
    harms = [Harm(group=names[each], **groups.of(each)._asdict()) for each in groups.surest_first]

    changes = with_bounds("change", change(after, before), (-widest, widest))
    columns = {"before": before.estimates.value, "after": after.estimates.value} | changes
    deciding = groups.surest_first[0]
    was, now = before.estimates.value[deciding], after.estimates.value[deciding]
    return groups.interval._asdict() | {
        "summary": f"{quoted(names[deciding])} from {was:z.2f} to {now:z.2f}",
        "harms": harms,
        "groups": {
            name: found["groups"][name] | {key: column[group] for key, column in columns.items()}
            for group, name in enumerate(names)
        },
        "advise": after.adviser("decline", losses, found["insufficient"]),
        "p_beyond": groups.p_beyond,
    }
