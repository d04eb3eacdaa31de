"""Rows sorted once by score, and the threshold as a cut in that order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Indices = NDArray[np.intp]
Counts = NDArray[np.float32]


@dataclass(frozen=True, repr=False)
class Ranking:
    """Rows from the highest score to the lowest, in an order that follows their content."""

    rows: Indices
    """Where each row was before it was sorted."""
    scores: NDArray[np.float64]
    positive: NDArray[np.bool_]
    patients: Indices
    """Numbered in the order of their highest scores."""
    anonymous: bool
    """True where each row is a patient without an id, so that rows that tie have no order."""

    @classmethod
    def of(
        cls, scores: NDArray[np.float64], positive: NDArray[np.bool_], patients: Indices | None
    ) -> "Ranking":
        ids = np.arange(len(scores)) if patients is None else patients
        rows = np.lexsort((ids, positive, -scores))
        _, first_row, patient = np.unique(ids[rows], return_index=True, return_inverse=True)
        renumbered = np.argsort(np.argsort(first_row))[patient]
        return cls(rows, scores[rows], positive[rows], renumbered, patients is None)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def patient_count(self) -> int:
        return int(self.patients.max(initial=-1)) + 1

    @cached_property
    def rank(self) -> Indices:
        """How many rows score higher than each. Rows that tie share a rank."""
        return np.searchsorted(-self.scores, -self.scores)

    @property
    def distinct_scores(self) -> int:
        return int(np.count_nonzero(self.rank == np.arange(len(self))))

    def sort_groups(self, codes: Indices) -> Indices:
        """Each sorted row's group, given the groups in the original order; -1 is no group."""
        codes = codes[self.rows]
        if not self.anonymous or self.distinct_scores == len(self):
            return codes
        # Order the rows that tie by what their groups hold, which neither names nor row order move.
        tie = 2 * self.rank + self.positive
        present, group = np.unique(codes, return_inverse=True)
        contents = [tie[group == index].tobytes() for index in range(len(present))]
        place = np.argsort(sorted(range(len(present)), key=contents.__getitem__))
        return codes[np.lexsort((place[group], tie))]

    def cut_at(self, threshold: float) -> int:
        """How many rows score `threshold` or more."""
        return int(np.count_nonzero(self.scores >= threshold))

    def summing(
        self,
        rows: Indices,
        bins: Indices,
        size: int,
        values: NDArray[np.floating] | None = None,
    ) -> csr_array:
        """The matrix that turns patient counts into the total of these rows' values in each bin."""
        weights = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)
        where = (bins.astype(np.int32), self.patients[rows].astype(np.int32))
        return csr_array((weights, where), shape=(size, self.patient_count))


class TargetCut:
    """Finds in each resample the lowest threshold whose false-positive rate meets a target."""

    def __init__(self, ranking: Ranking, target_fpr: float) -> None:
        negatives = np.flatnonzero(~ranking.positive)
        self._target = target_fpr
        self._patients = ranking.patients[negatives]
        # The cut falls before the first negative that does not fit, and all that tie with it.
        self._cut_before = np.append(ranking.rank[negatives], len(ranking))
        self._expected = int(target_fpr * len(negatives))
        side = (np.arange(len(negatives)) >= self._expected).astype(np.intp)
        self._sides = ranking.summing(negatives, side, 2)
        self._reach = 16

    def __call__(self, counts: Counts) -> Indices:
        above, below = (self._sides @ counts).astype(np.float64)
        allowed = np.floor(self._target * (above + below) + 1e-7)
        # Only the negatives near the expected cut need a running total.
        while True:
            start = max(self._expected - self._reach, 0)
            stop = min(self._expected + self._reach, len(self._patients))
            near = counts[self._patients[start:stop]]
            room = allowed - above + near[: self._expected - start].sum(axis=0)
            fitting = np.count_nonzero(near.cumsum(axis=0) <= room.astype(np.float32), axis=0)
            reaches_up = start == 0 or fitting.min() > 0
            reaches_down = stop == len(self._patients) or fitting.max() < len(near)
            if reaches_up and reaches_down:
                cuts: Indices = self._cut_before[start + fitting]
                return cuts
            self._reach += self._reach // 2


def overall_auc(ranking: Ranking) -> float:
    """The chance that a positive row outscores a negative one; ties count half."""
    positives, negatives = ranking.rank[ranking.positive], ranking.rank[~ranking.positive]
    twice_won = sum(
        int(np.searchsorted(positives, negatives, side).sum()) for side in ("left", "right")
    )
    pairs = len(positives) * len(negatives)
    return twice_won / (2 * pairs) if pairs else np.nan


def roc_curve(
    ranking: Ranking, rows: NDArray[np.bool_], points: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(FPR, TPR) of rows that hold both classes, at corners spread evenly along the curve."""
    positive = ranking.positive[rows]
    tie_ends = np.append(np.diff(ranking.rank[rows]) > 0, True)
    fpr, tpr = (
        np.append(0, np.cumsum(side)[tie_ends]) / side.sum() for side in (~positive, positive)
    )
    kept = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, points)))
    return fpr[kept], tpr[kept]
