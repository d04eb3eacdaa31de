"""What a sample can decide: the chance of a pass, and the growth that would make one likely.

Each resample, with its noise scaled to another sample size, stands for one rerun of the audit. The
truth is assumed and never estimated: taking a noisy gap for the truth asks for far too much data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, Z, differences_both_ways

POWER = 0.80
RERUNS = 1000

_LEAST_GROWTH, _MOST_GROWTH = 1e-3, 1e6
_PRECISION = 1.02


@dataclass(frozen=True)
class Reruns:
    """A finding, measured again and again on new patients."""

    highs: Callable[[Floats, float], Floats]
    """From the factor by which each group grows, and the true harm, to each rerun's upper bound."""
    variances: Floats
    """Of each group's own figure. The noisiest groups gain most from more patients."""

    def now(self) -> Floats:
        """Each rerun's upper bound for a fair model, at the present size."""
        return self.highs(np.ones_like(self.variances), 0.0)

    def usual_high(self) -> float:
        """The bound that a fair model keeps to 4 times in 5, at the present size."""
        return float(np.quantile(self.now(), POWER))


class Growth(NamedTuple):
    """Two ways to the same chance of a pass. A factor under 1 means that there is enough."""

    overall: float
    """For the whole sample, at its present mix."""
    by_group: Floats
    """For each group, if only those grow that are noisiest."""


def growth_to_pass(reruns: Reruns, limit: float, harm: float = 0.0) -> Growth | None:
    """The growth at which a model with that true harm passes 80% of the time; None if none will."""

    def least(factors: Callable[[float], Floats]) -> float:
        too_little, enough = _LEAST_GROWTH, _MOST_GROWTH
        while enough > _PRECISION * too_little:
            middle = math.sqrt(too_little * enough)
            if np.mean(reruns.highs(factors(middle), harm) <= limit) >= POWER:
                enough = middle
            else:
                too_little = middle
        return enough

    noisiness = reruns.variances / (reruns.variances.max() or 1)
    overall = least(lambda factor: np.full_like(noisiness, factor))
    if harm >= limit or overall == _MOST_GROWTH:
        return None
    if overall <= 1:
        return Growth(overall, np.full_like(noisiness, overall))
    level = least(lambda factor: np.maximum(factor * noisiness, 1))
    return Growth(overall, np.maximum(level * noisiness, 1))


def group_reruns(groups: Estimates, form: Literal["gap", "floor", "decline"]) -> Reruns:
    """For the largest gap between groups, or else the largest of their own figures.

    A floor's figures must be signed so that worse is higher; its limit is then the distance from
    the value that all groups share to the floor.
    """
    low, high = groups.bounds()
    variances = ((high - low) / (2 * Z)) ** 2
    # Fewer resamples, for speed, with the variance of them all.
    fewer = groups.noise[:: max(len(groups.noise) // RERUNS, 1)][:RERUNS]
    scale = np.sqrt(groups.variance / np.maximum(np.mean(fewer**2, axis=0), 1e-300))
    groups = replace(groups, noise=fewer * scale)
    # The harm falls where it is hardest to rule out.
    order = np.argsort(-variances, kind="stable")
    share_of_harm = np.zeros_like(variances)
    share_of_harm[order[: 2 if form == "gap" else 1]] = (0.5, -0.5) if form == "gap" else 1

    def highs(growth: Floats, harm: float) -> Floats:
        figures = replace(grown(groups, growth), value=harm * share_of_harm)
        if form == "gap":
            figures = differences_both_ways(figures)
        bounds: Floats = (figures.bounds()[1] + figures.noise).max(axis=1)
        return bounds

    return Reruns(highs, variances)


def interval_reruns(reach: float, groups: int, *, either_way: bool) -> Reruns:
    """For one figure of which only the interval is known: it reaches so far above the estimate."""
    from scipy.special import ndtri

    noise = ndtri((np.arange(RERUNS) + 0.5) / RERUNS) * reach / Z

    def highs(growth: Floats, harm: float) -> Floats:
        root = math.sqrt(growth.min())
        estimates = harm + noise / root
        bounds: Floats = (np.abs(estimates) if either_way else estimates) + reach / root
        return bounds

    return Reruns(highs, np.ones(groups))


def grown(groups: Estimates, growth: Floats) -> Estimates:
    """The same figures, from so many times the patients."""
    root = np.sqrt(growth)
    # What resampling cannot see fades faster than what it can.
    fading = growth * np.maximum(root, 1)
    return Estimates(
        groups.value,
        groups.noise / root,
        groups.unseen_below / fading,
        groups.unseen_above / fading,
        groups.bias_below / root,
        groups.bias_above / root,
    )


def with_stand_ins(groups: Estimates, patients: Floats, short: NDArray[np.bool_]) -> Estimates:
    """A group too small to show its own noise is taken to be like the largest, but for its size."""
    largest = int(np.where(short, -1, patients).argmax())
    like = groups.take(np.where(short, largest, np.arange(len(short))))
    noise = like.noise.copy()
    for group in np.flatnonzero(short):
        noise[:, group] = np.roll(noise[:, group], 1 + group)
    shrinkage = np.where(short, np.maximum(patients, 1) / patients[largest], 1)
    return grown(replace(like, noise=noise), shrinkage)


def round_up(count: float) -> int:
    """To two significant digits: a forecast is no more exact than that."""
    step: int = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return math.ceil(count / step) * step
