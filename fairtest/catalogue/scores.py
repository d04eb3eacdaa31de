"""The checks on scores: three for each metric, and the released floor on a metric of choice."""

from fairtest.metrics.topics import PERFORMANCE
from fairtest.registry import Check

Check(
    "worst_group",
    range=(0, 1),
    title="Worst group",
    asks="Does even the group that is served worst reach the required level?",
    fault="{model} detects {label} too poorly in at least one {by} group.",
    topic=PERFORMANCE,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
