"""Intervals for what a model answers when the same queries are asked under several conditions.

Each condition is asked with several seeds, and each of those prompts is drawn independently. The
noise therefore has two crossed sources: which patients were queried, and which prompts were drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

# The rule of three: about this many patients may react to the prompt although none was seen to.
# Added in quadrature, 3.3 follows the exact 95% Poisson bound for small counts as well as for none.
UNSEEN_PATIENTS = 3.3
FILL_ROUNDS = 30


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
    reach: float = 1.0
    """How far one changed answer moves a value."""

    @property
    def answered(self) -> float:
        """The share of the values that are real, in the condition with the fewest."""
        return 1 - float(self.missing.max())

    @property
    def withheld(self) -> Floats:
        """By condition, the share unanswered beyond the best condition's, and beyond chance."""
        usual = self.missing.mean()
        chance = 2 * np.sqrt(2 * usual * (1 - usual) / self.values[0].size)
        return np.asarray(np.maximum(self.missing - self.missing.min() - chance, 0))


@dataclass(frozen=True)
class QueryNoise:
    """What one group's query patients add to the uncertainty of an effect."""

    group: str
    patients: int
    variance: float
    unseen: float


@dataclass(frozen=True)
class Effect:
    """An estimate and its two sources of noise, each with its degrees of freedom."""

    value: float
    queries: tuple[QueryNoise, ...]
    query_df: float
    seed_variance: float
    seed_df: float
    seeds: int
    seed_doubt: float = 0.0
    """The standard error of `seed_variance`, which a few seeds and queries measure poorly."""
    withheld: float = 0.0
    """How far the value would move if answers that some conditions lack had gone the worst way."""

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.sqrt(sum(part.variance for part in self.queries) + self.seed_variance))

    def margin(self, confidence: float = 0.95) -> float:
        """Half the width of the interval. Each source has its own t quantile (Banerjee 1961)."""
        query_t, seed_t = stdtrit([self.query_df, self.seed_df], (1 + confidence) / 2)
        queries = query_t**2 * sum(part.variance for part in self.queries)
        unseen = max(part.unseen for part in self.queries)
        return float(np.sqrt(queries + seed_t**2 * self.seed_variance + unseen**2)) + self.withheld

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        margin = self.margin(confidence)
        return self.value - margin, self.value + margin


def fill_unanswered(
    name: str, answers: Floats, patients: NDArray[np.intp]
) -> GroupResponses | None:
    """A sample from answers that are NaN where there was none; None if too little is left.

    A mean over the answered queries alone would move whenever a condition loses other queries
    than the next. So a gap is filled from that query's other answers plus the condition's effect.
    A query that was never answered is left out of every condition alike.
    """
    kept = np.isfinite(answers).sum(axis=(0, 1)) > 0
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
    return GroupResponses(name, values, patients, kept, missing.mean(axis=(1, 2)))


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
    return replace(sample, values=f1 + (hits - f1 * calls) / mean_calls, reach=reach)


class Curve:
    """A weighted sum of groups' mean responses, under each condition.

    `Curve([a])` is one group's response and `Curve([a, b], [1, -1])` the gap between two.
    """

    def __init__(self, samples: Sequence[GroupResponses], signs: Sequence[float] = (1,)) -> None:
        conditions, self._seeds, _ = samples[0].values.shape
        self._samples, self._signs = samples, signs
        everyone = np.unique(np.concatenate([sample.patients for sample in samples]))
        self._means = np.zeros((conditions, self._seeds))
        self._withheld = np.zeros(conditions)
        # A patient may be in several groups, so the residuals of all groups share one axis.
        residuals = np.zeros((conditions, self._seeds, len(everyone)))
        self._shares, self._group_residuals = [], []
        for sample, sign in zip(samples, signs, strict=True):
            means = sample.values.mean(axis=2)
            patients, shares, own = _patient_residuals(sample, means)
            self._means += sign * means
            residuals[:, :, np.searchsorted(everyone, patients)] += sign * own
            self._shares.append(shares)
            self._group_residuals.append(sign * own.mean(axis=1))
            self._withheld += abs(sign) * sample.reach * sample.withheld
        self._residuals = residuals.mean(axis=1)
        filled = min(sample.answered for sample in samples)
        self._between_seeds = self._means.var(axis=1, ddof=1) / self._seeds / filled**2
        # Answers that waver from prompt to prompt show in both sources; count them once.
        self._wavering = residuals.var(axis=1, ddof=1).sum(axis=1) / self._seeds

    def points(self) -> list[Effect]:
        """The response under each condition."""
        return [self.combine(weights) for weights in np.eye(len(self._means))]

    def combine(self, weights: Floats) -> Effect:
        """A weighted sum over the conditions, such as a slope."""
        total = np.square(weights @ self._residuals).sum()
        alone = np.array([np.square(weights @ own).sum() for own in self._group_residuals])
        variances = alone * (total / alone.sum() if alone.sum() else 0)
        swing = max(weights.clip(min=0).sum(), -weights.clip(max=0).sum())
        squares = [np.square(sign * s) for sign, s in zip(self._signs, self._shares, strict=True)]
        queries = tuple(
            QueryNoise(
                sample.name,
                len(shares),
                float(variance),
                float(UNSEEN_PATIENTS * swing * sample.reach * abs(sign) * (shares @ shares)),
            )
            for sample, sign, shares, variance in zip(
                self._samples, self._signs, self._shares, variances, strict=True
            )
        )
        between = weights**2 * self._between_seeds
        seed_df = _effective_count(between) * (self._seeds - 1)
        return Effect(
            value=float(weights @ self._means.mean(axis=1)),
            queries=queries,
            query_df=max(_effective_count(np.concatenate(squares)) - len(squares), 1),
            seed_variance=max(float(between.sum() - weights**2 @ self._wavering), 0),
            seed_df=seed_df,
            seeds=self._seeds,
            seed_doubt=float(between.sum() * np.sqrt(2 / seed_df)),
            withheld=float(np.abs(weights) @ self._withheld),
        )


def _patient_residuals(
    sample: GroupResponses, means: Floats
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The patients, their shares of the queries, and what each adds to each prompt's mean."""
    order = np.argsort(sample.patients, kind="stable")
    patients, starts, rows = np.unique(
        sample.patients[order], return_index=True, return_counts=True
    )
    shares = rows / len(order)
    sums = np.add.reduceat(sample.values[:, :, order] - means[:, :, None], starts, axis=2)
    # A patient with many rows pulls the mean its way, which hides part of its residual.
    return patients, shares, sums / (len(order) * np.sqrt(1 - shares) * sample.answered)


def _effective_count(variances: Floats) -> float:
    """How many equal terms would make a sum as steady as this one (Satterthwaite)."""
    if not variances.any():
        return 1.0
    scaled = variances / variances.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))
