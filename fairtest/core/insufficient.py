"""A group that has too few patients to be judged: the one type for it, and the one wording."""

from collections.abc import Iterable

from fairtest.core.collate import grouped
from fairtest.core.phrases import listed, quoted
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

    def __str__(self) -> str:
        return (
            f"{quoted(self.group)} has too few {self.noun}: {self.patients}, "
            f"where {self.needed} are needed."
        )


def worded(insufficient: Iterable[InsufficientSample]) -> list[str]:
    """A group that is short of many classes gets one sentence, which starts with the scarcest."""
    sentences: list[str] = []
    for group, own in grouped(insufficient, lambda each: each.group).items():
        if len(own) <= MOST_SENTENCES_A_GROUP:
            sentences += map(str, own)
            continue
        kinds = [f"{s.kind} ({s.patients})" for s in sorted(own, key=lambda each: each.patients)]
        sentences.append(
            f"{quoted(group)} has under {own[0].needed} patients of {listed(kinds, 6)}."
        )
    return sentences
