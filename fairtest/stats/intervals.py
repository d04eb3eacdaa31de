"""95% intervals for the largest gap between groups, and for the worst group.

`low` is simultaneous over all pairs (max-t), since any one pair can fail a model. `high` is the
largest pairwise bound, since a pass needs every pair.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

Z = 1.959963984540054
_NO_NOISE = 1e-12


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimates:
    """One figure per group, and what is known of its error. Every array ends in the group axis."""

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


def rates(value: Floats, resampled: Floats, patients: Floats) -> Estimates:
    """Estimates of a figure between 0 and 1 that rests on so many effective `patients`.

    Two things widen the bootstrap's interval. Student's t allows for few patients. Towards 1/2,
    Wilson's interval allows for the variance that a less extreme rate would have, so that a rate
    of 0 or 1, which no resample moves, still gets an interval.
    """
    plain = Estimates.of(value, resampled)
    seen = plain.variance
    patients = np.maximum(patients, 1.0)
    freedom = np.maximum(patients - 1, 1.0)
    variance = seen * patients / freedom
    t_squared = stdtrit(freedom, 0.975) ** 2
    pull = t_squared / patients

    def unseen(towards_half: Floats, room: Floats) -> Floats:
        # The root of reach^2 = t^2 * (variance + growth of p(1 - p) over that reach / patients).
        lean = pull * towards_half
        wilson = (lean + np.sqrt(lean**2 + (1 + pull) * t_squared * variance)) / (1 + pull)
        reach = np.minimum(np.maximum(wilson, np.sqrt(t_squared * variance)), room)
        return np.maximum((reach / Z) ** 2 - seen, 0.0)

    below, above = unseen(value - 0.5, value), unseen(0.5 - value, 1 - value)
    return Estimates(value, plain.noise, below, above, plain.bias_below, plain.bias_above)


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


def largest_size(signed: Estimates) -> Interval:
    """The largest absolute value among several signed figures, such as differences or slopes."""
    low, high = signed.bounds(max_t(signed.noise))
    own_low, own_high = signed.bounds()
    return Interval(
        float(np.abs(signed.value).max()),
        float(max(low.max(), -high.min(), 0.0)),
        float(max(own_high.max(), -own_low.min())),
    )


def largest(groups: Estimates) -> Interval:
    """The largest of the groups' values."""
    low, high = groups.bounds(max_t(groups.noise))[0], groups.bounds()[1]
    return Interval(float(groups.value.max()), float(low.max()), float(high.max()))
