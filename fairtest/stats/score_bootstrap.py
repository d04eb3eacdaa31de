"""One patient bootstrap of scores, tallied for the groups of every attribute at once.

No resample is sorted or even built. It is a count per patient, and each tally is a sparse matrix,
made once, times those counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from fairtest.stats.intervals import Floats
from fairtest.stats.ranking import Counts, Indices, Ranking, TargetCut
from fairtest.stats.resampling import patient_counts


@dataclass(frozen=True, repr=False)
class Groups:
    """Each sorted row's group, from 0 to `count` - 1, or -1 for a row in none."""

    codes: Indices
    count: int


@dataclass(frozen=True, repr=False)
class Tallies:
    """One column a group. The first row is the sample itself; each other row is a resample."""

    true_positives: Floats
    false_positives: Floats
    positives: Floats
    negatives: Floats
    misordered: Floats
    """Pairs in which the negative row outscores the positive one; a tie counts half."""


def sample_and_resamples(ranking: Ranking, resamples: int, seed: int) -> "chain[Counts]":
    """Blocks of patient counts, of which the first is the sample itself."""
    patients = ranking.patient_count
    return chain([np.ones((patients, 1), np.float32)], patient_counts(patients, resamples, seed))


def bootstrap_scores(
    ranking: Ranking,
    attributes: Sequence[Groups],
    *,
    threshold: float | None,
    target_fpr: float,
    resamples: int,
    seed: int,
) -> tuple[int, list[Tallies]]:
    """How many rows are flagged, and each attribute's tallies.

    Without a `threshold`, each resample finds its own at `target_fpr`, over all rows.
    """
    find_cuts: Callable[[Counts], Indices]
    if threshold is None:
        find_cuts = TargetCut(ranking, target_fpr)
    else:
        fixed = ranking.cut_at(threshold)
        find_cuts = lambda counts: np.full(counts.shape[1], fixed)  # noqa: E731
    cut = int(find_cuts(np.ones((ranking.patient_count, 1), np.float32))[0])

    counters = [(_Confusion(ranking, each, cut), _Misordered(ranking, each)) for each in attributes]
    blocks: list[list[NDArray[np.floating]]] = [[] for _ in attributes]
    for counts in sample_and_resamples(ranking, resamples, seed):
        start, moved = _moved_across(ranking, counts, cut, find_cuts(counts))
        for found, (confusion, misordered) in zip(blocks, counters, strict=True):
            found.append(np.stack([*confusion(counts, start, moved), misordered(counts)]))
        del counts  # Or two blocks would be in memory while the next is drawn.
    return cut, [Tallies(*np.concatenate(found, axis=2).transpose(0, 2, 1)) for found in blocks]


def _moved_across(ranking: Ranking, counts: Counts, cut: int, cuts: Indices) -> tuple[int, Counts]:
    """The rows from `start` on that resamples flag (positive counts) or no longer flag."""
    start, stop = min(cut, int(cuts.min())), max(cut, int(cuts.max()))
    rows = np.arange(start, stop)[:, None]
    change = (rows < cuts).view(np.int8) - (rows < cut).view(np.int8)
    return start, counts[ranking.patients[start:stop]] * change


class _Confusion:
    """Flagged and total rows by class and group: at the sample's cut, then mended for the rest."""

    def __init__(self, ranking: Ranking, groups: Groups, cut: int) -> None:
        rows = np.flatnonzero(groups.codes >= 0)
        self._size = 2 * groups.count
        # Rows in no group get a spare cell, so that any run of rows can be summed.
        self._cells = np.full(len(ranking), self._size, np.int32)
        self._cells[rows] = ranking.positive[rows] * groups.count + groups.codes[rows]
        bins = (rows < cut) * self._size + self._cells[rows]
        self._at_cut = ranking.summing(rows, bins, 2 * self._size).tocsc()

    def __call__(self, counts: Counts, start: int, moved: Counts) -> list[Floats]:
        unflagged, flagged = np.split((self._at_cut @ counts).astype(np.float64), 2)
        rows = len(moved)
        cells = csc_array(
            (np.ones(rows, np.float32), self._cells[start : start + rows], np.arange(rows + 1)),
            shape=(self._size + 1, rows),
        )
        negatives, positives = np.split(unflagged + flagged, 2)
        false_positives, true_positives = np.split(flagged + (cells @ moved)[:-1], 2)
        return [true_positives, false_positives, positives, negatives]


class _Misordered:
    """The Mann-Whitney count in each group. Positives with no negative between them share a bin."""

    def __init__(self, ranking: Ranking, groups: Groups) -> None:
        self._matrices = []
        for group in range(groups.count):
            members = groups.codes == group
            positives = np.flatnonzero(members & ranking.positive)
            negatives = np.flatnonzero(members & ~ranking.positive)
            positive_rank, negative_rank = ranking.rank[positives], ranking.rank[negatives]
            place = sum(_both_ends(negative_rank, positive_rank))
            _, first, run = np.unique(place, return_index=True, return_inverse=True)
            # Half a negative counts from the first run that it ties with, half from the next.
            tied, beaten = _both_ends(positive_rank[first], negative_rank)
            rows = np.concatenate([negatives, negatives])
            bins = np.concatenate([tied, beaten])
            halves = ranking.summing(rows, bins, len(first) + 1)[:-1]
            self._matrices.append((halves, ranking.summing(positives, run, len(first))))

    def __call__(self, counts: Counts) -> Floats:
        misordered = np.empty((len(self._matrices), counts.shape[1]))
        for group, (halves, positives) in enumerate(self._matrices):
            halves_above = (halves @ counts).cumsum(axis=0)
            # The sample's own figure must be exact; a resample's can take float32's rounding.
            exact = np.float64 if counts.shape[1] == 1 else None
            misordered[group] = np.einsum("ij,ij->j", halves_above, positives @ counts, dtype=exact)
        return misordered / 2


def _both_ends(ranks: Indices, sought: Indices) -> tuple[Indices, Indices]:
    return np.searchsorted(ranks, sought, "left"), np.searchsorted(ranks, sought, "right")
