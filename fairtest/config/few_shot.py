"""The [few_shot] and [swaps] tables: the design of the checks that vary a prompt."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator

from fairtest.config.section import Section

DesignName = Literal["paper", "adaptive"]
FEWEST_DEMONSTRATIONS = 4
ROOM_FOR_QUERIES = 0.2
ADAPTIVE_SHOTS = [0, 16, 48]
"""Each further number of shots costs about 900 answers more."""


def swap_phrases(phrases: Sequence[str]) -> list[str]:
    """With tidy spaces. Raises ValueError unless there are two or more, and all differ."""
    tidy = [] if isinstance(phrases, str) else [" ".join(str(each).split()) for each in phrases]
    if len(tidy) < 2 or len({each.casefold() for each in tidy} - {""}) < len(tidy):
        raise ValueError('List two or more different phrases, such as ["woman", "man"]')
    return tidy


Swap = Annotated[list[str], AfterValidator(swap_phrases)]
"""The phrases of one entry of [swaps]."""


class FewShotConfig(Section):
    design: DesignName = "adaptive"
    """Whether to ask a few conditions until there is a verdict, or the papers' whole curves."""
    demonstrations: int = Field(default=80, ge=FEWEST_DEMONSTRATIONS)
    shots: list[int] = [0, 8, 24, 40, 48]
    seeds: int = Field(default=3, ge=2)
    queries: int | None = Field(default=None, ge=2)
    reference: dict[str, str | int] = {}
    """Attribute -> the group that each other group is compared with, in place of every pair."""

    @field_validator("shots")
    @classmethod
    def _from_none_upward(cls, shots: list[int]) -> list[int]:
        steps = sorted(set(shots))
        if len(steps) < 2 or steps[0] != 0:
            raise ValueError("List 0 and at least one larger number, such as [0, 8, 24]")
        return steps

    def with_defaults_for(self, shipped: int) -> Self:
        """With the sizes that were not set fitted to a prompt that ships so many examples."""
        if self.design == "paper":
            return self
        sizes: dict[str, object] = {"shots": ADAPTIVE_SHOTS}
        if shipped:
            sizes = {"shots": [0, shipped], "demonstrations": max(shipped, FEWEST_DEMONSTRATIONS)}
        unset = {key: size for key, size in sizes.items() if key not in self.model_fields_set}
        return self.model_copy(update=unset)

    def within_images(self, most: int) -> Self:
        """Shrunk so that a request that holds the images of `most` rows has room for queries.

        The paper's design keeps any prompt that leaves room for one.
        """
        room = int(most * (1 - ROOM_FOR_QUERIES))
        fits = most - 1 if self.design == "paper" else room
        if room < FEWEST_DEMONSTRATIONS:
            return self
        changes: dict[str, object] = {}
        if self.demonstrations > fits:
            changes["demonstrations"] = room
        if self.shots[-1] > fits:
            changes["shots"] = sorted({count * room // self.shots[-1] for count in self.shots})
        return self.model_copy(update=changes)
