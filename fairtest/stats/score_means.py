"""Means of figures that may be skewed: errors, Dice, distances.

A sample that misses the long tail has both a flattering mean and a small variance, so the
bootstrap alone passes too often. As Wilson's interval does for a rate, each bound allows for the
variance that the figures would have if the mean were there, with more patients from that tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fairtest.stats.intervals import Estimates, Floats, Z
from fairtest.stats.score_tallies import Cases, Sizes, Tallies, ratio

Range = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)

TAIL_FACTOR = 2
"""A small sample understates its tail. At 1, lognormal figures passed wrongly 7% of the time."""


class Tails(NamedTuple):
    """For each group, how far from its mean a patient that it lacks could lie."""

    below: Floats
    above: Floats


@dataclass(frozen=True, repr=False)
class Mean:
    """A figure that moves as the mean of its rows does."""

    estimates: Estimates
    tails: Tails
    sizes: Sizes

    @classmethod
    def of(cls, plain: Estimates, tails: Tails, sizes: Sizes, within: Range) -> "Mean":
        return cls(_leaning(plain, tails, sizes, within), tails, sizes)

    def change(self, new: Estimates, old: Estimates, before: "Mean", sign: int = 1) -> Estimates:
        """`new` less `sign` times `old`, which are this figure's estimates and those of `before`.

        What they share cancels. What is left is the patient whom only one model gets far wrong.
        """
        opposite = before.tails[::-sign]
        tails = Tails(*np.maximum(self.tails, opposite))
        sizes = _fewest([self.sizes, before.sizes])
        return _leaning(new - (old if sign > 0 else -old), tails, sizes)


def mean_of(tallies: Tallies, values: Floats, within: Range, least: float = 0.0) -> Mean:
    """The mean of a figure for each row. No tail is taken to be shorter than `least`."""
    cases, sizes = tallies.cases, tallies.sizes("all")
    order = np.argsort(values)  # Or the order of the rows would move the last digit.
    totals = np.bincount(cases.groups[order] + 1, values[order], cases.group_count + 1)[1:]
    mean = ratio(totals, sizes.rows.astype(np.float64))
    # Centred and scaled, since the resamples are summed in single precision.
    deviations = np.where(cases.groups >= 0, values - mean[cases.groups], 0)
    unit = np.abs(deviations).max(initial=0) or 1.0
    moved, rows = cases.resamples.totals(
        cases.patients, cases.by_group(deviations / unit), cases.by_group()
    )
    plain = Estimates.of(mean, mean + unit * ratio(moved, rows)[1:])
    room = Tails(mean - within[0], within[1] - mean)
    if np.isfinite(within).all():
        return Mean.of(plain, room, sizes, within)
    tails = np.minimum(np.maximum(tails_of(cases, deviations), least), room)
    return Mean.of(plain, Tails(*tails), sizes, within)


def tails_of(cases: Cases, deviations: Floats) -> Tails:
    """How far out the variance lies on each side: in the group, or in all if that is farther."""
    order = np.argsort(deviations)
    groups, deviations = cases.groups[order] + 1, deviations[order]

    def tail(beyond: Floats) -> Floats:
        squares, cubes = (
            np.bincount(groups, power, cases.group_count + 1)[1:]
            for power in (beyond**2, beyond**2 * beyond)
        )
        pooled = cubes.sum() / (squares.sum() or 1)
        farthest: Floats = np.fmax(ratio(cubes, squares), pooled)
        return TAIL_FACTOR * farthest

    return Tails(tail(np.maximum(-deviations, 0)), tail(np.maximum(deviations, 0)))


def mean_recall(tallies: Tallies, recalls: Sequence[Estimates]) -> Mean:
    """Given one for each of the tallies' usual needs. Undefined wherever one of them is."""
    total, share = recalls[0], 1 / len(recalls)
    for recall in recalls[1:]:
        total = total - -recall
    mean, tail = total.value * share, np.full_like(total.value, share)
    sizes = _fewest([tallies.sizes(kind) for kind in tallies.usual_needs])
    return Mean(replace(total.widened(share), value=mean), Tails(tail, tail), sizes)


