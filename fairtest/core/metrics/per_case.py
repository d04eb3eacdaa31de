"""The means of values that were computed for each case. They need no label."""

import math

from fairtest.core.metrics.metric import METRICS, BuiltIn, Metric
from fairtest.core.metrics.topics import PER_CASE

OVERLAPS = {"dice": "Dice", "iou": "IoU"}
"""Shares of which more is better. So are `dice_heart` and the like."""


def is_overlap(name: str) -> bool:
    return name.partition("_")[0].lower() in OVERLAPS


def per_case_metric(name: str, higher_is_better: bool) -> Metric:
    """The metric of a name in `per_case`. Making it registers its checks."""
    if name in OVERLAPS and name in METRICS:
        return METRICS[name]
    start, _, rest = name.partition("_")
    within = (0, 1) if is_overlap(name) else (-math.inf, math.inf)
    return Metric(
        name,
        BuiltIn.of_mean(
            lambda t: t.mean(within),
            per_case=True,
            from_config=name not in OVERLAPS,
            topic=PER_CASE,
            is_bounded_mean=is_overlap(name),
            has_unit=not is_overlap(name),
        ),
        title=f"{OVERLAPS[start.lower()]} {rest}".strip() if is_overlap(name) else name,
        higher_is_better=higher_is_better,
        range=within,
        needs=["all"],
        label_kinds=(),
    )


for _name in OVERLAPS:
    per_case_metric(_name, higher_is_better=True)
