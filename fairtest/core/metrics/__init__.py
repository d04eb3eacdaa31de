"""The metrics. Each is one entry, and has a gap, a floor and a decline among the checks."""

from fairtest.core.metrics import binary, classes, numbers, per_case  # noqa: F401
from fairtest.core.metrics.metric import METRICS, Metric, as_metric, for_each_metric

__all__ = ["METRICS", "Metric", "as_metric", "for_each_metric"]
