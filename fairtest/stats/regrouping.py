"""A binary label's totals in other groups, which may overlap, from one more pass."""

from collections.abc import Sequence

import numpy as np

from fairtest.stats.resampling import Indices, Sum
from fairtest.stats.score_binary import BinaryTallies
from fairtest.stats.score_tallies import Cases


def regrouped(tallies: BinaryTallies, partitions: Sequence[Indices], count: int) -> BinaryTallies:
    """Each partition puts a row in one of `count` groups in all, or in -1. There is no AUC.

    Where a resample found its own threshold, a group gains or loses the rows that the sample has
    between the two thresholds. That is right to first order, and needs no bin for each threshold.
    """
    whole, members = tallies.cases, [np.flatnonzero(codes >= 0) for codes in partitions]
    rows = np.concatenate(members)
    groups = np.concatenate([codes[own] for codes, own in zip(partitions, members, strict=True)])
    truth, scores, flagged = whole.truth[rows], whole.output[rows], tallies.flagged[rows]
    cases = Cases(truth, scores, whole.patients[rows], groups, count, whole.resamples)

    # Only the cells that hold rows are totalled: a caller may have left out one class.
    classes = groups * 2 + truth
    cells = classes * 2 + flagged
    is_used = np.bincount(cells, minlength=count * 4) > 0
    used = Sum(is_used.cumsum()[cells] - 1, int(is_used.sum()))
    totals = np.zeros((count * 4, whole.resamples.count + 1))
    totals[is_used] = whole.resamples.totals(cases.patients, used)[0].T
    hits = totals[1::2]
    totals = totals[::2] + hits
    if tallies.thresholds is not None:
        levels, level = np.unique(tallies.thresholds, return_inverse=True)
        bins = classes * (len(levels) + 1) + np.searchsorted(levels, scores, "right")
        counted = np.bincount(bins, minlength=count * 2 * (len(levels) + 1))
        under = counted.reshape(count * 2, -1).cumsum(axis=1)
        hits = np.clip(hits + (under[:, level[:1]] - under)[:, level], 0, totals)
    tp, fp, positives, negatives = hits[1::2].T, hits[::2].T, totals[1::2].T, totals[::2].T
    no_auc = np.broadcast_to(np.nan, tp.shape)
    return BinaryTallies(cases, flagged, tallies.thresholds, tp, fp, positives, negatives, no_auc)
