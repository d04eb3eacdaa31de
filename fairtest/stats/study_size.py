"""How many query patients and seeds a few-shot study needs, for a truth that is assumed."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairtest.stats.blocks import BlockEffect
from fairtest.stats.forecast import POWER, round_up
from fairtest.stats.responses import Effect
from fairtest.stats.slopes import Comparison, Rule, largest

MORE_SEEDS = (5, 8, 12, 20, 30, 50, 100, 200, 500)
MOST_PATIENTS = 100_000
MOST_BLOCKS = 2000


@dataclass(frozen=True)
class StudySize:
    """At least `patients` query patients in each group, and `seeds` seeds or blocks."""

    patients: int
    seeds: int


def size_to_pass(
    comparisons: Sequence[Comparison], rule: Rule, limit: float, harm: float
) -> StudySize | None:
    """The crossed study with the fewest answers in which a true `harm` passes 4 times in 5."""
    now, seeds = patients_of(comparisons), comparisons[0][0].seeds
    least = min(now.values())
    steps = [least, *(round_up(count) for count in np.geomspace(least, MOST_PATIENTS, 96)[1:])]

    def fewest_patients(seeds: int) -> StudySize | None:
        def passes(patients: int) -> bool:
            size = StudySize(patients, seeds)
            return _passes(comparisons, rule, limit, harm, lambda effect: _crossed(effect, size))

        at = bisect_left(steps, True, key=passes)
        return StudySize(steps[at], seeds) if at < len(steps) else None

    sizes = [fewest_patients(count) for count in (seeds, *(n for n in MORE_SEEDS if n > seeds))]
    return min(
        filter(None, sizes),
        key=lambda size: size.seeds * sum(max(n, size.patients) for n in now.values()),
        default=None,
    )


def blocks_to_pass(
    comparisons: Sequence[Comparison], rule: Rule, limit: float, harm: float, each: int
) -> StudySize | None:
    """The same for a study in blocks, each with `each` new patients of every group."""

    def passes(blocks: int) -> bool:
        def grown(effect: Effect) -> Effect:
            assert isinstance(effect, BlockEffect)
            growth = [max(blocks * each / part.patients, 1) for part in effect.queries]
            return effect.after(blocks, growth)

        return _passes(comparisons, rule, limit, harm, grown)

    blocks = bisect_left(range(MOST_BLOCKS), True, lo=2, key=passes)
    return StudySize(round_up(blocks * each), round_up(blocks)) if blocks < MOST_BLOCKS else None


def patients_of(comparisons: Sequence[Comparison]) -> Mapping[str, int]:
    return {part.group: part.patients for each in comparisons for e in each for part in e.queries}


def _passes(
    comparisons: Sequence[Comparison],
    rule: Rule,
    limit: float,
    harm: float,
    grown: Callable[[Effect], Effect],
) -> bool:
    """One comparison has the harm and may stray one way; the others may all stray either way."""
    future = [[grown(effect) for effect in each] for each in comparisons]

    def high(value: float, chance: float) -> float:
        from scipy.special import ndtri

        stray = float(ndtri(chance))
        assumed = [[replace(e, value=value, slack=stray * e.error) for e in c] for c in future]
        return largest(assumed, rule).high

    return max(high(harm, POWER), high(0, (1 + POWER ** (1 / len(future))) / 2)) <= limit


def _crossed(effect: Effect, size: StudySize) -> Effect:
    growth = [max(size.patients / part.patients, 1) for part in effect.queries]
    # Seed noise that was too small to see now may be what is left once there are more queries.
    seed_variance = max(effect.seed_variance, effect.seed_doubt)
    return replace(
        effect,
        queries=tuple(part.grown(by) for part, by in zip(effect.queries, growth, strict=True)),
        query_df=effect.query_df * max(growth),
        seed_variance=seed_variance * effect.seeds / size.seeds,
        seed_df=effect.seed_df * (size.seeds - 1) / (effect.seeds - 1),
        seeds=size.seeds,
    )
