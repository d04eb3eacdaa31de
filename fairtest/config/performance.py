"""The [performance] table: settings of youden_gap and the other checks on scores."""

from typing import Literal

from pydantic import Field

from fairtest.config.section import Section


class PerformanceConfig(Section):
    target_fpr: float = Field(default=0.20, gt=0, lt=1)
    worst_group_metric: Literal["auc", "youden_j", "tpr", "ppv", "f1"] = "auc"
