"""A group that has too few patients to be judged: the one type for it, and the one wording."""

from fairtest.details import Stored
from fairtest.phrases import quoted


class Shortage(Stored):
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
