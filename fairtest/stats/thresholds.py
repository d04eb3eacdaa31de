"""Each group's errors at other thresholds."""

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Floats
from fairtest.stats.resampling import Indices
from fairtest.stats.score_tallies import Cases

Steps = NDArray[np.integer]

QUANTILES_A_CLASS = 30
FEWEST_IN_A_STEP = 3


def spread_thresholds(scores: Floats, positive: NDArray[np.bool_]) -> Floats:
    """Rising thresholds across both classes, as round as they can be and still differ."""
    shares = np.arange(1, QUANTILES_A_CLASS) / QUANTILES_A_CLASS
    classes = [np.sort(scores[side]) for side in (positive, ~positive) if side.any()]
    exact = np.unique([each[(shares * len(each)).astype(np.intp)] for each in classes])
    for digits in range(2, 18):
        rounded = np.unique([float(f"{score:.{digits}g}") for score in exact])
        if len(rounded) >= 0.8 * len(exact):
            break
    return rounded


def flagged_counts(cases: Cases, steps: Steps, size: int) -> Floats:
    """By class and group: how many rows there are, then how many each threshold flags.

    `steps` says how many of the `size` rising thresholds flag each row.
    """
    cells = _cells(cases) * (size + 1) + steps
    counts = np.bincount(cells[cases.groups >= 0], None, 2 * cases.group_count * (size + 1))
    return counts.reshape(2, -1, size + 1)[..., ::-1].cumsum(axis=2, dtype=np.float64)[..., ::-1]


def discreet_points(cases: Cases, steps: Steps, size: int, start: int) -> NDArray[np.bool_]:
    """By group, the thresholds whose rates may be shown, going outwards from `start`.

    Between any two, and beyond the last, lie several patients of each class. So knowing a
    patient's score and group does not tell their class.
    """
    members = _cells(cases) * cases.resamples.patients + cases.patients
    members, step = np.divmod(np.sort((members * (size + 1) + steps)[cases.groups >= 0]), size + 1)
    # A patient counts in one step only, so that steps can be added up.
    first = np.diff(members, prepend=-1) > 0
    cells = members[first] // cases.resamples.patients * (size + 1) + step[first]
    counts = np.bincount(cells, None, 2 * cases.group_count * (size + 1))
    under = counts.reshape(2, -1, size + 1).cumsum(axis=2)

    shown = np.zeros((cases.group_count, size), bool)
    everyone = under[..., -1]
    for way, end in ((range(start + 1, size), everyone), (range(start - 1, -1, -1), 0)):
        last = under[..., start]
        for point in way:
            here = under[..., point]
            fewest = np.minimum(abs(here - last), abs(end - here)).min(axis=0)
            shown[:, point] = fewest >= FEWEST_IN_A_STEP
            last = np.where(shown[:, point], here, last)
    sides = np.minimum(under[..., start], everyone - under[..., start])
    shown[:, start] = sides.min(axis=0) >= FEWEST_IN_A_STEP
    return shown


def _cells(cases: Cases) -> Indices:
    cells: Indices = cases.truth * cases.group_count + cases.groups
    return cells
