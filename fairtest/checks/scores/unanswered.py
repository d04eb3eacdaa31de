"""What the answers that a model withheld could hide."""

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.performance import Sitting
from fairtest.core.phrases import counted, listed, quoted
from fairtest.stats.resampling import Indices

UNEVEN_UNDER_P = 0.001


def doubtful_rows(sitting: Sitting, classes: Indices) -> tuple[NDArray[np.bool_], list[str]]:
    """The unanswered rows that the interval must allow for, and a remark on them.

    All of them, if they fall on some groups or classes. If they are spread evenly, those by which
    a group and class exceeds the overall rate. `classes` is -1 where the label is excluded.
    """
    reading, attribute = sitting.reading, sitting.attribute
    rows = np.flatnonzero(reading.asked & (classes >= 0) & (attribute.codes >= 0))
    missing = ~reading.answered[rows]
    doubtful = np.zeros(len(classes), bool)
    if not missing.any() or missing.all():
        return doubtful, []
    from scipy.special import chdtrc

    cells = attribute.codes[rows] * (classes.max() + 1) + classes[rows]
    cells = np.unique(cells, return_inverse=True)[1]
    asked, lost, rate = np.bincount(cells), np.bincount(cells, missing), missing.mean()
    unevenness = ((lost - rate * asked) ** 2 / (asked * rate * (1 - rate))).sum()
    is_uneven = chdtrc(len(asked) - 1, unevenness) < UNEVEN_UNDER_P
    excess = lost if is_uneven else np.ceil(np.maximum(lost - rate * asked, 0))
    for cell in np.flatnonzero(excess):
        doubtful[rows[missing & (cells == cell)][: int(excess[cell])]] = True

    start = f"{sitting.context.model.name} gave no answer on {counted(missing.sum(), 'row')}"
    start += f" ({rate:.1%}) for {sitting.context.label}"
    if len(attribute.groups) == 1:  # the whole, which a search then cuts into slices
        return doubtful, [f"{start}. Where they fall unevenly, the intervals allow for them."]
    if not is_uneven:
        return doubtful, [
            f"{start}. They are spread evenly over the groups of {attribute.name} and the classes, "
            "and are taken to be like the other rows."
        ]
    hit = np.unique(attribute.codes[rows][(lost > rate * asked)[cells]])
    return doubtful, [
        f"{start}, unevenly: most in {attribute.name} "
        f"{listed([quoted(attribute.groups[group]) for group in hit], 3)}. "
        "The intervals are widened to whatever those answers could have been."
    ]
