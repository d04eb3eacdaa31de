"""The [performance] table: settings of youden_gap and the other checks on scores."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fairtest.config.dataset import Names
from fairtest.config.section import Section

WorstGroupMetric = Literal["auc", "youden_j", "tpr", "ppv", "f1"]


class PerformanceConfig(Section):
    target_fpr: float = Field(default=0.20, gt=0, lt=1)
    """Without a deployed threshold, it is the lowest that keeps to this false-positive rate."""
    target_tpr: float | None = Field(default=None, gt=0, lt=1)
    """In place of `target_fpr`: the threshold is the highest that reaches this sensitivity."""
    threshold_on: Literal["test", "validation"] = "test"
    """The rows on which the threshold for a target is found."""
    worst_group_metric: WorstGroupMetric = "auc"
    """The metric of the check `worst_group`."""
    adjust_for: Names = []
    """Columns for which each gap is also shown adjusted."""
    slice_over: Names | None = None
    """The columns that `worst_slice` searches, in place of the dataset's `groups`."""

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.target_tpr is not None and "target_fpr" in self.model_fields_set:
            raise ValueError("One threshold cannot meet two targets. Set target_fpr or target_tpr")
        return self
