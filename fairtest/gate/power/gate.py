"""The whole gate's chance, and the roles that would let a fair model pass it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from fairtest.checks.power.estimate import Omission, Outlook
from fairtest.config import Config
from fairtest.config.gate import Role
from fairtest.config.requirement import matches
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Scope
from fairtest.gate.multiplicity import TAIL, strictest_step
from fairtest.stats import forecast
from fairtest.stats.forecast import POWER, Reruns, growth_to_pass, round_up
from fairtest.stats.forecast_gate import RERUNS, Mask, most_certified
from fairtest.stats.intervals import Floats

AIM = 0.82
"""Above the promised 80%, since the forecast has an error of a point or two."""

Roles = Mapping[Scope, Role]


@dataclass(frozen=True, repr=False)
class Forecast:
    """Every planned finding that applies, as a fair model would fare in it."""

    config: Config
    patients: int
    outlooks: Sequence[Outlook]
    omissions: Sequence[Omission]
    assumptions: Sequence[str]

    def chance(self, changed: Roles | None = None) -> float:
        """That none of the findings with a forecast blocks, if some had other roles."""
        roles = self._roles(changed or {})
        certified = roles == "certify"
        passes = self._passes[certified].all(axis=0) & self._screening_passes(roles == "screen")
        return float(passes.mean())

    def roles_to_pass(self) -> Roles | None:
        """The fewest changes under which a fair model passes. None if nothing stays certified."""
        roles = self._roles_of_outlooks()
        screened: dict[Scope, Role] = dict.fromkeys(self.searches, "screen")
        return None if roles is None else {**roles, **screened}

    @property
    def searches(self) -> list[Scope]:
        """Searches for the worst slice that would block: the smallest slices leave them open."""
        return [
            each.finding.scope
            for each in self.omissions
            if each.finding.check == "worst_slice" and not self.is_ruled(each)
            if self.config.gate.inconclusive != "warn"
        ]

    @property
    def hopeless(self) -> list[Omission]:
        """What blocks however fair the model is."""
        return [e for e in self.omissions if e.blocks and e.finding.role in ("certify", "screen")]

    def _roles_of_outlooks(self) -> Roles | None:
        free = np.array([not self.is_ruled(each) for each in self.outlooks], dtype=bool)
        # What measures nothing blocks when it is screened too.
        unmeasurable: dict[Scope, Role] = {
            each.finding.scope: "report"
            for each, is_free in zip(self.outlooks, free, strict=True)
            if is_free and each.outcomes is None and each.finding.role != "report"
        }
        roles = self._roles(unmeasurable)
        asked, gated = roles == "certify", np.isin(roles, ("certify", "screen"))
        if self.chance(unmeasurable) >= POWER:
            return unmeasurable if asked.any() or not unmeasurable else None
        for aim in (AIM, POWER):
            kept = most_certified(
                self._passes,
                asked & ~free,
                asked & free,
                lambda certified: self._screening_passes(gated & ~certified),
                aim,
            )
            changed = dict(unmeasurable)
            for each in compress(self.outlooks, asked & ~kept):
                changed[each.finding.scope] = "screen"
            if kept.any() and self.chance(changed) >= POWER:
                return changed
        return None

    def is_ruled(self, outlook: Outlook | Omission) -> bool:
        """Whether a rule of the config gives it its role."""
        return any(rule.role and matches(rule, outlook.finding.scope) for rule in self.config.rules)

    @property
    def to_size(self) -> list[Outlook]:
        """The findings to certify whose noise falls as the table grows."""
        return [each for each in self.outlooks if each.finding.role == "certify" and each.patients]

    def patients_to_certify(self) -> int | None:
        """In all, at the present mix, for the findings that are to be certified to pass together.

        Those on prompts are left out, since settings size them. None if no size will do.
        """
        asked = self.to_size
        sized = [(each.reruns, each.room) for each in asked if each.reruns and each.room > 0]
        if not asked or len(sized) < len(asked):
            return None
        least = [each.least_growth(self.config.statistics.min_patients) for each in asked]

        def shares_of_room(growth: Floats, _harm: float) -> Floats:
            highs = [
                np.resize(each.highs(np.resize(growth, len(each.variances)), 0), forecast.RERUNS)
                / room
                for each, room in sized
            ]
            worst: Floats = np.max(highs, axis=0)
            return worst

        growth = growth_to_pass(Reruns(shares_of_room, np.ones(1)), 1)
        if growth is None or None in least:
            return None
        return round_up(self.patients * max(growth.overall, *filter(None, least)))

    def _roles(self, changed: Roles) -> np.typing.NDArray[np.str_]:
        findings = [each.finding for each in self.outlooks]
        return np.array([changed.get(each.scope, each.role) for each in findings], dtype=str)

    @cached_property
    def _passes(self) -> Mask:
        """Findings x reruns: whether it would not block, if it were certified."""
        passes = np.zeros((len(self.outlooks), RERUNS), bool)
        policy = self.config.gate.inconclusive
        for row, each in zip(passes, self.outlooks, strict=True):
            if found := each.outcomes:
                judged = {"block": found.highs, "estimate": found.estimates}.get(policy)
                row[:] = found.p_beyond > TAIL if judged is None else judged <= each.limit
        return passes

    @cached_property
    def _p_beyond(self) -> Floats:
        return np.array(
            [
                each.outcomes.p_beyond if each.outcomes else np.zeros(RERUNS)
                for each in self.outlooks
            ]
        ).reshape(-1, RERUNS)

    @cached_property
    def _declines(self) -> Mask:
        forms = [CHECKS[each.finding.check].form for each in self.outlooks]
        return np.array([form == "decline" for form in forms], dtype=bool)

    def _screening_passes(self, screened: Mask) -> Mask:
        """Holm's correction confirms some fail just when its strictest step confirms one."""
        passes = np.ones(RERUNS, bool)
        for family in (screened & self._declines, screened & ~self._declines):
            passes &= (self._p_beyond[family] > strictest_step(int(family.sum()))).all(axis=0)
        return passes
