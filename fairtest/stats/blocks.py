"""Intervals for a study that is asked in blocks, and analysed as it grows.

Each block has its own prompts and, while the table lasts, its own patients. The intervals of all
stages hold together, so the last one is valid whatever limit made the study stop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairtest.stats.responses import Curve, Effect, Floats, GroupResponses
from fairtest.stats.slopes import Comparison, Rule, largest

STAGES = (6, 10, 15, 22, 32)
"""After how many blocks a verdict is tried."""
SHARE_OF_ERROR = 0.32
"""What each stage spends of a single analysis's error: 0.8% a side. The stages share their blocks,
so that all five together err about 3% of the time."""
DRIFT_Z = 2.0
"""A study gives up only if its estimate must drift by more standard errors to bring a verdict."""
UNSEEN_PER_LOG = 1.1
"""The rule of three for any level: 1.1 ln(1 / 0.05) is 3.3."""


def stages_up_to(blocks: int) -> list[int]:
    """As many stages as ever, spread out if more blocks than usual are allowed."""
    return [round(stage * max(blocks / STAGES[-1], 1)) for stage in STAGES]


@dataclass(frozen=True)
class BlockEffect(Effect):
    """The seeds are the blocks, and their variance holds that of patients who are asked once.
    `queries` has only what patients add by coming back in later blocks."""

    within_blocks: float = 0.0
    """The variance that the patients alone would give the blocks, however alike these came out."""
    one_answer: float = 0.0
    """How far the value moves if one patient reacts in one block."""
    share_of_error: float = SHARE_OF_ERROR

    @property
    def error(self) -> float:
        returning = sum(part.variance for part in self.queries)
        return sqrt(max(self.seed_variance, self.within_blocks) + returning)

    def margin(self, confidence: float = 0.95) -> float:
        tail = (1 - confidence) / 2 * self.share_of_error
        query_t, block_t = stdtrit([self.query_df, self.seed_df], 1 - tail)
        blocks = max(block_t**2 * self.seed_variance, query_t**2 * self.within_blocks)
        returning = query_t**2 * sum(part.variance for part in self.queries)
        unseen = max(
            UNSEEN_PER_LOG * log(1 / tail) * self.one_answer, *(p.unseen for p in self.queries)
        )
        return sqrt(blocks + returning + unseen**2) + self.withheld + self.slack

    def after(self, blocks: int, growth: Sequence[float]) -> "BlockEffect":
        """As it would be after so many blocks, with each group's patients grown by its factor."""
        kept = self.seeds / blocks
        return replace(
            self,
            queries=tuple(part.grown(by) for part, by in zip(self.queries, growth, strict=True)),
            query_df=self.query_df * min(growth),
            seed_variance=self.seed_variance * kept,
            seed_df=blocks - 1,
            seeds=blocks,
            within_blocks=self.within_blocks * kept,
            one_answer=self.one_answer * kept,
        )


class BlockCurve(Curve):
    """Each query is asked once under each condition. Variances are clustered both by block and by
    patient (Cameron, Gelbach and Miller 2011)."""

    def __init__(
        self,
        samples: Sequence[GroupResponses],
        signs: Sequence[float] = (1,),
        share_of_error: float = SHARE_OF_ERROR,
    ) -> None:
        super().__init__(samples, signs)
        self._share_of_error = share_of_error
        self._means = np.zeros(len(samples[0].values))
        residuals, pulls, in_block, visit_shares = [], [], [], []
        for sample, sign, shares in zip(samples, signs, self._shares, strict=True):
            assert sample.blocks is not None
            values, count = sample.values[:, 0], len(sample.patients)
            means = values.mean(axis=1)
            self._means += sign * means
            residuals.append(sign * (values - means[:, None]) / (count * sample.answered))
            pulls.append(shares[_numbered(sample.patients)])
            in_block.append(sample.blocks)
            visits = np.bincount(_visits(sample.patients, sample.blocks)) / count
            visit_shares.append(visits @ visits)
        patients = np.concatenate([sample.patients for sample in samples])
        blocks, own = np.concatenate(in_block), np.hstack(residuals)
        self._blocks = int(blocks.max()) + 1
        self._visit_shares = np.array(visit_shares)
        self._by_block = _sums(own, blocks)
        # A patient with many rows pulls the mean its way, which hides part of its residual.
        own = own / np.sqrt(1 - np.concatenate(pulls))
        self._by_patient = _sums(own, patients)
        self._by_visit = _sums(own, _visits(patients, blocks))

    def combine(self, weights: Floats) -> BlockEffect:
        by_block, by_patient, by_visit = (
            float(np.square(weights @ sums).sum())
            for sums in (self._by_block, self._by_patient, self._by_visit)
        )
        smallness = np.array([shares @ shares for shares in self._shares])
        returning = max(by_patient - by_visit, 0) * smallness / smallness.sum()
        freedom = max(self._blocks - 1, 1)
        return BlockEffect(
            value=float(weights @ self._means),
            queries=self._query_noise(weights, returning),
            query_df=self._query_df,
            seed_variance=by_block * self._blocks / freedom,
            seed_df=freedom,
            seeds=self._blocks,
            withheld=self._withheld(weights),
            within_blocks=by_visit,
            one_answer=float((self._swings(weights) * self._visit_shares).max()),
            share_of_error=self._share_of_error,
        )


def may_yet_decide(
    comparisons: Sequence[Comparison], rule: Rule, limit: float, blocks: int, most: dict[str, int]
) -> bool:
    """Whether a verdict is within reach of so many blocks, which hold `most` patients a group."""

    def at_best(effect: Effect) -> Effect:
        assert isinstance(effect, BlockEffect)
        last = effect.after(blocks, [most[part.group] / part.patients for part in effect.queries])
        return replace(last, slack=-DRIFT_Z * sqrt(max(effect.error**2 - last.error**2, 0)))

    bounds = largest([[at_best(effect) for effect in each] for each in comparisons], rule)
    return bounds.high <= limit or bounds.low > limit


def _numbered(keys: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.unique(keys, return_inverse=True)[1]


def _visits(patients: NDArray[np.intp], blocks: NDArray[np.intp]) -> NDArray[np.intp]:
    """A number for each pair of a patient and a block."""
    return _numbered(patients * (blocks.max() + 1) + blocks)


def _sums(values: Floats, keys: NDArray[np.intp]) -> Floats:
    return np.array([np.bincount(keys, each) for each in values])
