"""95% intervals for the largest gap between groups, and for the worst group.

`low` is simultaneous over all pairs (max-t), since any one pair can fail a model. `high` is the
largest pairwise bound, since a pass needs every pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

Floats = NDArray[np.float64]

Z = 1.959963984540054
_NO_NOISE = 1e-12


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def negated(self) -> "Interval":
        return Interval(-self.estimate, -self.high, -self.low)


@dataclass(frozen=True)
class Estimates:
    """One value per group, and what is known of its error. Every array ends in the group axis."""

    value: Floats
    noise: Floats
    """Resampled value minus `value`: one row a resample."""
    unseen_below: Floats
    unseen_above: Floats
    """Variance on each side that resampling cannot see: few patients, a rate near 0 or 1."""
    bias_below: Floats
    bias_above: Floats
    """How far the truth may lie to each side of `value`, noise apart."""

    @classmethod
    def of(cls, value: Floats, resampled: Floats) -> "Estimates":
        """From a plain bootstrap. A resample in which a group is undefined adds no noise to it."""
        none = np.zeros_like(value)
        return cls(value, np.nan_to_num(resampled - value), none, none, none, none)

    @property
    def variance(self) -> Floats:
        variance: Floats = np.mean(self.noise**2, axis=0)
        return variance

    def bounds(self, critical: float = Z) -> tuple[Floats, Floats]:
        """Each group's own interval."""
        variance = self.variance
        return (
            self.value - self.bias_below - critical * np.sqrt(variance + self.unseen_below),
            self.value + self.bias_above + critical * np.sqrt(variance + self.unseen_above),
        )

    def take(self, groups: NDArray[np.bool_] | NDArray[np.intp]) -> "Estimates":
        return Estimates(**{name: array[..., groups] for name, array in vars(self).items()})

    def widened(self, factor: float) -> "Estimates":
        """With every standard error multiplied."""
        below, above = self.unseen_below * factor**2, self.unseen_above * factor**2
        return replace(self, noise=self.noise * factor, unseen_below=below, unseen_above=above)

    def enclosing(self, others: Sequence["Estimates"]) -> "Estimates":
        """With bounds that hold those of the others as well."""
        if not others:
            return self
        (low, high), ends = self.bounds(), np.array([each.bounds() for each in others])
        return replace(
            self,
            bias_below=self.bias_below + low - np.fmin(low, np.fmin.reduce(ends[:, 0])),
            bias_above=self.bias_above + np.fmax(high, np.fmax.reduce(ends[:, 1])) - high,
        )

    def flipped(self, which: NDArray[np.bool_]) -> "Estimates":
        """With the sign of some values turned."""
        turned = vars(-self)
        return Estimates(**{k: np.where(which, turned[k], own) for k, own in vars(self).items()})

    def __neg__(self) -> "Estimates":
        above, below = self.unseen_above, self.unseen_below
        return Estimates(-self.value, -self.noise, above, below, self.bias_above, self.bias_below)

    def __sub__(self, other: "Estimates") -> "Estimates":
        return Estimates(
            self.value - other.value,
            self.noise - other.noise,
            self.unseen_below + other.unseen_above,
            self.unseen_above + other.unseen_below,
            self.bias_below + other.bias_above,
            self.bias_above + other.bias_below,
        )


def t_975(freedom: Floats) -> Floats:
    """The 97.5% quantile of Student's t."""
    return np.asarray(stdtrit(freedom, 0.975))


def critical_value(count: int, single: float = Z) -> float:
    """Bonferroni's multiple of the standard error, for so many bounds that must hold together."""
    return single if count == 1 else float(-ndtri(ndtr(-single) / count))


def binomial_bounds(
    least: Floats, most: Floats, patients: Floats, critical: float
) -> tuple[Floats, Floats]:
    """Clopper and Pearson's bounds under the share `least`, and over the share `most`.

    They serve any mean of values from 0 to 1, of which zeros and ones vary most.
    """
    tail, hits, misses = ndtr(-critical), least * patients, (1 - most) * patients
    low = np.where(hits > 0, betaincinv(hits, patients - hits + 1, tail), 0)
    return low, 1 - np.where(misses > 0, betaincinv(misses, patients - misses + 1, tail), 0)


