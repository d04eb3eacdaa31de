"""How many query patients and seeds would settle an inconclusive few-shot verdict."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairtest.stats.advice import MOST_GROWTH, round_up
from fairtest.stats.responses import Effect, QueryNoise
from fairtest.stats.slopes import Comparison, Rule, largest

POWER_Z = 0.84  # an estimate strays less than this many standard errors one way 80% of the time
MORE_SEEDS = (5, 8, 12, 20, 30, 50)
ALWAYS_PRACTICAL_PATIENTS = 5000


@dataclass(frozen=True)
class StudySize:
    """At least `patients` query patients in each group, and `seeds` seeds."""

    patients: int
    seeds: int


@dataclass(frozen=True)
class _Foreseen(Effect):
    """An effect of a study to come, whose margin leaves room for its estimate to stray."""

    def margin(self, confidence: float = 0.95) -> float:
        return super().margin(confidence) + POWER_Z * self.error


def size_to_settle(comparisons: Sequence[Comparison], rule: Rule, limit: float) -> StudySize | None:
    """The study with the fewest answers that decides 4 times in 5, if the estimates are true."""
    effects = [effect for comparison in comparisons for effect in comparison]
    now = {part.group: part.patients for effect in effects for part in effect.queries}
    seeds = effects[0].seeds
    least, most = min(now.values()), max(MOST_GROWTH * max(now.values()), ALWAYS_PRACTICAL_PATIENTS)
    steps = [least, *(round_up(count) for count in np.geomspace(least, most, 64)[1:])]

    def decides(size: StudySize) -> bool:
        bounds = largest([[_foresee(e, size) for e in each] for each in comparisons], rule)
        return bounds.high <= limit or bounds.low > limit

    def fewest_patients(seeds: int) -> StudySize | None:
        at = bisect_left(steps, True, key=lambda patients: decides(StudySize(patients, seeds)))
        return StudySize(steps[at], seeds) if at < len(steps) else None

    sizes = [fewest_patients(count) for count in (seeds, *(n for n in MORE_SEEDS if n > seeds))]
    return min(
        filter(None, sizes),
        key=lambda size: size.seeds * sum(max(n, size.patients) for n in now.values()),
        default=None,
    )


def _foresee(effect: Effect, size: StudySize) -> Effect:
    kept = [min(part.patients / size.patients, 1) for part in effect.queries]
    # Seed noise that was too small to see now may be what is left once there are more queries.
    seed_variance = max(effect.seed_variance, effect.seed_doubt)
    return _Foreseen(
        value=effect.value,
        queries=tuple(_scaled(part, k) for part, k in zip(effect.queries, kept, strict=True)),
        query_df=effect.query_df / min(kept),
        seed_variance=seed_variance * effect.seeds / size.seeds,
        seed_df=effect.seed_df * (size.seeds - 1) / (effect.seeds - 1),
        seeds=size.seeds,
        withheld=effect.withheld,
    )


def _scaled(part: QueryNoise, share: float) -> QueryNoise:
    return replace(part, variance=part.variance * share, unseen=part.unseen * share)
