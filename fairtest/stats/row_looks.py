"""When to look at a sample that grows towards the whole table, and how warily."""

from typing import NamedTuple

import numpy as np

FIRST_LOOK = 400
MOST_EARLY_LOOKS = 5
TAIL = 0.025
EARLY_TAIL = 0.001
"""Each early look spends this much of one side's error, which leaves the last one nearly whole."""
NOT_WORTH_A_LOOK = 0.7
"""A look at more than this share of the rows would save too little."""


class Look(NamedTuple):
    rows: int
    widening: float
    """The factor on each standard error by which the intervals of all looks hold together."""


def looks_at(rows: int) -> list[Look]:
    """Samples that at least double, then all the rows."""
    from scipy.special import ndtri

    ratio = max((rows / FIRST_LOOK) ** (1 / MOST_EARLY_LOOKS), 2)
    sizes = FIRST_LOOK * ratio ** np.arange(MOST_EARLY_LOOKS)
    early = [int(round(size, -2)) for size in sizes if size <= NOT_WORTH_A_LOOK * rows]
    wary, last = ndtri([EARLY_TAIL, TAIL - EARLY_TAIL * len(early)]) / ndtri(TAIL)
    return [*(Look(size, float(wary)) for size in early), Look(rows, float(last))]
