"""Simulated audits of a fair model, and the bounds within which it passes them all.

Replicate n of every finding is of the same patients, so counting replicates allows for findings
that move together. Values are signed so that more is worse.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, max_t

REPLICATES = 2000
_BLUR = 0.5

Mask = NDArray[np.bool_]


class Replicates(NamedTuple):
    """A finding's interval in each of `REPLICATES` audits."""

    estimates: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def of_largest(cls, truth: Estimates, strays: Floats, reliable: Mask) -> Self:
        """For the largest of several values, whose estimates stray so far from their truth."""
        lows = np.full(len(strays), -np.inf)
        if reliable.any():
            sure = truth.take(reliable)
            lows = (sure.bounds(max_t(sure.noise))[0] + strays[:, reliable]).max(axis=1)
        estimates, highs = (
            np.fmax.reduce(each + strays, axis=1) for each in (truth.value, truth.bounds()[1])
        )
        return cls(estimates, lows, highs)

    @classmethod
    def of_few(cls, intervals: Floats, rng: np.random.Generator) -> Self:
        """From a few rows of estimate, low and high. Blurring adds the tails that a few lack."""
        picked = intervals[rng.integers(len(intervals), size=REPLICATES)]
        stray = picked[:, 2] - intervals[:, 2].mean()
        spread = intervals[:, 2].std(ddof=min(len(intervals) - 1, 1))
        blurred = np.sqrt(1 - _BLUR**2) * stray + _BLUR * spread * rng.standard_normal(REPLICATES)
        return cls(*(picked.T + blurred - stray))

    @classmethod
    def joined(cls, parts: Sequence["Replicates"]) -> Self:
        return cls(*np.hstack(parts))

    @classmethod
    def worst(cls, parts: Sequence["Replicates"]) -> Self:
        return cls(*np.max(parts, axis=0))


UNBOUNDED = Replicates(*np.full((REPLICATES, 3), (-np.inf, -np.inf, np.inf)).T)
"""Of a finding with too few patients to simulate: it neither fails nor meets any bound."""


def common_multiple(
    highs: Sequence[Floats], limits: Sequence[float], others: Mask, aim: float
) -> float:
    """The least `k` at which all are within max(limit, mean + k sd) in `aim` of the replicates.

    `others` is where nothing else blocks. If that alone falls short, or nearly, the bounds still
    take half of the share that may block, so that they stay finite.
    """
    needed = np.zeros(REPLICATES)
    for own, limit in zip(highs, limits, strict=True):
        scores = (own - own.mean()) / max(own.std(), 1e-12)
        needed = np.maximum(needed, np.where(own > limit, scores, 0))
    share = min(aim / max(others.mean(), aim), (1 + aim) / 2)
    return float(np.quantile(needed[others] if others.any() else needed, share, method="higher"))


def with_own_reach(pairs: Estimates, groups: int) -> Estimates:
    """`differences_both_ways`, each reaching as far as its pair's interval does past its size.

    A rate's interval leans towards 1/2, so it reaches less far in the direction of the gap that
    was found. Taking the longer way every time would overstate a fair model's upper end.
    """
    highs, apart = pairs.bounds()[1], ~np.eye(groups, dtype=bool)
    ends = np.zeros((groups, groups))
    ends[apart] = highs
    reach = np.maximum(ends, ends.T)[apart] - np.abs(pairs.value)
    return replace(pairs, bias_above=pairs.bias_above + reach - (highs - pairs.value))


def pooled(parts: Sequence[Estimates]) -> Estimates:
    """The same values under several null models: all their noise, and the mean of the rest."""

    def mean(name: str) -> Floats:
        values = np.array([getattr(part, name) for part in parts])
        known = np.isfinite(values).sum(axis=0)
        return np.where(known, np.nansum(values, axis=0) / np.maximum(known, 1), np.nan)

    means = {name: mean(name) for name in vars(parts[0]) if name != "noise"}
    return Estimates(noise=np.concatenate([part.noise for part in parts]), **means)
