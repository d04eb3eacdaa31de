"""The [limits], [gate] and [product] tables, rules and waivers."""

import math
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, model_validator

from fairtest.config.dataset import Names, Values
from fairtest.config.section import Section
from fairtest.core.check import CHECKS
from fairtest.core.errors import unknown

# Strict, so that `true` is not read as 1.
Limit = Annotated[float, Field(strict=True)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Role = Literal["certify", "screen", "report", "off"]


class Limits:
    """One attribute a check: its limit, or None where the check does not gate."""

    def __init__(self, regression_margin: float = 0.02, /, **given: float) -> None:
        self._given, self._regression_margin = given, regression_margin

    def __getattr__(self, check: str) -> Any:
        if check.startswith("_") or check not in CHECKS:
            raise AttributeError(str(unknown("check", check, CHECKS)))
        return self[check]

    def __getitem__(self, check: str) -> float | None:
        known = CHECKS[check]
        is_margin = known.form == "decline" and known.limit is not None
        return self._given.get(check, self._regression_margin if is_margin else known.limit)

    def model_dump(self) -> dict[str, float | None]:
        return {check: self[check] for check in CHECKS}


class Rule(Section):
    """Sets the role or the limit of the findings that it matches. A key left out matches all."""

    check: Names | None = None
    model: Names | None = None
    label: Names | None = None
    by: Names | None = None
    role: Role | None = None
    limit: Limit | None = None
    up_to: Annotated[Limit, Field(allow_inf_nan=True)] | None = None
    why: Sentence | None = None

    @model_validator(mode="after")
    def _does_something(self) -> "Rule":
        if self.up_to is not None and (self.role != "screen" or math.isnan(self.up_to)):
            raise ValueError('`up_to` is a number, and needs role = "screen" in the same rule')
        if self.role is None and self.limit is None and self.why is None:
            raise ValueError("A rule needs a `role` or a `limit`")
        return self


class Waiver(Section):
    """Accepts one finding, for a reason, up to and including a day."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None
    test: str | None = None
    group: Values | None = None
    """The groups that may be served worse."""
    of_class: Values | None = Field(default=None, alias="class")
    """The classes in which they may be."""
    limit: Limit | None = None
    """The largest gap that it accepts; for a floor, the lowest value."""
    reason: Sentence
    expires: date


class GateConfig(Section):
    inconclusive: Literal["block", "warn", "estimate"] = "block"
    require: list[str] = []
    regression_margin: Annotated[Limit, Field(ge=0, le=1)] = 0.02
    previous: Names = []


class ProductConfig(Section):
    """[product]: what a reviewer needs to know, and no data can tell."""

    name: Sentence | None = None
    version: Sentence | None = None
    intended_use: Sentence | None = None
    data_source: Sentence | None = None
    reference_standard: Sentence | None = None
