"""Intervals for what a model answers when the same queries are asked under several conditions.

Each condition is asked with several seeds, and each of those prompts is drawn independently. The
noise therefore has two crossed sources: which patients were queried, and which prompts were drawn.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairtest.stats.intervals import Z

Floats = NDArray[np.float64]

# The rule of three: about this many patients may react to the prompt although none was seen to.
# Added in quadrature, 3.3 follows the exact 95% Poisson bound for small counts as well as for none.
UNSEEN_PATIENTS = 3.3
FILL_ROUNDS = 30
UNEVEN_RATIO = 2.0
UNEVEN_Z = 3.5  # high, since dozens of parts are tried


@dataclass(frozen=True, repr=False)
class GroupResponses:
    """One group's responses by condition, seed and query, with no gaps."""

    name: str
    values: Floats
    patients: NDArray[np.intp]
    kept: NDArray[np.bool_]
    """Which of the group's queries are here: those that were answered at least once."""
    missing: Floats
    """By condition, the share of the values that were filled in."""
    could_rise: Floats
    could_fall: Floats
    """By condition, how far the mean would move if all missing answers were yes, or all no."""
    blocks: NDArray[np.intp] | None = None
    """Each query's block, where each block has prompts of its own."""
    reach: float = 1.0
    """How far one changed answer moves a value."""

    @property
    def answered(self) -> float:
        """The share of the values that are real, in the condition with the fewest."""
        return 1 - float(self.missing.max())

    def trusting_the_fill(self) -> "GroupResponses":
        """For answers that are missing by chance, and so hide nothing."""
        none = np.zeros_like(self.missing)
        return replace(self, could_rise=none, could_fall=none)


@dataclass(frozen=True)
class QueryNoise:
    """What one group's query patients add to the uncertainty of an effect."""

    group: str
    patients: int
    variance: float
    unseen: float

    def grown(self, factor: float) -> "QueryNoise":
        """With so many times the patients."""
        return replace(self, variance=self.variance / factor, unseen=self.unseen / factor)


@dataclass(frozen=True)
class Effect:
    """An estimate and its two sources of noise, each with its degrees of freedom."""

    value: float
    queries: tuple[QueryNoise, ...]
    query_df: float
    seed_variance: float
    seed_df: float
    seeds: int
    withheld: float = 0.0
    """How far the value would move if the missing answers had gone the worst way."""
    slack: float = 0.0
    """Added to the margin. For a study to come, negative to hope for the best."""
    weight: float = 1.0
    """Its part of the error that several comparisons share, relative to theirs."""

    def __neg__(self) -> Self:
        return replace(self, value=-self.value)

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.sqrt(sum(part.variance for part in self.queries) + self.seed_variance))

    def margin(self, confidence: float = 0.95) -> float:
        """Half the width of the interval. Each source has its own t quantile (Banerjee 1961)."""
        query_t, seed_t = stdtrit([self.query_df, self.seed_df], (1 + confidence) / 2)
        queries = query_t**2 * sum(part.variance for part in self.queries)
        unseen = max(part.unseen for part in self.queries)
        noise = float(np.sqrt(queries + seed_t**2 * self.seed_variance + unseen**2))
        return noise + self.withheld + self.slack

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        margin = self.margin(confidence)
        return self.value - margin, self.value + margin


def fill_unanswered(
    name: str, answers: Floats, patients: NDArray[np.intp], blocks: NDArray[np.intp] | None = None
) -> GroupResponses | None:
    """A sample from answers that are NaN where there was none; None if too little is left.

    A mean over the answered queries alone would move whenever a condition loses other queries
    than the next. So a gap is filled from that query's other answers plus the condition's effect.
    A query that was never answered is left out of every condition alike.
    """
    kept = np.asarray(np.isfinite(answers).any(axis=(0, 1)))
    values, patients = answers[:, :, kept], patients[kept]
    missing = np.isnan(values)
    if len(np.unique(patients)) < 2 or missing.all(axis=(1, 2)).any():
        return None
    if missing.any():
        filled = np.where(missing, np.nanmean(values, axis=(0, 1)), values)
        for _ in range(FILL_ROUNDS):
            by_condition = filled.mean(axis=(1, 2), keepdims=True) - filled.mean()
            filled = np.where(missing, filled.mean(axis=(0, 1)) + by_condition, values)
        values = filled
    means = values.mean(axis=(1, 2))
    all_no, all_yes = (np.nan_to_num(answers, nan=each).mean(axis=(1, 2)) for each in (0, 1))
    return GroupResponses(
        name,
        values,
        patients,
        kept,
        missing=missing.mean(axis=(1, 2)),
        could_rise=all_yes - means,
        could_fall=means - all_no,
        blocks=None if blocks is None else blocks[kept],
    )


