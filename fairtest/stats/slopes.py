"""What is read off response curves, and the one estimate that a check makes of several.

A fail may come from any comparison, so `low` holds for all of them at once (weighted
Bonferroni). A pass needs every comparison, so `high` is the largest of their own upper ends.
"""

from collections.abc import Callable, Sequence

import numpy as np

from fairtest.stats.intervals import Interval
from fairtest.stats.responses import Curve, Effect, Floats

Comparison = Sequence[Effect]
Rule = Callable[[Comparison, float], Interval]
"""Turns a comparison's effects into its interval, given the confidence that `low` needs."""


def slope_weights(x: Floats) -> Floats:
    """Weights on the responses that give the least-squares slope."""
    centred = x - x.mean()
    weights: Floats = centred / (centred @ centred)
    return weights


def rises(conditions: int) -> Floats:
    """For each condition after the first, the weights that give its response minus the first's."""
    each = np.eye(conditions)
    weights: Floats = each[1:] - each[0]
    return weights


def changes_and_sums(curve: Curve, conditions: int) -> list[Comparison]:
    """Each later condition's response minus the first's, and plus the first's."""
    return [(curve.combine(each), curve.combine(np.abs(each))) for each in rises(conditions)]


def intervals(comparisons: Sequence[Comparison], rule: Rule) -> list[Interval]:
    """Each comparison's own, with a `low` that allows for the others."""
    total = sum(each[0].weight for each in comparisons)
    return [rule(each, 1 - 0.05 * each[0].weight / total) for each in comparisons]


def largest(comparisons: Sequence[Comparison], rule: Rule) -> Interval:
    """The worst of the comparisons."""
    return Interval(*map(max, zip(*intervals(comparisons, rule), strict=True)))


def size(comparison: Comparison, confidence: float = 0.95) -> Interval:
    """The size of one effect, whatever its sign."""
    (effect,) = comparison
    value = abs(effect.value)
    return Interval(value, max(value - effect.margin(confidence), 0), value + effect.margin())


def level(comparison: Comparison, confidence: float = 0.95) -> Interval:
    """One effect as it is, held between 0 and 1."""
    (effect,) = comparison
    ends = (effect.value, effect.interval(confidence)[0], effect.interval()[1])
    return Interval(*np.clip(ends, 0, 1).tolist())


def growth(comparison: Comparison, confidence: float = 0.95) -> Interval:
    """|last| - |first|, from `changes_and_sums`.

    That is max(min(change, sum), min(-change, -sum)). Bounding these smooth terms stays right
    where a gap is near zero and its size has a corner. It also lets a model pass on the change
    alone, which is known far better than the gap, since the same queries are asked throughout.
    """
    change, total = comparison
    values = np.array([[change.value, total.value], [-change.value, -total.value]])
    below = np.array([change.margin(confidence), total.margin(confidence)])
    # Either term can pull `high` too low, so the one that seldom decides is held to 99%.
    above = np.array([change.margin(), total.margin(0.99)])
    estimate, low, high = (v.min(axis=1).max() for v in (values, values - below, values + above))
    return Interval(float(estimate), float(max(low, -abs(change.value) - below[0])), float(high))