def distance(signed: Estimates) -> Estimates:
    """The size of a signed figure. Its upper bound holds on both sides of zero."""
    size = signed.flipped(signed.value < 0)
    low, high = size.bounds()
    return replace(size, bias_above=size.bias_above + np.maximum(-low - high, 0))


def growth_of_distance(
    new: Estimates, old: Estimates, difference: Estimates, total: Estimates
) -> Estimates:
    """|new| - |old|, given new - old and new + old. Either may be on the other side of zero."""

    def signed(new_sign: Floats, old_sign: Floats) -> Estimates:
        sides = {key: (own, vars(total)[key]) for key, own in vars(difference).items()}
        chosen = {key: np.where(new_sign == old_sign, *both) for key, both in sides.items()}
        return Estimates(**chosen).flipped(new_sign < 0)

    def signs(of: Estimates) -> tuple[Floats, Floats]:
        """The one that was seen; and the other, if the interval reaches it."""
        seen, (low, high) = np.where(of.value < 0, -1.0, 1.0), of.bounds()
        return seen, np.where((low < 0) & (high > 0), -seen, seen)

    (new_seen, new_other), (old_seen, old_other) = signs(new), signs(old)
    growth = signed(new_seen, old_seen)
    low, high = growth.bounds()
    # A distance cannot change by more than the figure does.
    most = np.abs(difference.bounds()).max(axis=0)
    lowest = np.maximum(np.minimum(low, signed(new_seen, old_other).bounds()[0]), -most)
    highest = np.minimum(np.maximum(high, signed(new_other, old_seen).bounds()[1]), most)
    return replace(
        growth,
        bias_below=growth.bias_below + low - lowest,
        bias_above=growth.bias_above + highest - high,
    )


def _fewest(sizes: Sequence[Sizes]) -> Sizes:
    return Sizes(*np.min([[*vars(each).values()] for each in sizes], axis=0))


def _leaning(plain: Estimates, tails: Tails, sizes: Sizes, within: Range = UNBOUNDED) -> Estimates:
    seen, patients = plain.variance, np.maximum(sizes.effective, 1.0)
    # Where a few heavy patients carry the variance, it is known only as well as they tell it.
    freedom = np.maximum(np.minimum(patients, sizes.heavy) - 1, 1.0)
    squared = stdtrit(freedom, 0.975) ** 2 * seen * patients / np.maximum(patients - 1, 1.0)

    def unseen(tail: Floats, room: Floats) -> Floats:
        # The root of reach^2 = t^2 * variance + z^2 * reach * tail / patients.
        lean = Z**2 * tail / (patients + Z**2) / 2
        reach = np.minimum(lean + np.sqrt(lean**2 + squared), room)
        return np.maximum((reach / Z) ** 2 - seen, 0.0)

    return replace(
        plain,
        unseen_below=unseen(tails.below, plain.value - within[0]),
        unseen_above=unseen(tails.above, within[1] - plain.value),
    )


@dataclass(frozen=True, repr=False, eq=False)
class NumberTallies(Tallies):
    """`cases.output` holds predicted numbers or, with no truth, a figure for each case."""

    def errors(self, *, signed: bool) -> Mean:
        errors = np.subtract(self.cases.output, self.cases.truth, dtype=np.float64)
        # A model can fail outright on a case, and then errs by about as much as the truth varies.
        failure = float(np.sort(self.cases.truth).std()) if len(errors) else 0.0
        if signed:
            return mean_of(self, errors, UNBOUNDED, failure)
        return mean_of(self, np.abs(errors), (0, np.inf), failure)

    def figures(self, within: Range) -> Mean:
        return mean_of(self, self.cases.output, within)
