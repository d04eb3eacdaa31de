"""The [performance] table: settings of youden_gap and the other gaps in scores."""

from pydantic import Field

from fairtest.config.section import Section


class PerformanceConfig(Section):
    target_fpr: float = Field(default=0.20, gt=0, lt=1)