def falls_unevenly(missing: NDArray[np.bool_], partitions: Sequence[NDArray[np.intp]]) -> bool:
    """Whether a condition or a part of the queries lacks twice as many answers as the rest, or
    more than chance explains. `missing` is by condition, seed and query."""
    if not missing.any():
        return False
    shares = missing.mean(axis=1)
    by_query, by_condition = shares.mean(axis=0), shares.mean(axis=1)
    parts = [codes == code for codes in partitions for code in np.unique(codes)]
    parts = [part for part in parts if not part.all()]
    lopsided = [(by_query, part) for part in parts]
    if len(by_condition) > 1:
        lopsided += [(by_condition, part) for part in np.eye(len(by_condition), dtype=bool)]
    if any(each[part].mean() > UNEVEN_RATIO * each[~part].mean() for each, part in lopsided):
        return True
    # The query is the unit, since one that is refused once tends to be refused again.
    excess = np.vstack([by_query - by_query.mean(), shares - by_query])
    everyone = np.ones(len(by_query), dtype=bool)
    cells = np.array([everyone, *parts, *(a & b for a, b in combinations(parts, 2))])
    chance = np.outer(excess.std(axis=1), np.sqrt(cells.sum(axis=1)))
    chance[0] *= np.sqrt(1 - cells.mean(axis=1))
    return bool((excess @ cells.T > UNEVEN_Z * chance + 1e-9).any())


def f1_scores(sample: GroupResponses, truth: NDArray[np.intp]) -> GroupResponses | None:
    """A sample whose mean under each prompt is F1; None without a positive query.

    Each value is F1 plus that query's influence on it, so F1 gets its interval as a mean does.
    """
    positive = truth[sample.kept]
    if not positive.any():
        return None
    hits, calls = 2 * sample.values * positive, sample.values + positive
    mean_calls = calls.mean(axis=2, keepdims=True)
    f1 = hits.mean(axis=2, keepdims=True) / mean_calls
    reach = float(((2 - f1) / mean_calls).mean())
    # A missing yes can move F1 either way, as the query is positive or negative.
    hidden = reach * (sample.could_rise + sample.could_fall)
    values = f1 + (hits - f1 * calls) / mean_calls
    return replace(sample, values=values, reach=reach, could_rise=hidden, could_fall=hidden)


class Curve(ABC):
    """A weighted sum of groups' mean responses, under each condition.

    With one sample it is that group's response, and with the signs 1 and -1 the gap between two.
    """

    def __init__(self, samples: Sequence[GroupResponses], signs: Sequence[float]) -> None:
        self._samples, self._signs = samples, signs
        self._shares = [
            np.unique(sample.patients, return_counts=True)[1] / len(sample.patients)
            for sample in samples
        ]
        squares = [np.square(sign * s) for sign, s in zip(signs, self._shares, strict=True)]
        self._query_df = max(_effective_count(np.concatenate(squares)) - len(squares), 1)

    def points(self) -> list[Effect]:
        """The response under each condition."""
        return [self.combine(weights) for weights in np.eye(len(self._samples[0].values))]

    @abstractmethod
    def combine(self, weights: Floats) -> Effect:
        """A weighted sum over the conditions, such as a slope."""

    def _query_noise(self, weights: Floats, variances: Floats) -> tuple[QueryNoise, ...]:
        return tuple(
            QueryNoise(sample.name, len(s), float(variance), float(UNSEEN_PATIENTS * one * (s @ s)))
            for sample, s, variance, one in zip(
                self._samples, self._shares, variances, self._swings(weights), strict=True
            )
        )

    def _swings(self, weights: Floats) -> Floats:
        """For each group, how far the effect would move if all its patients reacted."""
        swing = max(weights.clip(min=0).sum(), -weights.clip(max=0).sum())
        return np.asarray(swing * np.abs(self._signs) * [each.reach for each in self._samples])

    def _withheld(self, weights: Floats) -> float:
        signed = np.outer(self._signs, weights)
        if_yes = signed * [each.could_rise for each in self._samples]
        if_no = -signed * [each.could_fall for each in self._samples]
        up, down = np.maximum(if_yes, if_no).sum(axis=1), -np.minimum(if_yes, if_no).sum(axis=1)
        most = up if up.sum() > down.sum() else down
        # The share that is missing is itself from a sample of patients.
        spread = (most * (self._swings(weights) - most)).clip(min=0)
        return float(most.sum() + Z * np.sqrt(spread @ [each @ each for each in self._shares]))


