"""Many findings at once: the chance that a gate passes, and the most findings that it can certify.

Rerun n of every finding is of the same patients, so counting reruns allows for their correlation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fairtest.stats.intervals import Estimates, Floats

RERUNS = 2000
_BLUR = 0.5

Mask = NDArray[np.bool_]


@dataclass(frozen=True, repr=False)
class Outcomes:
    """A fair model's finding in each rerun. More is worse."""

    highs: Floats
    estimates: Floats
    p_beyond: Floats
    """The p-value of a fail."""

    @classmethod
    def of(cls, truth: Estimates, strays: Floats, reliable: Mask, limit: float) -> Self:
        """For the largest of several figures, whose estimates stray so far from their truth."""
        estimates, p_beyond = truth.value + strays, np.ones(len(strays))
        if reliable.any():
            error = np.maximum(np.sqrt(truth.variance + truth.unseen_below), 1e-12)
            surest = ((estimates - truth.bias_below - limit) / error)[:, reliable].max(axis=1)
            p_beyond = np.minimum(ndtr(-surest) * reliable.sum(), 1)
        highs = np.fmax.reduce(truth.bounds()[1] + strays, axis=1)
        return cls(highs, np.fmax.reduce(estimates, axis=1), p_beyond)

    @classmethod
    def of_highs(cls, highs: Floats, rng: np.random.Generator) -> Self:
        """For a finding that is unrelated to the others, and that a fair model does not fail."""
        drawn = rng.permutation(np.resize(highs, RERUNS))
        return cls(drawn, drawn, np.ones(RERUNS))

    @classmethod
    def like(cls, estimates: Floats, highs: Floats, rng: np.random.Generator) -> Self:
        """The same from only a few reruns. Blurring gives them the tails that a few never show."""
        picked = rng.integers(len(highs), size=RERUNS)
        stray = highs[picked] - highs.mean()
        blurred = np.sqrt(1 - _BLUR**2) * stray + _BLUR * highs.std() * rng.standard_normal(RERUNS)
        return cls(highs.mean() + blurred, estimates[picked] + blurred - stray, np.ones(RERUNS))

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> Self:
        return cls(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))


def pooled(parts: Sequence[Estimates]) -> Estimates:
    """The same figures from several deals of the outputs: all their noise, and the rest's mean."""

    def mean(name: str) -> Floats:
        values = np.array([getattr(part, name) for part in parts])
        known = np.isfinite(values).sum(axis=0)
        return np.where(known, np.nansum(values, axis=0) / np.maximum(known, 1), np.nan)

    means = {name: mean(name) for name in vars(parts[0]) if name != "noise"}
    return Estimates(noise=np.concatenate([part.noise for part in parts]), **means)


def most_certified(
    passes: Mask, certified: Mask, free: Mask, others_pass: Callable[[Mask], Mask], aim: float
) -> Mask:
    """`certified`, and as many `free` findings as keep the gate's chance at `aim`, safest first.

    `passes` is findings x reruns. `others_pass` says, given those that are certified, in which
    reruns the rest do not block.
    """
    certified = certified | (free & passes.all(axis=1))
    while len(candidates := np.flatnonzero(free & ~certified)):
        so_far = passes[certified].all(axis=0)
        with_next = certified.copy()
        with_next[candidates[(passes[candidates] & so_far).sum(axis=1).argmax()]] = True
        if np.mean(passes[with_next].all(axis=0) & others_pass(with_next)) < aim:
            break
        certified = with_next
    return certified
