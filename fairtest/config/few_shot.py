"""The [few_shot] table: the design of the checks that prompt with demonstrations."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fairtest.config.section import Section

Swap = Annotated[list[str], Field(min_length=2)]
"""The phrases of one entry of [swaps]."""


class FewShotConfig(Section):
    design: Literal["paper", "adaptive"] = "paper"
    """Whether to ask the papers' whole curves, or only their ends until there is a verdict."""
    demonstrations: int = Field(default=80, ge=4)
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
