"""The metrics. Each is one entry, which registers its gap, floor and decline as checks."""

from fairtest.core.metrics import binary, classes, numbers, per_case  # noqa: F401
from fairtest.core.metrics.metric import METRICS, Metric, as_metric

__all__ = ["METRICS", "Metric", "as_metric"]
