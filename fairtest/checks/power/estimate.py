"""What can be said of one planned finding before it is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairtest.core.insufficient import InsufficientSample
from fairtest.gate.results import Planned
from fairtest.stats.forecast import POWER, Growth, Reruns, growth_to_pass, round_up
from fairtest.stats.forecast_gate import Outcomes


class UnforeseeableError(Exception):
    """A finding cannot be forecast. The message says why, as a sentence."""


class BlocksAnywayError(UnforeseeableError):
    """The model as a whole will block this finding, which no role should hide."""


class PatientsNeeded(NamedTuple):
    """The patients with which a finding passes 4 times in 5."""

    totals: tuple[int | None, int | None] = (None, None)
    """In all, at the present mix: if the model is fair, and at half the limit."""
    groups: Mapping[str, Mapping[str, int]] = {}
    """Or else in each group, by kind of patient, if the model is fair."""
    settings: Mapping[str, int] = {}
    """Keys of [few_shot] to raise as well."""


@dataclass(frozen=True, repr=False)
class Outlook:
    """How a fair model would fare."""

    finding: Planned
    outcomes: Outcomes | None
    """None where there are too few patients to measure anything."""
    patients: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Each group's patients, of every kind that the finding needs."""
    total: int = 0
    insufficient: Sequence[InsufficientSample] = ()
    reruns: Reruns | None = None
    """At other sizes, with the groups in the order of `patients`."""
    sign: int = 1
    """-1 for a floor, whose outcomes are negated."""
    shared: float = 0.0
    """The outcome, noise apart, of groups that are served alike."""
    study: PatientsNeeded | None = None
    """In place of `reruns`, for a check on prompts. Empty if the present study is enough."""
    obstacle: str = ""
    """A sentence on what is in the way of a pass, other than noise."""

    @property
    def limit(self) -> float:
        """On the scale of the outcomes."""
        assert self.finding.limit is not None
        return self.sign * self.finding.limit

    @property
    def room(self) -> float:
        return self.limit - self.shared

    @property
    def chance(self) -> float:
        """Of the verdict "pass"."""
        return float(np.mean(self.outcomes.highs <= self.limit)) if self.outcomes else 0.0

    @property
    def strictest_limit(self) -> float | None:
        """The strictest that a fair model passes 4 times in 5. None if it would pass none."""
        if not self.outcomes:
            return None
        bound = float(np.quantile(self.outcomes.highs, POWER, method="higher"))
        return self.sign * bound if np.isfinite(bound) else None

    def needs(self, least: int) -> PatientsNeeded:
        """No group may have fewer than `least` patients of a kind."""
        if not self.reruns:
            return self.study or PatientsNeeded()
        fair, half = (growth_to_pass(self.reruns, self.room, h) for h in (0, self.room / 2))
        if fair is None:
            return PatientsNeeded()
        if self.chance >= POWER and fair.overall > 1:  # They differ by the reruns' own noise.
            fair = Growth(1, np.ones_like(fair.by_group))
        groups = {
            kind: {
                name: count if factor == 1 else round_up(max(max(count, 1) * factor, least))
                for (name, count), factor in zip(counts.items(), fair.by_group, strict=True)
            }
            for kind, counts in self.patients.items()
        }
        growth = self.least_growth(least)
        fair_total, half_total = (
            round_up(self.total * max(each.overall, growth)) if each and growth else None
            for each in (fair, half)
        )
        return PatientsNeeded((fair_total, half_total), groups)

    def least_growth(self, least: int) -> float | None:
        """At which each group has `least` patients of every kind. None if one has nobody."""
        fewest = min(min(counts.values()) for counts in self.patients.values())
        return least / fewest if fewest and all(s.patients for s in self.insufficient) else None


@dataclass(frozen=True)
class Omission:
    """A finding that has no forecast."""

    finding: Planned
    reason: str
    blocks: bool = False
