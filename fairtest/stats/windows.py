"""Group values over moving windows of periods, with one error rate for all the looks at them.

A look is the end of a period. Arrays are indexed by look, by window and then by group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairtest.stats.intervals import Estimates, Floats, Z
from fairtest.stats.resampling import Indices
from fairtest.stats.score_binary import BinaryTallies
from fairtest.stats.score_tallies import Cases, Sizes

LENGTHS: tuple[int, ...] = (1, 3, 6, 12)
"""In periods. Single periods are only drawn; the other windows are tested."""
TESTED = slice(1, None)
ERROR_RATE = 0.05
RESAMPLES = 500
"""Only a variance is read from them, and `critical_value` allows for its error."""
_POWER_80 = 0.8416


def critical_value(horizon: int, comparisons: int, resamples: int = RESAMPLES) -> float:
    """One-sided, with Bonferroni's correction for the looks, the windows and the comparisons."""
    tests = horizon * len(LENGTHS[TESTED]) * max(comparisons, 1)
    return -float(stdtrit(resamples, ERROR_RATE / tests))


@dataclass(frozen=True)
class WindowValues:
    """A metric's value, and its standard error towards each side. NaN where it is undefined."""

    value: Floats
    below: Floats
    above: Floats

    @classmethod
    def of(cls, estimates: Estimates, groups: int) -> "WindowValues":
        low, high = estimates.bounds()
        shape = (3, -1, len(LENGTHS), groups)
        return cls.from_bounds(*np.reshape([estimates.value, low, high], shape))

    @classmethod
    def from_bounds(cls, value: Floats, low: Floats, high: Floats) -> "WindowValues":
        return cls(value, (value - low) / Z, (high - value) / Z)

    def where(self, kept: NDArray[np.bool_]) -> "WindowValues":
        return replace(self, value=np.where(kept, self.value, np.nan))

    def __neg__(self) -> "WindowValues":
        return WindowValues(-self.value, self.above, self.below)

    def distance_from(self, ideal: float) -> "WindowValues":
        over = self.value >= ideal
        below, above = np.where(over, (self.below, self.above), (self.above, self.below))
        return WindowValues(np.abs(self.value - ideal), below, above)

    def differences(self) -> "WindowValues":
        """Each group minus each other one, on a new last axis.

        Groups count as independent. A patient who is in two makes them move together, and the
        true error is then smaller.
        """
        value = self.value[..., :, None] - self.value[..., None, :]
        below = np.hypot(self.below[..., :, None], self.above[..., None, :])
        is_itself = np.eye(value.shape[-1], dtype=bool)
        return WindowValues(np.where(is_itself, np.nan, value), below, below.swapaxes(-1, -2))

    def alone(self) -> "WindowValues":
        """With the last axis that `differences` has."""
        return WindowValues(self.value[..., None], self.below[..., None], self.above[..., None])


class Evidence(NamedTuple):
    """By look and group, the window and the other group that give the highest lower bound."""

    low: Floats
    """Minus infinity where no window can be measured."""
    window: Indices
    against: Indices


def strongest(harm: WindowValues, critical: float | Floats) -> Evidence:
    """`harm` is from `differences` or `alone`, and more of it is worse."""
    low = np.nan_to_num(harm.value - critical * harm.below, nan=-np.inf)[:, TESTED]
    flat = low.swapaxes(1, 2).reshape(len(low), low.shape[2], -1)
    window, against = np.divmod(flat.argmax(axis=2), low.shape[3])
    return Evidence(flat.max(axis=2), window + TESTED.start, against)


def detectable_excess(harm: WindowValues, critical: float | Floats) -> Floats:
    """For each comparison, how far beyond the limit the last look has 80% power."""
    error = np.where(np.isnan(harm.value), np.nan, np.maximum(harm.below, harm.above))
    excess: Floats = np.fmin.reduce((error * (critical + _POWER_80))[-1, TESTED]).ravel()
    return excess


def change_point(harm: Floats, error: Floats, limit: float) -> int:
    """The period from which a series of single periods is most clearly beyond the limit (CUSUM)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        weighted = np.nan_to_num((harm - limit) / error**2, posinf=0, neginf=0)
    return len(harm) - 1 - int(weighted[::-1].cumsum().argmax())


@dataclass(frozen=True, repr=False, eq=False)
class WindowTallies(BinaryTallies):
    """A column for each look, window and group. There is no AUC."""

    period: Indices
    looks: int
    lengths: Sequence[int]

    def sizes(self, kind: str) -> Sizes:
        return self.remember(("sizes", kind), lambda: self._sizes(self.kinds[kind]))

    def _sizes(self, rows: NDArray[np.bool_]) -> Sizes:
        """A patient's number of rows in a window changes only when some enter it or leave it."""
        count, (member, group) = self.cases.group_count, self.cases.members
        span, rows = self.looks + max(self.lengths), rows & (self.cases.groups >= 0)
        visits, added = np.unique(member[rows] * span + self.period[rows], return_counts=True)
        sums = np.empty((4, self.looks, len(self.lengths), count))
        for at, length in enumerate(self.lengths):
            events = np.concatenate([visits, visits + length])
            order = np.argsort(events, kind="stable")
            held = np.concatenate([added, -added])[order].cumsum(dtype=np.float64)
            who, when = np.divmod(events[order], span)
            cells, squares = when * count + group[who], held**2
            for total, term in zip(sums, (held, held > 0, squares, squares**2), strict=True):
                changes = np.bincount(cells, np.diff(term, prepend=0.0), span * count)
                total[:, at] = changes.reshape(span, count).cumsum(axis=0)[: self.looks]
        total, patients, squares, fourths = sums.reshape(4, -1)
        effective, carrying = total**2 / np.maximum(squares, 1), squares**2 / np.maximum(fourths, 1)
        return Sizes(total.astype(np.intp), patients.astype(np.intp), effective, carrying)


def window_tallies(
    cases: Cases,
    flagged: NDArray[np.bool_],
    period: Indices,
    looks: int,
    lengths: Sequence[int] = LENGTHS,
) -> WindowTallies:
    """One pass serves every window, since a patient has the same weight in each period."""
    cells = cases.totals(None, ((period + 1) * 2 + cases.truth) * 2 + flagged, (looks + 1) * 4)
    running = cells.reshape(len(cells), -1, looks + 1, 4).transpose(3, 0, 2, 1).cumsum(axis=2)
    ends = np.arange(1, looks + 1)[:, None]
    totals = running[:, :, ends] - running[:, :, np.maximum(ends - lengths, 0)]
    tn, fp, fn, tp = totals.reshape(4, len(cells), -1)
    no_auc = np.broadcast_to(np.nan, tp.shape)
    counts = (tp, fp, tp + fn, fp + tn)
    return WindowTallies(cases, flagged, None, *counts, no_auc, period, looks, lengths)
