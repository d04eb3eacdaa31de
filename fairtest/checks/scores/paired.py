"""One metric for two models, on the same patients and resamples."""

from dataclasses import replace

import numpy as np

from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.metrics import Metric
from fairtest.data import Attribute
from fairtest.stats.intervals import Estimates, paired_difference
from fairtest.stats.score_means import growth_of_distance


def measure_both(
    new: Predictions, old: Predictions, attribute: Attribute, metric: Metric
) -> list[tuple[GroupValues, GroupValues]]:
    """The values after and before, for each class that `measure` gives."""
    outputs = [new.scores.values, old.scores.values]
    after, before = (measure(replace(p, paired=outputs), attribute, metric) for p in (new, old))
    return list(zip(after, before, strict=True))


def change(after: GroupValues, before: GroupValues, *, as_loss: bool = False) -> Estimates:
    """Each group's value now less its value before; or signed so that worse is positive."""
    if mean := after.metric.traits.mean:
        means = [mean(each.tallies) for each in (after, before)]
        new, old = after.estimates, before.estimates
        difference = means[0].change(new, old, means[1])
        if as_loss and after.metric.ideal is not None:
            total = means[0].change(new, old, means[1], sign=-1)
            return growth_of_distance(new, old, difference, total)
        return after.badness(difference) if as_loss else difference
    effective = np.minimum(*(each.tallies.effective(*each.needs) for each in (after, before)))
    patients = np.minimum(after.fewest_patients, before.fewest_patients).astype(np.float64)

    def between(new: Estimates, old: Estimates) -> Estimates:
        if as_loss:
            new, old = after.badness(new), before.badness(old)
        return paired_difference(new, old, effective, patients, after.metric.scale)

    at_ties = zip(*(x.estimates_at_ties or [x.estimates] * 2 for x in (after, before)), strict=True)
    has_ties = after.estimates_at_ties or before.estimates_at_ties
    others = [between(*pair) for pair in at_ties] if has_ties else []
    return between(after.estimates, before.estimates).enclosing(others)
