"""A group that has too few patients to be judged."""

from collections.abc import Iterable, Sequence

from fairtest.core.collate import grouped
from fairtest.core.notes import TypedNote
from fairtest.core.stored import Stored

MOST_SENTENCES_A_GROUP = 2


class InsufficientSample(Stored):
    group: str
    kind: str = ""
    """Which patients: "positive", "flagged", a class. Empty for all of them."""
    patients: int
    needed: int

    @property
    def noun(self) -> str:
        return f"{self.kind} patients".lstrip()


class TooSmall(TypedNote):
    """What one group is short of."""

    samples: Sequence[InsufficientSample]


def worded(insufficient: Iterable[InsufficientSample]) -> list[str]:
    """A group that is short of many classes gets one sentence."""
    return [
        str(TooSmall(samples))
        for own in grouped(insufficient, lambda each: each.group).values()
        for samples in ([own] if len(own) > MOST_SENTENCES_A_GROUP else [[each] for each in own])
    ]