class CrossedCurve(Curve):
    """Every prompt is asked the same queries.

    The conditions in `alike` pool their seeds' variance, which few seeds measure poorly. One that
    is noisier than the pool keeps its own.
    """

    def __init__(
        self,
        samples: Sequence[GroupResponses],
        signs: Sequence[float] = (1,),
        alike: slice = slice(0),
    ) -> None:
        super().__init__(samples, signs)
        conditions, self._seeds, _ = samples[0].values.shape
        everyone = np.unique(np.concatenate([sample.patients for sample in samples]))
        self._means = np.zeros((conditions, self._seeds))
        # A patient may be in several groups, so the residuals of all groups share one axis.
        residuals = np.zeros((conditions, self._seeds, len(everyone)))
        self._group_residuals = []
        for sample, sign in zip(samples, signs, strict=True):
            means = sample.values.mean(axis=2)
            patients, own = _patient_residuals(sample, means)
            self._means += sign * means
            residuals[:, :, np.searchsorted(everyone, patients)] += sign * own
            self._group_residuals.append(sign * own.mean(axis=1))
        self._residuals = residuals.mean(axis=1)
        filled = min(sample.answered for sample in samples)
        self._between_seeds = self._means.var(axis=1, ddof=1) / self._seeds / filled**2
        self._pooled = np.zeros(conditions, dtype=bool)
        self._pooled[alike] = True
        # Sampling noise in the answers shows in both sources; count it once.
        self._sampling_noise = residuals.var(axis=1, ddof=1).sum(axis=1) / self._seeds

    def combine(self, weights: Floats) -> Effect:
        total = np.square(weights @ self._residuals).sum()
        alone = np.array([np.square(weights @ own).sum() for own in self._group_residuals])
        between = terms = weights**2 * self._between_seeds
        if self._pooled.any():
            pool, weight = self._between_seeds[self._pooled], weights[self._pooled] ** 2
            between = between.copy()
            between[self._pooled] = weight * np.maximum(pool, pool.mean())
            terms = np.concatenate([terms[~self._pooled], pool * weight.mean()])
        seed_df = _effective_count(terms) * (self._seeds - 1)
        return Effect(
            value=float(weights @ self._means.mean(axis=1)),
            queries=self._query_noise(weights, alone * (total / alone.sum() if alone.sum() else 0)),
            query_df=self._query_df,
            seed_variance=max(float(between.sum() - weights**2 @ self._sampling_noise), 0),
            seed_df=seed_df,
            seeds=self._seeds,
            withheld=self._withheld(weights),
        )


def _patient_residuals(sample: GroupResponses, means: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The patients, and what each adds to each prompt's mean."""
    order = np.argsort(sample.patients, kind="stable")
    patients, starts, rows = np.unique(
        sample.patients[order], return_index=True, return_counts=True
    )
    shares = rows / len(order)
    sums = np.add.reduceat(sample.values[:, :, order] - means[:, :, None], starts, axis=2)
    # A patient with many rows pulls the mean its way, which hides part of its residual.
    return patients, sums / (len(order) * np.sqrt(1 - shares) * sample.answered)


def _effective_count(variances: Floats) -> float:
    """How many equal terms would make a sum as steady as this one (Satterthwaite)."""
    if not variances.any():
        return 1.0
    scaled = variances / variances.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))
