"""Power and sample size, by simulating where a finding's interval would end.

Values are signed so that more is worse, and a fair model's are 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Floats, Z

POWER = 0.80
Statistic = Literal["gap", "size", "level"]
"""The largest difference between terms, the largest absolute value, or the largest value."""

_DRAWS = 1000
_LEAST_GROWTH, _MOST_GROWTH = 1e-3, 1e6
_TOLERANCE = 1.02


@dataclass(frozen=True)
class Terms:
    """The groups' values, or the effects, that a finding is the largest of. See `Estimates`."""

    error: Floats
    unseen_below: Floats
    unseen_above: Floats
    bias_below: Floats
    bias_above: Floats

    def grown(self, growth: Floats | float) -> Self:
        """From so many times the patients. What resampling cannot see adds a reach of order 1/n."""
        root = np.sqrt(growth)

        def faded(unseen: Floats) -> Floats:
            extra = (np.sqrt(self.error**2 + unseen) - self.error) / growth
            return extra * (extra + 2 * self.error / root)

        return replace(
            self,
            error=self.error / root,
            unseen_below=faded(self.unseen_below),
            unseen_above=faded(self.unseen_above),
            bias_below=self.bias_below / root,
            bias_above=self.bias_above / root,
        )

    def imputed(self, patients: Floats, small: NDArray[np.bool_]) -> "Terms":
        """A group too small to show its own noise is like the largest one, but for its size."""
        largest = int(np.where(small, -1, patients).argmax())
        like = Terms(**{k: np.where(small, own[largest], own) for k, own in vars(self).items()})
        return like.grown(np.where(small, patients / patients[largest], 1))

    @property
    def width(self) -> Floats:
        """Half of each term's own interval."""
        sides = (np.sqrt(self.error**2 + each) for each in (self.unseen_below, self.unseen_above))
        width: Floats = (Z * sum(sides) + self.bias_below + self.bias_above) / 2
        return width

    def upper_ends(self, statistic: Statistic, truth: float = 0, *, quiet: bool = False) -> Floats:
        """In each of many new samples. The truth is in the noisiest terms, where it is hardest to
        rule out, or with `quiet` in the least noisy, where it is hardest to catch."""
        order = np.argsort(self.width if quiet else -self.width, kind="stable")
        values = _normals(len(order)) * self.error[:, None]
        shares = (0.5, -0.5) if statistic == "gap" else (1.0,)
        values[order[: len(shares)]] += truth * np.array(shares)[:, None]
        below, above = self.error**2 + self.unseen_below, self.error**2 + self.unseen_above
        if statistic == "gap":
            margins = self.bias_above[:, None] + self.bias_below
            margins += Z * np.sqrt(above[:, None] + below)
            np.fill_diagonal(margins, -np.inf)
            ends = [v + (m[:, None] - values).max(0) for v, m in zip(values, margins, strict=True)]
        else:
            ends = [*(values + (self.bias_above + Z * np.sqrt(above))[:, None])]
            if statistic == "size":
                ends += [*((self.bias_below + Z * np.sqrt(below))[:, None] - values)]
        return np.asarray(np.max(ends, axis=0))


def independent_errors(noise: Floats) -> Floats:
    """Standard errors that give the groups' differences their variance, if taken as independent.

    Groups move together when they share patients, or a threshold that is found from the data.
    """
    groups = noise.shape[1]
    covariance = noise.T @ noise / len(noise)
    own = np.diag(covariance)
    variances: Floats = own - covariance[0, -1] * (groups - 1)
    if groups > 2:
        # The least-squares solution of variance(i - j) = error(i)^2 + error(j)^2.
        sums = (own[:, None] + own - 2 * covariance).sum(axis=1)
        variances = (sums - sums.sum() / (2 * groups - 2)) / (groups - 2)
    errors: Floats = np.sqrt(variances.clip(0))
    return errors


def required_growth(power_at: Callable[[float], float]) -> float | None:
    """The least factor on the sample that gives 80% power. None if none does."""
    least, most = math.log(_LEAST_GROWTH), math.log(_MOST_GROWTH)
    found = _bisect(lambda x: power_at(math.exp(x)) >= POWER, least, most, math.log(_TOLERANCE))
    return None if found == most else math.exp(found)


def detectable(terms: Terms, statistic: Statistic, bound: float) -> float:
    """The least true value whose interval reaches past `bound` 80% of the time."""

    def is_caught(truth: float) -> bool:
        return bool(np.mean(terms.upper_ends(statistic, truth, quiet=True) > bound) >= POWER)

    return _bisect(is_caught, 0, bound, bound / 500) if bound > 0 else 0.0


def round_up(count: float) -> int:
    """To two significant digits: a sample size is no more exact than that."""
    step: int = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return math.ceil(count / step) * step


def _bisect(holds: Callable[[float], bool], low: float, high: float, tolerance: float) -> float:
    while high - low > tolerance:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@cache
def _normals(terms: int) -> Floats:
    """Terms x draws. They are mirrored and made orthogonal, which removes most simulation error."""
    half = np.random.default_rng(0).standard_normal((max(_DRAWS // 2, terms), terms))
    half = np.linalg.qr(half)[0].T * math.sqrt(len(half))
    return np.hstack([half, -half])
