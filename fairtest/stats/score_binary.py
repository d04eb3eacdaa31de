"""The totals of a binary label, from one pass over the resamples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, rates
from fairtest.stats.ranking import Target, placements
from fairtest.stats.resampling import Indices, Sum, effective_patients
from fairtest.stats.score_means import Mean, mean_recall
from fairtest.stats.score_tallies import Cases, Tallies, ratio

CALIBRATION_BINS = 10
# A resample picks its threshold among so many near the sample's; fewer if the groups are many.
_MOST_THRESHOLDS, _FEWEST_THRESHOLDS, _MOST_CELLS = 41, 9, 1300


@dataclass(frozen=True, repr=False, eq=False)
class BinaryTallies(Tallies):
    """One column a group. The first row is the sample itself; each other row is a resample."""

    flagged: NDArray[np.bool_]
    """The sample's decision on each row."""
    thresholds: Floats | None
    """Each resample's own, where it finds one for a target."""
    tp: Floats
    fp: Floats
    positives: Floats
    negatives: Floats
    auc: Floats

    @property
    def fn(self) -> Floats:
        return self.positives - self.tp

    @property
    def tn(self) -> Floats:
        return self.negatives - self.fp

    @property
    def correct(self) -> Floats:
        return self.tp + self.tn

    @property
    def rows(self) -> Floats:
        return self.positives + self.negatives

    @property
    def kinds(self) -> dict[str, NDArray[np.bool_]]:
        positive, flagged = self.cases.truth, self.flagged
        return super().kinds | {
            "positive": positive,
            "negative": ~positive,
            "flagged": flagged,
            "cleared": ~flagged,
            "positive or flagged": positive | flagged,
        }

    @property
    def usual_needs(self) -> tuple[str, ...]:
        return ("positive", "negative")

    def outputs(self, form: str, resample: int = 0) -> NDArray[Any]:
        if form != "decisions":
            return self.cases.output
        if self.thresholds is None:
            return self.flagged
        return self.cases.output >= float(self.thresholds[resample])

    def balanced_accuracy(self) -> Mean:
        found = self.share(self.tp, self.positives, "positive")
        return mean_recall(self, [found, self.share(self.tn, self.negatives, "negative")])

    def calibration_error(self) -> Estimates:
        """The expected calibration error with the noise taken out. `bias_above` is what was.

        The plain error sums |observed - predicted| over bins of the score, so noise alone adds to
        it, most in small groups. At worst all of the bins' noise has been added; at best, none.
        """
        cases = self.cases
        bins = np.minimum((cases.output * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
        residuals = cases.totals(cases.truth - cases.output, bins, CALIBRATION_BINS)
        by_bin = ratio(residuals, self.rows[..., None])

        residual, noise = by_bin[0], np.nan_to_num(by_bin[1:] - by_bin[0])
        plain = np.abs(residual).sum(axis=1)
        value = np.sqrt(np.maximum(residual**2 - np.mean(noise**2, axis=0), 0)).sum(axis=1)
        least = np.maximum(plain - np.abs(noise).sum(axis=2).mean(axis=0), 0)
        sign = np.where(residual > -1e-6, 1, -1)  # Rounding must not choose the sign of zero.
        estimates = rates(value, value + (sign * noise).sum(axis=2), self.effective("all"))
        return replace(estimates, bias_below=np.maximum(value - least, 0), bias_above=plain - value)


@dataclass(frozen=True, repr=False)
class BinaryBootstrap:
    groups: BinaryTallies
    overall: BinaryTallies
    """All rows as one group, at the sample's threshold. It has no AUC."""
    at_ties: tuple[BinaryTallies, ...]
    """Where tied scores leave the target's threshold in doubt: the strictest and the laxest."""


def bootstrap_binary(cases: Cases, decision: Target | NDArray[np.bool_]) -> BinaryBootstrap:
    """Tally the rows at given decisions, or at a target that each resample meets over all rows.

    `cases.truth` is boolean and `cases.output` holds the scores.
    """
    positive, scores, count = cases.truth, cases.output, cases.group_count
    if isinstance(decision, Target):
        candidates, own = _candidates(cases, decision)
        first_flagged, steps = np.searchsorted(-candidates, -scores), len(candidates) + 1
        first_flagged = first_flagged.astype(np.int8)
    else:
        own, first_flagged, steps = 0, (~decision).astype(np.int8), 2

    # Rows in no group count towards the threshold, so they get a group of their own, in front.
    cells = ((cases.groups + 1) * 2 + positive) * steps + first_flagged
    counted, placed = cases.resamples.totals(
        cases.patients,
        Sum(cells, (count + 1) * 2 * steps),
        cases.by_group(placements(scores, positive, cases.groups), positive.astype(np.intp), 2),
    )
    running = counted.reshape(-1, count + 1, 2, steps)
    for step in range(1, steps):  # Quicker than cumsum along this axis.
        running[..., step] += running[..., step - 1]
    pooled, totals = running.sum(axis=1, keepdims=True), running[:, 1:, :, -1]
    auc = _auc(placed.reshape(-1, count, 2), totals)

    def at(cells: Floats, chosen: Any, step: int, thresholds: Floats | None) -> BinaryTallies:
        fp, tp = np.moveaxis(cells[np.arange(len(cells)), :, :, chosen], 2, 0)
        negatives, positives = np.moveaxis(cells[..., -1], 2, 0).copy()
        flagged = first_flagged <= step
        return BinaryTallies(cases, flagged, thresholds, tp, fp, positives, negatives, auc)

    everyone = replace(cases, groups=np.broadcast_to(0, len(scores)), group_count=1)
    overall = replace(at(pooled, own, own, None), cases=everyone, auc=auc[:, :1] * np.nan)
    if not isinstance(decision, Target):
        return BinaryBootstrap(at(running[:, 1:], own, own, None), overall, ())

    aimed = pooled[:, 0, int(decision.of_positives)]
    chosen = decision.choose(aimed[:, :-1], aimed[:, -1])
    chosen[0] = own
    # The resamples jump between tied thresholds, and the spread of that mix holds neither.
    strict, lax = np.quantile(chosen, [0.01, 0.99], method="nearest")
    ends = [min(strict, own), max(lax, own)]
    jumps = _holds_a_large_tie(
        cases, decision, (first_flagged > ends[0]) & (first_flagged <= ends[1])
    )
    decides = [0 < np.count_nonzero(first_flagged <= end) < len(scores) for end in ends]
    ends = [end if is_real else own for end, is_real in zip(ends, decides, strict=True)]
    at_ties = tuple(at(running[:, 1:], end, end, None) for end in ends if jumps)
    return BinaryBootstrap(at(running[:, 1:], chosen, own, candidates[chosen]), overall, at_ties)


def _candidates(cases: Cases, target: Target) -> tuple[Floats, int]:
    """Falling thresholds, and the place of the sample's own.

    They reach ten standard errors of the rate to each side, and lie closest near the target.
    """
    error = _error(target.rate, cases.patients[cases.truth == target.of_positives])
    count = int(np.clip(_MOST_CELLS // cases.group_count, _FEWEST_THRESHOLDS, _MOST_THRESHOLDS))
    near = target.rate + error * np.sinh(np.linspace(-3, 3, count))
    found = target.thresholds(cases.output, cases.truth, np.append(near, target.rate))
    falling = np.unique(found)[::-1]
    return falling, int(np.count_nonzero(falling > found[-1]))


def _holds_a_large_tie(cases: Cases, target: Target, rows: NDArray[np.bool_]) -> bool:
    """Whether one of these rows' scores moves the TPR or the FPR by more than its own noise."""
    for kind in (True, False):
        of_kind = cases.truth == kind
        tied = np.unique(cases.output[rows & of_kind], return_counts=True)[1].max(initial=0)
        error = _error(target.rate if kind == target.of_positives else 0.5, cases.patients[of_kind])
        if tied > max(error * of_kind.sum(), 1):
            return True
    return False


def _error(rate: float, patients: Indices) -> float:
    return float(np.sqrt(rate * (1 - rate) / max(effective_patients(patients), 1)))


def _auc(placed: Floats, totals: Floats) -> Floats:
    """Exact for the sample. A resample reweighs the sample's placements, as DeLong's variance does.

    Both arrays end in the class.
    """
    means = ratio(placed, 2 * totals * totals[0, :, ::-1])
    auc: Floats = means[..., 1] + (means[..., 0] - means[0, :, 0])
    return auc
