"""The search for thresholds that bring groups' error rates within their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairtest.stats.intervals import Estimates, Floats, Z, rates
from fairtest.stats.resampling import Indices
from fairtest.stats.score_tallies import Cases, ratio
from fairtest.stats.thresholds import spread_thresholds

METRICS = ("tpr", "fpr", "youden_j")
MOST_J_LOST = 0.02
"""Flagging everyone closes every gap, so no group's Youden J may fall by more than this."""
MARGIN = 0.02
"""Of the choices whose bounds are this far within the limits, the least change is the best."""
_STARTS = 4


class Requirement(NamedTuple):
    metric: str
    limit: float
    is_gap: bool = True
    """Otherwise it limits the worst group."""
    higher_is_better: bool = True


class Choice(NamedTuple):
    thresholds: Floats
    """One for each group."""
    outcome: Literal["within", "overfits", "unsure", "beyond"]
    """`overfits`: the plain intervals are within the limits, but not once the search is allowed
    for. `unsure`: only the estimates are."""


def critical_after_search(groups: int, requirements: Sequence[Requirement]) -> float:
    """For bounds on the rows that chose a threshold for each group.

    Those thresholds can fit the noise in one rate, so that no estimate shows a gap, and the bounds
    must then hold for all pairs at once. They cannot fit it in both rates and their difference.
    """
    gaps = {each.metric: each.limit for each in requirements if each.is_gap}
    if groups < 2 or (len(gaps) == len(METRICS) and len(set(gaps.values())) == 1):
        return Z
    return -float(ndtri(0.05 / (groups * (groups - 1))))


@dataclass(frozen=True, repr=False)
class Curves:
    """One attribute's groups at each of their candidate thresholds."""

    cases: Cases
    flagged: NDArray[np.bool_]
    """The decisions in use."""
    requirements: Sequence[Requirement]
    min_patients: int
    candidates: Floats
    """By group, rising."""

    @cached_property
    def measurable(self) -> NDArray[np.bool_]:
        sizes = [self.cases.sizes(self.cases.truth == kind).patients for kind in (False, True)]
        enough: NDArray[np.bool_] = np.minimum(*sizes) >= self.min_patients
        return enough

    @cached_property
    def _counts(self) -> Floats:
        """By resample, group and class: all rows, and then those that each candidate flags."""
        cases, size = self.cases, self.candidates.shape[1] + 1
        steps = np.zeros(len(cases.output), np.intp)
        for group, own in enumerate(self.candidates):
            rows = cases.groups == group
            steps[rows] = own.searchsorted(cases.output[rows], "right")
        counts = cases.totals(None, cases.truth * size + steps, 2 * size)
        return counts.reshape(len(counts), -1, 2, size)[..., ::-1].cumsum(axis=3)[..., ::-1]

    @cached_property
    def values(self) -> Mapping[str, tuple[Floats, Floats, Floats]]:
        """Each metric's value, and its standard errors below and above, by group and candidate."""

        def rate(kind: int) -> Estimates:
            shares = ratio(self._counts[:, :, kind, 1:], self._counts[:, :, kind, :1])
            sizes = self.cases.sizes(self.cases.truth == kind)
            return rates(shares[0], shares[1:], sizes.effective[:, None], sizes.carrying[:, None])

        fpr, tpr = rate(0), rate(1)
        return {
            name: (each.value, (each.value - low) / Z, (high - each.value) / Z)
            for name, each in zip(METRICS, (tpr, fpr, tpr - fpr), strict=True)
            for low, high in [each.bounds()]
        }

    @cached_property
    def _in_use(self) -> Floats:
        """The rows that are flagged now, by group and class."""
        cells = (self.cases.groups * 2 + self.cases.truth)[self.flagged & (self.cases.groups >= 0)]
        return np.bincount(cells, None, 2 * self.cases.group_count).reshape(-1, 2).astype(float)

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        fpr, tpr = ratio(self._in_use, self._counts[0, :, :, 0]).T
        keeps_j = self.values["youden_j"][0] >= (tpr - fpr - MOST_J_LOST)[:, None]
        return np.asarray(keeps_j | ~self.measurable[:, None])

    @cached_property
    def changed(self) -> Floats:
        """The share of all decisions that a group's candidate changes."""
        moved: Floats = np.abs(self._counts[0, :, :, 1:] - self._in_use[..., None]).sum(axis=1)
        return moved / len(self.flagged)

    def excess(self, choices: Indices, critical: float) -> Floats:
        """For each row of candidates, one a group: how far its worst bound is beyond its limit."""
        groups = np.flatnonzero(self.measurable)
        chosen, worst = (groups, choices[:, groups]), np.full(len(choices), -np.inf)
        for metric, limit, is_gap, higher_is_better in self.requirements if len(groups) else ():
            value, below, above = (each[chosen] for each in self.values[metric])
            if is_gap:
                error = np.hypot(above[:, :, None], below[:, None, :])
                ends = value[:, :, None] - value[:, None, :] + critical * error - limit
                ends = ends[:, ~np.eye(len(groups), dtype=bool)]
            elif not higher_is_better:
                ends = value + critical * above - limit
            else:
                ends = limit - value + critical * below
            worst = np.maximum(worst, ends.max(axis=1, initial=-np.inf))
        return np.where(self.allowed[chosen].all(axis=1), worst, np.inf)


