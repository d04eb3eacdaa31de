"""A response with no shots and with some: what the checks on the number of shots compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairtest.checks.few_shot.evidence import series
from fairtest.core.charts import Series
from fairtest.stats.responses import Effect
from fairtest.stats.slopes import Comparison


@dataclass(frozen=True)
class Step:
    line: tuple[str, str]
    """Whose response it is: two groups for their gap, or a source of examples and a group."""
    shots: int
    before: Effect
    after: Effect
    comparison: Comparison
    harm: float


def worst(steps: Sequence[Step]) -> Step:
    """Of equals, the one with most shots."""
    return max(steps, key=lambda step: (round(step.harm, 9), step.shots))


def aligned(steps: Sequence[Step]) -> list[Step]:
    """Steps that stopped apart had other queries, so a line starts where its worst step does."""
    start = worst(steps).before
    ends = (replace(s.after, value=s.after.value + (start.value - s.before.value)) for s in steps)
    return [replace(step, before=start, after=end) for step, end in zip(steps, ends, strict=True)]


def drawn(name: str, steps: Sequence[Step], groups: Sequence[str] = ()) -> Series:
    x = np.array([0.0, *(step.shots for step in steps)])
    return series(name, x, [steps[0].before, *(step.after for step in steps)], groups)
