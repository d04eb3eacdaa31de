"""Each group's metrics, with their errors, from the tallies of a bootstrap."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, rates
from fairtest.stats.ranking import Indices, Ranking
from fairtest.stats.resampling import effective_patients
from fairtest.stats.score_bootstrap import Groups, Tallies, sample_and_resamples

CALIBRATION_BINS = 10

Kind = Literal["all", "positive", "negative", "flagged", "positive or flagged"]


@dataclass(frozen=True)
class Sizes:
    """How much each group holds of one kind of row."""

    rows: Indices
    patients: Indices
    effective: Floats


def group_sizes(ranking: Ranking, groups: Groups, cut: int) -> dict[Kind, Sizes]:
    flagged = np.arange(len(ranking)) < cut
    kinds: dict[Kind, NDArray[np.bool_]] = {
        "all": np.ones_like(flagged),
        "positive": ranking.positive,
        "negative": ~ranking.positive,
        "flagged": flagged,
        "positive or flagged": ranking.positive | flagged,
    }
    members = [np.flatnonzero(groups.codes == group) for group in range(groups.count)]
    sizes = {}
    for kind, is_kind in kinds.items():
        patients = [ranking.patients[rows[is_kind[rows]]] for rows in members]
        sizes[kind] = Sizes(
            np.array([len(each) for each in patients]),
            np.array([np.count_nonzero(np.bincount(each)) for each in patients]),
            np.array([effective_patients(each) for each in patients]),
        )
    return sizes


def score_metrics(tallies: Tallies, sizes: dict[Kind, Sizes]) -> dict[str, Estimates]:
    """Every metric but the calibration error. A value is NaN where it is undefined."""

    def share(part: Floats, whole: Floats, *kinds: Kind) -> Estimates:
        values = _ratio(part, whole)
        patients = np.min([sizes[kind].effective for kind in kinds], axis=0)
        return rates(values[0], values[1:], patients)

    hits, positives, negatives = tallies.true_positives, tallies.positives, tallies.negatives
    flagged, pairs = hits + tallies.false_positives, positives * negatives
    tpr = share(hits, positives, "positive")
    fpr = share(tallies.false_positives, negatives, "negative")
    return {
        "tpr": tpr,
        "fpr": fpr,
        "youden_j": tpr - fpr,
        "auc": share(pairs - tallies.misordered, pairs, "positive", "negative"),
        "ppv": share(hits, flagged, "flagged"),
        "f1": share(2 * hits, flagged + positives, "positive or flagged"),
        "selection_rate": share(flagged, positives + negatives, "all"),
    }


def calibration_error(
    ranking: Ranking, groups: Groups, patients: Floats, resamples: int, seed: int
) -> tuple[Estimates, Floats]:
    """The expected calibration error with the noise taken out, and the plain one.

    The plain error sums |observed - predicted| over bins of the score, so noise alone adds to it,
    most in small groups. At worst all of the bins' noise has been added; at best, none.
    """
    rows = np.flatnonzero(groups.codes >= 0)
    scores, codes = ranking.scores[rows], groups.codes[rows]
    bins = np.minimum((scores * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
    residuals = ranking.summing(
        rows,
        codes * CALIBRATION_BINS + bins,
        groups.count * CALIBRATION_BINS,
        ranking.positive[rows] - scores,
    )
    totals = ranking.summing(rows, codes, groups.count)
    by_bin = np.concatenate(
        [
            _ratio((residuals @ counts).T, np.repeat(totals @ counts, CALIBRATION_BINS, axis=0).T)
            for counts in sample_and_resamples(ranking, resamples, seed)
        ]
    ).reshape(resamples + 1, groups.count, CALIBRATION_BINS)

    residual, noise = by_bin[0], np.nan_to_num(by_bin[1:] - by_bin[0])
    plain = np.abs(residual).sum(axis=1)
    value = np.sqrt(np.maximum(residual**2 - np.mean(noise**2, axis=0), 0)).sum(axis=1)
    least = np.maximum(plain - np.abs(noise).sum(axis=2).mean(axis=0), 0)
    sign = np.where(residual > -1e-6, 1, -1)  # Rounding must not choose the sign of zero.
    estimates = rates(value, value + (sign * noise).sum(axis=2), patients)
    below, above = np.maximum(value - least, 0), plain - value
    return replace(estimates, bias_below=below, bias_above=above), plain


def _ratio(part: Floats, whole: Floats) -> Floats:
    ratio: Floats = np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)
    return ratio