def candidates_of(cases: Cases, in_use: Floats, *, shared: bool) -> Floats:
    """By group. A group's row is filled up by repeating its last."""
    rows = [np.ones(len(cases.groups), bool)] if shared else cases.groups == np.c_[: len(in_use)]
    found = [
        np.union1d(spread_thresholds(cases.output[own], cases.truth[own]) if own.any() else [], now)
        for own, now in zip(rows, [in_use] if shared else in_use, strict=True)
    ]
    width = max(map(len, found))
    return np.array([np.pad(each, (0, width - len(each)), "edge") for each in found])


def shared_threshold(attributes: Sequence[Curves], *, on_test_rows: bool) -> Choice:
    """The one threshold that suits every attribute best. All have the same candidates."""
    grid = attributes[0].candidates[0]

    def excess(critical: float) -> Floats:
        each = [c.excess(np.indices(c.candidates.T.shape)[0], critical) for c in attributes]
        worst: Floats = np.max(each, axis=0)
        return worst

    best = int(np.argmin(_cost(excess(Z), attributes[0].changed.sum(axis=0), on_test_rows)))
    return _choice(grid[[best]], excess(Z)[best], excess(Z)[best], excess(0)[best])


def group_thresholds(curves: Curves, *, on_test_rows: bool) -> Choice:
    """Coordinate descent, from the best of the choices that equalise the TPR or the FPR."""
    count, width = curves.candidates.shape
    groups, tuned = np.arange(count), np.flatnonzero(curves.measurable)
    critical = critical_after_search(len(tuned), curves.requirements) if on_test_rows else Z

    def cost(choices: Indices) -> Floats:
        changed = curves.changed[groups, choices].sum(axis=1)
        return _cost(curves.excess(choices, critical), changed, on_test_rows)

    unchanged = curves.changed.argmin(axis=1)
    starts = [unchanged[None]]
    for metric in ("fpr", "tpr") if len(tuned) else ():
        value = curves.values[metric][0]
        distance = np.abs(value - value[tuned[0]][:, None, None]) + ~curves.allowed
        starts.append(np.where(curves.measurable, distance.argmin(axis=2), unchanged))
    choices = np.unique(np.vstack(starts), axis=0)
    choices = choices[np.argsort(cost(choices), kind="stable")[:_STARTS]]
    for choice in choices:
        before = np.inf
        while (now := cost(choice[None])[0]) < before:
            before = now
            for group in tuned:
                options = np.where(groups == group, np.arange(width)[:, None], choice)
                choice[:] = options[cost(options).argmin()]
    best = choices[[cost(choices).argmin()]]
    searched, plain, estimated = (curves.excess(best, each)[0] for each in (critical, Z, 0))
    return _choice(curves.candidates[groups, best[0]], searched, plain, estimated)


def _cost(excess: Floats, changed: Floats, on_test_rows: bool) -> Floats:
    """Validation rows get no margin: other rows will judge, so all the room is needed."""
    return np.maximum(excess, -MARGIN if on_test_rows else -1) + 1e-4 * changed


def _choice(thresholds: Floats, searched: float, plain: float, estimated: float) -> Choice:
    if plain <= 0:
        return Choice(thresholds, "within" if searched <= 0 else "overfits")
    return Choice(thresholds, "unsure" if estimated <= 0 else "beyond")
