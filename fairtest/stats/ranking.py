"""What the order of the scores gives: a threshold for a target, the AUC and the ROC curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairtest.stats.intervals import Floats
from fairtest.stats.resampling import Indices

_ROUNDING = 1e-7


@dataclass(frozen=True)
class Target:
    """The false-positive rate not to exceed, or the true-positive rate to reach."""

    rate: float
    of_positives: bool = False

    def threshold(self, scores: Floats, positive: NDArray[np.bool_]) -> float:
        """The lowest score that keeps to an FPR, or the highest that reaches a TPR.

        Ties stay together. It is infinite if it flags no row.
        """
        return float(self.thresholds(scores, positive, [self.rate])[0])

    def thresholds(self, scores: Floats, positive: NDArray[np.bool_], rates: ArrayLike) -> Floats:
        """The same for other rates."""
        falling = -np.sort(-scores[positive == self.of_positives])
        rows = np.clip(rates, 0, 1) * len(falling)
        if self.of_positives:
            last_flagged = np.ceil(rows - _ROUNDING).astype(np.intp)
            return np.asarray(np.append(np.inf, falling)[last_flagged])
        first_unflagged = np.append(falling, -np.inf)[np.floor(rows + _ROUNDING).astype(np.intp)]
        rising = np.append(np.sort(scores[scores > first_unflagged.min()]), np.inf)
        return np.asarray(rising[np.searchsorted(rising, first_unflagged, "right")])

    def choose(self, flagged: Floats, total: Floats) -> Indices:
        """Each resample's choice among falling thresholds, given the rows that each flags."""
        aim = self.rate * total[:, None]
        if self.of_positives:
            chosen = np.count_nonzero(flagged < aim - _ROUNDING, axis=1)
        else:
            chosen = np.count_nonzero(flagged <= aim + _ROUNDING, axis=1) - 1
        return np.asarray(np.clip(chosen, 0, flagged.shape[1] - 1))


def placements(scores: Floats, positive: NDArray[np.bool_], groups: Indices) -> Indices:
    """For each row, twice the rows of the other class in its group that it is in order with.

    A tie counts once. Their mean over either class gives the AUC (DeLong et al. 1988).
    """
    order = np.argsort(scores)
    small = (groups + 1).astype(np.min_scalar_type(groups.max(initial=0) + 1))  # sorts by counting
    order = order[np.argsort(small[order], kind="stable")]
    placed = np.zeros(len(scores), np.intp)
    for rows in np.split(order, np.bincount(small).cumsum()):
        positives, negatives = rows[positive[rows]], rows[~positive[rows]]
        placed[positives] = twice_under(scores[negatives], scores[positives])
        placed[negatives] = 2 * len(positives) - twice_under(scores[positives], scores[negatives])
    return placed


def twice_under(rising: Floats, scores: Floats) -> Indices:
    """For each score, twice the number of `rising` that are under it. A tie counts once."""
    return np.searchsorted(rising, scores, "left") + np.searchsorted(rising, scores, "right")


def overall_auc(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """The chance that a positive row outscores a negative one; ties count half."""
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    twice_won = int(twice_under(negatives, positives).sum())
    pairs = len(positives) * len(negatives)
    return twice_won / (2 * pairs) if pairs else np.nan


def roc_curve(scores: Floats, positive: NDArray[np.bool_], points: int) -> tuple[Floats, Floats]:
    """(FPR, TPR) of rows that hold both classes, at corners spread evenly along the curve."""
    order = np.argsort(-scores)
    positive, tie_ends = positive[order], np.append(np.diff(scores[order]) < 0, True)
    fpr, tpr = (
        np.append(0, np.cumsum(side)[tie_ends]) / side.sum() for side in (~positive, positive)
    )
    kept = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, points)))
    return fpr[kept], tpr[kept]
