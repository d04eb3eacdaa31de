"""What lies behind an embedding shift, as results.json stores it."""

from typing import Literal

from fairtest.core.stored import Stored
from fairtest.stats.intervals import Interval

SLIGHT = 0.10
"""A mode whose KS statistic by disease is surely under this does not count as carrying it."""

Carries = Literal["yes", "no", "unsure"]


class ModeShift(Stored):
    """One mode's KS statistics. Each `low` holds for all modes at once."""

    mode: int
    """From 1."""
    by_group: Interval
    """The largest between two groups."""
    by_disease: dict[str, Interval]
    """For the configured contrast, or else for each binary label. Empty if there is neither."""

    def carries(self, disease: str) -> Carries:
        shift = self.by_disease[disease]
        return "no" if shift.high <= SLIGHT else "yes" if shift.low > 0 else "unsure"


class OddGroup(Stored):
    """Among three or more groups, the one that accounts for most of the shift."""

    group: str
    among_the_rest: Interval
    """The largest shift between two of the other groups."""


class ShiftDiagnosis(Stored):
    """It is made where two groups surely differ, and no verdict rests on it."""

    modes: list[ModeShift]
    probe_auc: Interval | None
    """attribute_probe's estimate: how well a group can be read from all dimensions."""
    probe_group: str | None
    """The group that is read best."""
    probed_modes_only: bool
    """True if the model gave its modes alone, so that the probe saw no other dimension."""
    odd_group: OddGroup | None

    def separating(self, limit: float) -> list[ModeShift]:
        """The modes whose shift is surely beyond `limit`; if none is, the nearest one."""
        beyond = [mode for mode in self.modes if mode.by_group.low > limit]
        return beyond or [max(self.modes, key=lambda mode: mode.by_group.low)]
