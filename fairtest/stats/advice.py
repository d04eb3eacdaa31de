"""About how many more patients would settle an inconclusive verdict."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from fairtest.stats.intervals import Estimates, Floats, Z, max_t

POWER = 0.80
MOST_GROWTH = 100.0
"""A sample more than this many times the present one is not practical."""

NO_PRACTICAL_SAMPLE = (
    "The estimate sits at the limit. Unless it moves, no practical sample would settle this."
)

_Z_OF_POWER = 0.8416212335729143
_MOST_GROUPS_NAMED = 6
_RERUNS = 1000


def growth_to_settle(estimate: float, low: float, high: float, limit: float) -> float:
    """By what factor the sample must grow for an 80% chance of a pass or a fail.

    It takes the estimate for the truth, and the interval to shrink with the root of the sample.
    """
    reach = estimate - low if estimate > limit else high - estimate
    margin = abs(estimate - limit)
    return (reach * (1 + _Z_OF_POWER / Z) / margin) ** 2 if margin else math.inf


def growth_by_group(
    groups: Estimates, judged: Callable[[Estimates], Estimates], limit: float
) -> Floats:
    """By what factor each group must grow, the noisiest first, for an 80% chance of a verdict.

    `judged` gives the figures whose largest is held against the limit. Each resample, with its
    noise scaled down, stands for one rerun. The chance must hold if the estimates are right, and
    also on average over the truths that they leave open.
    """
    low, high = groups.bounds()
    noisiness = ((high - low) / (high - low).max()) ** 2
    now = judged(groups)
    critical = max_t(now.noise)
    # Noise raises the largest of several figures, so centre the possible truths again.
    doubt = now.noise[::-1][:_RERUNS]
    doubt = doubt - ((now.value + doubt).max(axis=1).mean() - now.value.max())

    def chance(growth: Floats, error: Floats | float) -> float:
        root = np.sqrt(growth)
        figures = judged(
            Estimates(
                groups.value,
                groups.noise[:_RERUNS] / root,
                groups.unseen_below / growth,
                groups.unseen_above / growth,
                groups.bias_below / root,
                groups.bias_above / root,
            )
        )
        moved = figures.noise + error
        fails = (figures.bounds(critical)[0] + moved > limit).any(axis=1)
        passes = (figures.bounds()[1] + moved <= limit).all(axis=1)
        return float(np.mean(fails | passes))

    def least_growth(error: Floats | float, too_little: float, enough: float) -> float:
        while enough > 1.03 * too_little:
            middle = math.sqrt(too_little * enough)
            if chance(np.maximum(middle * noisiness, 1), error) >= POWER:
                enough = middle
            else:
                too_little = middle
        return enough

    if_right = least_growth(0.0, 1.0, 2 * MOST_GROWTH)
    needed = least_growth(doubt, if_right, max(if_right, MOST_GROWTH))
    growth: Floats = np.maximum(needed * noisiness, 1)
    return growth


def more_patients(patients: Mapping[str, int], growth: float | Mapping[str, float]) -> str | None:
    """The advice, given each group's patients and the factor by which all or each must grow."""
    factors = growth if isinstance(growth, Mapping) else dict.fromkeys(patients, growth)
    if max(factors.values()) > MOST_GROWTH:
        return NO_PRACTICAL_SAMPLE
    more = {
        quoted(group): round_up(patients[group] * (factor - 1))
        for group, factor in factors.items()
        if factor > 1 and patients[group]
    }
    if not more:
        return None
    (first, most), *others = sorted(more.items(), key=lambda item: -item[1])
    parts = [f"{most:,} more patients in {first}"]
    parts += [f"{count:,} in {group}" for group, count in others[: _MOST_GROUPS_NAMED - 1]]
    if rest := others[_MOST_GROUPS_NAMED - 1 :]:
        parts.append(f"{round_up(sum(count for _, count in rest)):,} in the other groups")
    listed = f"{', '.join(parts[:-1])} and {parts[-1]}" if others else parts[0]
    return f"About {listed} would probably settle this."


def quoted(group: str) -> str:
    """In quotes where a name such as `under 40` would run into the figures beside it."""
    return f'"{group}"' if re.search(r"[\s\d,]", group) else group


def round_up(count: float) -> int:
    """To two significant digits: advice is no more exact than that."""
    step: int = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return math.ceil(count / step) * step
