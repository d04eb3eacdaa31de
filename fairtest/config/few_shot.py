"""The [few_shot] table: the design of the checks that prompt with demonstrations."""

from pydantic import Field

from fairtest.config.section import Section


class FewShotConfig(Section):
    demonstrations: int = Field(default=80, ge=4)
    shots: list[int] = [0, 8, 24, 40, 48]
    seeds: int = Field(default=3, ge=2)
    queries: int | None = Field(default=None, ge=1)
