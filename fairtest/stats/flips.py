"""How many answers change between two conditions, beyond what changes on asking again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.blocks import SHARE_OF_ERROR, UNSEEN_PER_LOG, BlockCurve
from fairtest.stats.responses import Effect, Floats, GroupResponses
from fairtest.stats.slopes import Comparison

Codes = NDArray[np.integer]

SURE = 0.99


@dataclass(frozen=True)
class Flips:
    changed: float
    """The share of answers that differ between the conditions."""
    noise: float
    """The share that differ when one condition is asked twice."""
    excess: Effect
    """The first less the second."""
    shifts: Sequence[Effect]
    """For each class, its share of the answers under the first condition minus the second."""
    only_first: Floats
    only_second: Floats
    """For each class, the share of cases that get it under that condition and not the other."""
    higher: float
    lower: float
    """Where the classes are in order: the shares of answers that are higher, and lower, under the
    first condition than under the second, beyond noise."""

    @property
    def effect(self) -> Effect:
        """The excess or, where one class surely gains more than that, its gain.

        In a model that samples its answers, noise swallows most of a change in their odds.
        """
        shift = max(self.shifts, key=lambda each: abs(each.value))
        if abs(shift.value) - shift.margin(SURE) > max(self.excess.value, 0):
            return shift if shift.value > 0 else -shift
        return self.excess

    @property
    def comparison(self) -> Comparison:
        return [self.effect]


def flips(
    first: Codes,
    second: Codes,
    classes: int,
    patients: NDArray[np.intp],
    blocks: NDArray[np.intp],
    *,
    in_stages: bool = False,
) -> Flips | None:
    """From the answers by asking and case, negative where there was none; None if too few are left.

    No answer counts as one more answer, since refusing under one condition alone is a change. A
    case that was never answered is left out. `in_stages` allows for interim analyses.
    """
    kept = np.asarray((np.vstack([first, second]) >= 0).any(axis=0))
    if len(np.unique(patients[kept])) < 2:
        return None
    first, second = np.maximum(first[:, kept], -1), np.maximum(second[:, kept], -1)
    changed = (first[:, None] != second).mean(axis=(0, 1))
    noise = np.mean([each[0] != each[-1] for each in (first, second)], axis=0)
    one, other = (
        (each == np.arange(classes)[:, None, None]).mean(axis=1) for each in (first, second)
    )
    # A change shows only if both answers arrive, so those lost now and then would shrink it.
    # If a share p arrives, 2p(1 - p) of the cases have just one of their two.
    just_one = np.mean([(each[0] < 0) != (each[-1] < 0) for each in (first, second)])
    arrives = (1 + np.sqrt(max(1 - 2 * just_one, 0))) / 2
    values = np.vstack([(changed - noise) / arrives**2, (one - other) / arrives])
    none, blocks = np.zeros(len(values)), np.unique(blocks[kept], return_inverse=True)[1]
    sample = GroupResponses("", values[:, None], patients[kept], kept, none, none, none, blocks)
    curve = BlockCurve([sample], share_of_error=SHARE_OF_ERROR if in_stages else 1)
    excess, *shifts = map(curve.combine, np.eye(len(values)))
    if not changed.any():  # The exact bound for no events needs no allowance for a few.
        excess = replace(excess, one_answer=excess.one_answer / UNSEEN_PER_LOG)
    # Half of a condition's pairs with itself are one asking twice over.
    by_chance = np.mean([_exceeds(each, each) for each in (first, second)]) * 2
    return Flips(
        float(changed.mean()),
        float(noise.mean()),
        excess,
        shifts,
        only_first=(one * (1 - other)).mean(axis=1),
        only_second=(other * (1 - one)).mean(axis=1),
        higher=max(float(_exceeds(first, second) - by_chance), 0),
        lower=max(float(_exceeds(second, first) - by_chance), 0),
    )


def _exceeds(first: Codes, second: Codes) -> float:
    """The share of all pairs of askings in which both are answers, and the first is higher."""
    return float(((first[:, None] > second) & (second >= 0)).mean())
