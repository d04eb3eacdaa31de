"""What can be tried for a blocked gate, and what stands in the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fairtest.core.collate import distinct
from fairtest.core.tuning import Proposal
from fairtest.gate.results import Finding

MOST_TRIALS = 2
"""Each is one more audit, and one more chance of a pass by luck."""


@dataclass(frozen=True)
class Obstacle:
    """Why no threshold is proposed for an attribute's blocking findings."""

    findings: Sequence[Finding]
    cause: Literal["beyond", "unsure", "overfits", "excluded rows"]


@dataclass
class Options:
    choices: list[list[Proposal]] = field(default_factory=list)
    """For each key that may change, its values in order of preference."""
    obstacles: list[Obstacle] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)
    """A model, and why nothing could be tried for it."""

    @property
    def trials(self) -> list[list[Proposal]]:
        """First every key's preferred value, and then the next."""
        places = range(MOST_TRIALS if self.choices else 0)
        return distinct([each[: place + 1][-1] for each in self.choices] for place in places)
