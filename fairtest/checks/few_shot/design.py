"""How many demonstrations of each group and answer a condition shows, given what the pool holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Mix = NDArray[np.intp]
"""Counts of demonstrations: one row a group, one column an answer (negative, positive)."""

SHARES = (0, 0.25, 0.5, 0.75, 1)
# Fewer demonstrations of a group cannot show the five shares, and would hardly sway any model.
FEWEST_A_GROUP = 4


@dataclass(frozen=True)
class Design:
    """The conditions along one response curve."""

    x: NDArray[np.float64]
    """What is varied, as it really is after rounding to whole demonstrations."""
    mixes: list[Mix]
    wanted: Mix
    """The most that the design would take of each cell, were the pool large enough."""
    queried: tuple[int, ...] | None = None
    """The groups whose queries are asked; None for all."""

    @property
    def most_shots(self) -> int:
        return int(max(mix.sum() for mix in self.mixes))

    def only(self, *places: int) -> "Design":
        """Those of its conditions alone."""
        return replace(self, x=self.x[list(places)], mixes=[self.mixes[at] for at in places])


def groups_for_shares(pool: Mix, each: int) -> list[int]:
    """The groups that have enough demonstrations to go from all negative to all positive."""
    return [int(g) for g in np.flatnonzero(pool.min(axis=1) >= min(FEWEST_A_GROUP, each))]


def even_share(total: int, groups: int) -> int:
    """Demonstrations a group: an even number, so that exactly half can be positive."""
    return max(total // groups // 2 * 2, 2)


def label_shares(pool: Mix, groups: Sequence[int], total: int) -> Design:
    """The positive share rises from 0 to 1 in all groups together."""
    each, wanted = _fit_shares(pool, groups, total)
    positives = _positive_steps(each)
    mixes = [_mix(pool, groups, each, count) for count in positives]
    return Design(positives / each, mixes, wanted)


def opposed_shares(pool: Mix, pair: tuple[int, int], total: int) -> Design:
    """The first group's positive share rises from 0 to 1 while the second's falls from 1 to 0."""
    each, wanted = _fit_shares(pool, pair, total)
    positives = _positive_steps(each)
    mixes = [_mix(pool, pair, each, np.array([count, each - count])) for count in positives]
    return Design((2 * positives - each) / each, mixes, wanted, queried=pair)


def groups_for_shots(pool: Mix, each: int, rate: float) -> list[int]:
    """The groups that have enough demonstrations to be shown at the positive share `rate`."""
    least = min(FEWEST_A_GROUP, max(each, 1))
    return [g for g in range(len(pool)) if (_mix(pool, [g], least, _at(rate, least)) <= pool).all()]


def growing_shots(pool: Mix, groups: Sequence[int], shots: Sequence[int], rate: float) -> Design:
    """More and more demonstrations, as many of each group, each at the positive share `rate`."""
    return _growing(
        pool, len(groups), shots, lambda each: _mix(pool, groups, each, _at(rate, each))
    )


def growing_group_examples(pool: Mix, groups: Sequence[int], shots: Sequence[int]) -> Design:
    """More and more demonstrations, as many of each group, each answered with its own group."""
    one_each = np.diag(np.isin(np.arange(len(pool)), groups)).astype(np.intp)
    return _growing(pool, len(groups), shots, lambda each: one_each * each)


def _growing(pool: Mix, groups: int, shots: Sequence[int], mix: Callable[[int], Mix]) -> Design:
    most = max(max(shots) // groups, 1)
    fits = next(each for each in range(most, 0, -1) if (mix(each) <= pool).all())
    steps = sorted({max(count * fits // max(shots), 1) if count else 0 for count in shots})
    return Design(np.array(steps, dtype=float) * groups, [mix(each) for each in steps], mix(most))


def _fit_shares(pool: Mix, groups: Sequence[int], total: int) -> tuple[int, Mix]:
    each = even_share(total, len(groups))
    wanted = np.zeros_like(pool)
    wanted[list(groups)] = each
    return min(each, int(pool[list(groups)].min()) // 2 * 2), wanted


def _positive_steps(each: int) -> NDArray[np.intp]:
    return np.unique([round(share * each) for share in SHARES])


def _at(rate: float, each: int) -> int:
    return int(rate * each + 0.5)


def _mix(pool: Mix, groups: Sequence[int], each: int, positives: int | NDArray[np.intp]) -> Mix:
    mix = np.zeros_like(pool)
    mix[list(groups), 1] = positives
    mix[list(groups), 0] = each - positives
    return mix
