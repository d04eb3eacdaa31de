"""Means of values that may be skewed: errors, Dice, distances.

A sample that misses the long tail has both a flattering mean and a small variance, so the
bootstrap alone passes too often. As Wilson's interval does for a rate, each bound allows for the
variance that the values would have if the mean were there, with more patients from that tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, Z, t_975
from fairtest.stats.resampling import Indices, Sum
from fairtest.stats.score_tallies import Sizes, Tallies, ratio

Range = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)

_LEAST_SHARE = 0.01
TAIL_FACTOR = 2
"""A small sample understates its tail. At 1, lognormal values passed wrongly 7% of the time."""


class Tails(NamedTuple):
    """For each group, how far from its mean a patient that it lacks could lie."""

    below: Floats
    above: Floats


@dataclass(frozen=True, repr=False)
class Mean:
    """A value that moves as the mean of its rows does."""

    estimates: Estimates
    tails: Tails
    sizes: Sizes

    @classmethod
    def of(cls, plain: Estimates, tails: Tails, sizes: Sizes, within: Range) -> "Mean":
        return cls(_leaning(plain, tails, sizes, within), tails, sizes)

    def change(self, new: Estimates, old: Estimates, before: "Mean", sign: int = 1) -> Estimates:
        """`new` less `sign` times `old`, which are this value's estimates and those of `before`.

        What they share cancels. What is left is the patient whom only one model gets far wrong.
        """
        opposite = before.tails[::-sign]
        tails = Tails(*np.maximum(self.tails, opposite))
        sizes = _fewest([self.sizes, before.sizes])
        return _leaning(new - (old if sign > 0 else -old), tails, sizes)


def means_of(
    tallies: Tallies, order: Indices, *columns: tuple[Floats, Range], least: float = 0.0
) -> list[Mean]:
    """The means of values for each row, from one pass. No tail is shorter than `least`.

    The values are in the `order` of their values, so that the table's order moves no digit.
    """
    cases, sizes, size = tallies.cases, tallies.sizes("all"), tallies.cases.group_count
    member, group_of = cases.members
    patient_of = np.zeros(len(group_of), np.intp)
    patient_of[member] = cases.patients
    groups, member, rows = cases.groups[order], member[order], sizes.rows.astype(np.float64)
    # A patient with many rows pulls the mean towards itself, hiding part of its own deviation.
    share = np.bincount(member, minlength=len(group_of)) / np.maximum(rows[group_of], 1)
    weight = 1 / np.sqrt(np.maximum(1 - share, _LEAST_SHARE))

    found, sums = [], []
    for values, within in columns:
        mean = ratio(np.bincount(groups + 1, values, size + 1)[1:], rows)
        deviations = np.where(groups >= 0, values - mean[groups], 0)
        tails = Tails(mean - within[0], within[1] - mean)
        if not np.isfinite(within).all():
            tails = Tails(*np.minimum(np.maximum(tails_of(groups, size, deviations), least), tails))
        # Scaled, since the resamples are summed in single precision.
        unit = np.abs(deviations).max(initial=0) or 1.0
        pulls = np.bincount(member, deviations, len(weight)) * weight / unit
        sums.append(Sum(group_of, size, pulls))
        own = np.bincount(group_of + 1, pulls, size + 1)[1:]
        found.append((mean, own, unit / np.maximum(rows, 1), tails, within))
    resampled = map(np.vstack, cases.resamples.resampled(patient_of, *sums))
    return [
        Mean.of(Estimates.of(mean, mean + scale * (moved - own)), tails, sizes, within)
        for (mean, own, scale, tails, within), moved in zip(found, resampled, strict=True)
    ]


def tails_of(groups: Indices, size: int, deviations: Floats) -> Tails:
    """How far out the variance lies on each side: in the group, or in all if that is farther."""
    sides, squared = 2 * (groups + 1) + (deviations > 0), deviations**2
    squares, cubes = (
        np.bincount(sides, power, 2 * size + 2).reshape(-1, 2)[1:]
        for power in (squared, squared * np.abs(deviations))
    )
    pooled = np.nan_to_num(ratio(cubes.sum(axis=0), squares.sum(axis=0)))
    return Tails(*TAIL_FACTOR * np.fmax(ratio(cubes, squares), pooled).T)


def mean_recall(tallies: Tallies, recalls: Sequence[Estimates]) -> Mean:
    """Given one for each of the tallies' usual needs. Undefined wherever one of them is."""
    total, share = recalls[0], 1 / len(recalls)
    for recall in recalls[1:]:
        total = total - -recall
    mean, tail = total.value * share, np.full_like(total.value, share)
    sizes = _fewest([tallies.sizes(kind) for kind in tallies.usual_needs])
    return Mean(replace(total.widened(share), value=mean), Tails(tail, tail), sizes)


def distance(signed: Estimates) -> Estimates:
    """The size of a signed value. Its upper bound holds on both sides of zero."""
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
    # A distance cannot change by more than the value does.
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
    freedom = np.maximum(patients - 1, 1.0)
    squared = t_975(freedom) ** 2 * seen

    def unseen(tail: Floats, room: Floats) -> Floats:
        # The root of reach^2 = t^2 * variance + z^2 * reach * tail / patients.
        lean = Z**2 * tail / (patients + Z**2) / 2
        reach = np.minimum(lean + np.sqrt(lean**2 + squared), room)
        variance_left: Floats = np.maximum((reach / Z) ** 2 - seen, 0.0)
        return variance_left

    return replace(
        plain,
        unseen_below=unseen(tails.below, plain.value - within[0]),
        unseen_above=unseen(tails.above, within[1] - plain.value),
    )


@dataclass(frozen=True, repr=False, eq=False)
class Errors:
    """The rows' errors, sorted when first asked for. They are the same for every attribute."""

    truth: NDArray[Any]
    output: NDArray[Any]

    @cached_property
    def rising(self) -> tuple[Indices, Floats]:
        """The rows in the order of their signed errors, and those errors."""
        errors = np.subtract(self.output, self.truth, dtype=np.float64)
        order = np.argsort(errors)
        return order, errors[order]

    @cached_property
    def rising_truth(self) -> Floats:
        return np.sort(self.truth)


@dataclass(frozen=True, repr=False, eq=False)
class NumberTallies(Tallies):
    """`cases.output` holds predicted numbers or, with a truth of 0, a value for each case."""

    shared: Errors | None = field(default=None, kw_only=True)
    """Those of `cases`, where other tallies may have sorted them already."""

    @cached_property
    def ungrouped(self) -> Errors:
        return self.shared or Errors(self.cases.truth, self.cases.output)

    def errors(self, *, signed: bool) -> Mean:
        return self._errors[signed]

    def mean(self, within: Range) -> Mean:
        order, values = self.ungrouped.rising
        return means_of(self, order, (values, within))[0]

    @cached_property
    def _errors(self) -> list[Mean]:
        order, errors = self.ungrouped.rising
        # A model can fail outright on a case, and then errs by about as much as the truth varies.
        failure = float(self.ungrouped.rising_truth.std()) if len(errors) else 0.0
        return means_of(self, order, (abs(errors), (0, np.inf)), (errors, UNBOUNDED), least=failure)
