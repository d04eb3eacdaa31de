"""How many answers change between two wordings of the same cases, beyond a model's own wavering."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.blocks import BlockCurve
from fairtest.stats.responses import Effect, Floats, GroupResponses
from fairtest.stats.slopes import Comparison

Codes = NDArray[np.integer]

SURE = 0.99


@dataclass(frozen=True)
class Flips:
    changed: float
    """The share of answers that differ between the wordings."""
    wavering: float
    """The share that differ when one wording is asked twice."""
    excess: Effect
    """The first less the second."""
    shifts: list[Effect]
    """For each class, its share of the answers under the first wording minus the second."""
    only_first: Floats
    only_second: Floats
    """For each class, the share of cases that get it under that wording and not the other."""

    @property
    def effect(self) -> Effect:
        """The excess or, where one class surely gains more than that, its gain.

        In a model that samples its answers, wavering swallows most of a change in their odds.
        """
        shift = max(self.shifts, key=lambda each: abs(each.value))
        if abs(shift.value) - shift.margin(SURE) > max(self.excess.value, 0):
            return shift if shift.value > 0 else -shift
        return self.excess

    @property
    def comparison(self) -> Comparison:
        return [self.effect]


def flips(
    first: Codes, second: Codes, classes: int, patients: NDArray[np.intp], blocks: NDArray[np.intp]
) -> Flips | None:
    """From the answers by asking and case, negative where there was none; None if too few are left.

    No answer counts as one more answer, since refusing under one wording alone is a change. A case
    that was never answered is left out.
    """
    kept = np.asarray((np.vstack([first, second]) >= 0).any(axis=0))
    if len(np.unique(patients[kept])) < 2:
        return None
    first, second = np.maximum(first[:, kept], -1), np.maximum(second[:, kept], -1)
    changed = (first[:, None] != second).mean(axis=(0, 1))
    wavering = np.mean([each[0] != each[-1] for each in (first, second)], axis=0)
    one, other = (
        (each == np.arange(classes)[:, None, None]).mean(axis=1) for each in (first, second)
    )
    # A change shows only if both answers arrive, so those lost now and then would shrink it.
    # If a share p arrives, 2p(1 - p) of the cases have just one of their two.
    just_one = np.mean([(each[0] < 0) != (each[-1] < 0) for each in (first, second)])
    arrives = (1 + np.sqrt(max(1 - 2 * just_one, 0))) / 2
    figures = np.vstack([(changed - wavering) / arrives**2, (one - other) / arrives])
    none = np.zeros(len(figures))
    sample = GroupResponses(
        "", figures[:, None], patients[kept], kept, none, none, none, blocks[kept]
    )
    excess, *shifts = BlockCurve([sample], share_of_error=1).points()
    return Flips(
        float(changed.mean()),
        float(wavering.mean()),
        excess,
        shifts,
        only_first=(one * (1 - other)).mean(axis=1),
        only_second=(other * (1 - one)).mean(axis=1),
    )
