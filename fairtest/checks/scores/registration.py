"""The checks on scores: three for each metric, a floor on a metric of choice, and slices."""

from fairtest.core.check import Check
from fairtest.core.metrics.topics import PERFORMANCE, SLICES

Check(
    "worst_group",
    range=(0, 1),
    title="Worst group",
    asks="Does even the group that is served worst reach the required level?",
    fault="{model} detects {label} too poorly in at least one {by} group.",
    topic=PERFORMANCE,
    label_kinds=("binary", "classes", "grades"),
    builtin=True,
)
Check(
    "worst_slice",
    range=(0, 1),
    title="Worst slice",
    asks="Is any slice of the patients, named by one or two conditions, served worse than all?",
    fault="{model} serves one slice of the patients worse than the whole.",
    topic=SLICES,
    per=("model", "label"),
    label_kinds=("binary",),
    builtin=True,
)
