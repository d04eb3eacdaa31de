"""The rows that are in no group's value, and what they could hide."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from fairtest.checks.scores.details import Details
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.notes import Fact, MissingAnswers, UnevenLabels
from fairtest.data import Attribute, Label
from fairtest.stats.intervals import binomial_bounds, critical_value

UNEVEN_UNDER_P = 0.001
MOST_EXCESS_OF_BLANKS = 0.05
"""How much more of one group than of another may surely have no label."""


@dataclass(frozen=True, repr=False)
class LeftOut:
    doubtful: NDArray[np.bool_]
    """The rows without an output that the interval must allow for.

    All of them, if they fall on some groups or classes. If they are spread evenly, those by which
    a group and class exceeds the overall rate.
    """
    details: Details
    is_uneven: bool = False


def left_out(
    predictions: Predictions, attribute: Attribute, classes: NDArray[np.integer] | None = None
) -> LeftOut:
    """`classes` has each row's true class, if the label has classes."""
    notes = _notes(predictions, attribute) + _blank_labels(predictions.label, attribute)
    doubtful = np.zeros(len(attribute.codes), bool)
    if predictions.answered.all():
        return LeftOut(doubtful, notes)
    rows = np.flatnonzero(predictions.asked & predictions.labelled & (attribute.codes >= 0))
    missing, groups = ~predictions.answered[rows], attribute.codes[rows]
    if not missing.any() or missing.all():
        return LeftOut(doubtful, notes)

    cells = groups if classes is None else groups * (classes.max() + 1) + classes[rows]
    cells = np.unique(cells, return_inverse=True)[1]
    asked, lost, rate = np.bincount(cells), np.bincount(cells, missing), missing.mean()
    unevenness = ((lost - rate * asked) ** 2 / (asked * rate * (1 - rate))).sum()
    is_uneven = len(asked) > 1 and bool(chdtrc(len(asked) - 1, unevenness) < UNEVEN_UNDER_P)
    excess = lost if is_uneven else np.ceil(np.maximum(lost - rate * asked, 0))
    for cell in np.flatnonzero(excess):
        doubtful[rows[missing & (cells == cell)][: int(excess[cell])]] = True

    if not predictions.label:
        return LeftOut(doubtful, notes, is_uneven)
    hit = np.unique(groups[(lost > rate * asked)[cells]]) if is_uneven else ()
    remark = MissingAnswers(
        predictions.model,
        predictions.label.name,
        int(missing.sum()),
        rate,
        by=attribute.name if len(attribute.groups) > 1 else None,
        most_in=[attribute.groups[group] for group in hit],
    )
    return LeftOut(doubtful, notes + Details(remarks=[remark]), is_uneven)


def _blank_labels(label: Label | None, attribute: Attribute) -> Details:
    """A value that the config excludes by name sets the question. A blank is a missing answer."""
    if not label or label.blanks is None:
        return Details()
    size = len(attribute.groups)
    rows, blank = (np.bincount(attribute.codes + 1, w, size + 1)[1:] for w in (None, label.blanks))
    share = blank / np.maximum(rows, 1)
    low, high = binomial_bounds(share, share, rows.astype(float), critical_value(size))
    if low.max() - high.min() <= MOST_EXCESS_OF_BLANKS:
        return Details()
    extremes = {attribute.groups[group]: share[group] for group in (low.argmax(), high.argmin())}
    return Details(caveats=[UnevenLabels(label.name, extremes)])


def _notes(predictions: Predictions, attribute: Attribute) -> Details:
    labelled, answered, label = predictions.labelled, predictions.answered, predictions.label
    no_group = "Rows left out because the config excludes their group"
    if predictions.decisions and predictions.decisions.target:
        no_group = "Rows whose group the config excludes, and that only count towards the threshold"
    reasons = {
        "Rows left out because the config excludes their label": ~labelled,
        "Rows left out because the model did not answer": (
            labelled & predictions.asked & ~answered & bool(label)
        ),
        no_group: labelled & answered & (attribute.codes < 0),
    }
    return Details(notes=[Fact(why, rows.sum()) for why, rows in reasons.items() if rows.any()])
