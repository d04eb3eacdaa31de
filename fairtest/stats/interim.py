"""The interim analyses of a sample that grows towards the whole table."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

FIRST_STAGE = 400
MOST_EARLY_STAGES = 5
TAIL = 0.025
EARLY_TAIL = 0.001
"""Each early stage spends this much of one side's error, which leaves the last nearly whole."""
LARGEST_EARLY_STAGE = 0.7
"""A stage at more than this share of the rows would save too little."""


class Stage(NamedTuple):
    rows: int
    widening: float
    """The factor on each standard error by which the intervals of all stages hold together."""


def stages_for(rows: int) -> list[Stage]:
    """Samples that at least double, then all the rows."""
    ratio = max((rows / FIRST_STAGE) ** (1 / MOST_EARLY_STAGES), 2)
    sizes = FIRST_STAGE * ratio ** np.arange(MOST_EARLY_STAGES)
    early = [int(round(size, -2)) for size in sizes if size <= LARGEST_EARLY_STAGE * rows]
    interim, last = ndtri([EARLY_TAIL, TAIL - EARLY_TAIL * len(early)]) / ndtri(TAIL)
    return [*(Stage(size, float(interim)) for size in early), Stage(rows, float(last))]
