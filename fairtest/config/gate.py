"""The [limits] and [gate] tables, and waivers."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from fairtest.config.section import Section
from fairtest.errors import unknown

# Strict, so that `true` is not read as 1; capped, so that 10 meant as 10% does not pass everything.
Limit = Annotated[float, Field(ge=0, le=1, strict=True)]


class Limits(Section):
    """One limit a check. A check whose limit is None does not gate."""

    majority_label_sensitivity: Limit = 0.20
    group_base_rate_sensitivity: Limit = 0.10
    icl_bias_slope: Limit = 0.10
    embedding_shift: Limit = 0.10
    youden_gap: Limit = 0.10
    tpr_gap: Limit = 0.10
    fpr_gap: Limit = 0.10
    example_base_rates: Limit = 0.10
    auc_gap: Limit | None = None
    ppv_gap: Limit | None = None
    f1_gap: Limit | None = None
    selection_rate_gap: Limit | None = None
    calibration_gap: Limit | None = None
    worst_group: Limit | None = None
    icl_tradeoff: Limit | None = None
    attribute_probe: Limit | None = None


class Waiver(Section):
    """Accepts one finding, for a reason, up to and including a day."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    test: str | None = None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    expires: date


class GateConfig(Section):
    inconclusive: Literal["block", "warn", "estimate"] = "block"
    require: list[str] = []
    regression_margin: Limit = 0.02

    @field_validator("require")
    @classmethod
    def _known_checks(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in Limits.model_fields:
                raise unknown("check", name, Limits.model_fields)
        return names