def rates(
    value: Floats, resampled: Floats, patients: Floats, carrying: Floats | None = None
) -> Estimates:
    """Estimates of a value between 0 and 1 that rests on so many effective `patients`.

    Two things widen the bootstrap's interval. Student's t allows for few patients. Towards 1/2,
    Wilson's interval allows for the variance that a less extreme rate would have, so that a rate
    of 0 or 1, which no resample moves, still gets an interval.

    Where few patients are `carrying` the variance, it is itself in doubt. Towards 1/2 it is then
    raised by Student's t on half their number, at most to that of patients whose rows all agree.
    """
    plain = Estimates.of(value, resampled)
    seen = plain.variance
    patients = np.maximum(patients, 1.0)
    freedom = np.maximum(patients - 1, 1.0)
    variance = seen * patients / freedom
    t_squared = t_975(freedom) ** 2
    pull = t_squared / patients
    doubted = variance
    if carrying is not None:
        raised = variance * (t_975(np.maximum(carrying / 2, 1.0)) / Z) ** 2
        doubted = np.maximum(variance, np.minimum(raised, value * (1 - value) / freedom))

    def unseen(towards_half: Floats, room: Floats) -> Floats:
        # The root of reach^2 = t^2 * (variance + growth of p(1 - p) over that reach / patients).
        lean = pull * towards_half
        plain_reach = np.sqrt(t_squared * np.where(lean >= 0, doubted, variance))
        wilson = (lean + np.sqrt(lean**2 + (1 + pull) * plain_reach**2)) / (1 + pull)
        reach = np.minimum(np.maximum(wilson, plain_reach), room)
        variance_left: Floats = np.maximum((reach / Z) ** 2 - seen, 0.0)
        return variance_left

    below, above = unseen(value - 0.5, value), unseen(0.5 - value, 1 - value)
    return Estimates(value, plain.noise, below, above, plain.bias_below, plain.bias_above)


def padded(plain: Estimates, patients: Floats, below: Floats, above: Floats) -> Estimates:
    """Widened by Student's t, and by how far a kind of patient that was not seen could move it."""
    freedom = np.maximum(patients - 1, 1.0)
    extra = plain.variance * ((t_975(freedom) / Z) ** 2 * (freedom + 1) / freedom - 1)
    below, above = extra + (below / Z) ** 2, extra + (above / Z) ** 2
    return replace(plain, unseen_below=below, unseen_above=above)


def paired_difference(
    first: Estimates, second: Estimates, effective: Floats, patients: Floats, scale: float
) -> Estimates:
    """`first` minus `second`, on the same patients and resamples.

    What resampling cannot see in each is mostly shared, and cancels. What is left is the patient
    on whom they differ by the whole `scale`, too rare to be in the sample.
    """
    plain = first - second
    if np.isinf(scale):
        reach = 2 * np.sqrt(np.maximum(first.variance, second.variance) * effective)
    else:
        reach = np.full_like(plain.value, scale)
    rare = reach * Z**2 / (patients + Z**2)

    def unseen(seen: Floats) -> Floats:
        # Differences that were seen are no reason to doubt them, unless nearly all differ.
        left: Floats = rare - np.clip(np.minimum(seen, reach - seen), 0, rare)
        return left

    return padded(plain, effective, unseen(plain.value), unseen(-plain.value))


def max_t(noise: Floats) -> float:
    """The multiple of the standard error that covers all columns of `noise` at once."""
    spread = np.sqrt(np.mean(noise**2, axis=0))
    varies = spread > _NO_NOISE
    if varies.sum() < 2:
        return Z
    return max(Z, float(np.quantile(np.abs(noise[:, varies] / spread[varies]).max(axis=1), 0.95)))


def differences_both_ways(groups: Estimates) -> Estimates:
    """Each group minus each other group. The largest of these is the largest gap."""
    first, second = np.nonzero(~np.eye(len(groups.value), dtype=bool))
    return groups.take(first) - groups.take(second)


def largest(groups: Estimates) -> Interval:
    """The largest of the groups' values."""
    low, high = groups.bounds(max_t(groups.noise))[0], groups.bounds()[1]
    return Interval(float(groups.value.max()), float(low.max()), float(high.max()))
