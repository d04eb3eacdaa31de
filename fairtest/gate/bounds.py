"""The bound of a screened finding whose rule states none, and the intervals of declines."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import TypeVar, cast

from fairtest.core.check import Form
from fairtest.core.measurement import Harm, Measurement
from fairtest.stats.intervals import Z

FALSE_BLOCKS = 0.10
"""How often the default bounds may block a fair model, over all screened findings."""
FALSE_FAILS = 0.05
"""How often any decline of an equally good model may fail."""

_quantile = NormalDist().inv_cdf

Estimate = TypeVar("Estimate", bound=Harm | Measurement)


def standard_errors_allowed(screened: int, comparisons: int) -> float:
    """How far a fair model's interval may reach: Bonferroni's z, and then the interval's own."""
    return _quantile(1 - FALSE_BLOCKS / max(screened, 1) / comparisons) + Z


def default_bound(found: Measurement, limit: float, form: Form | None, screened: int) -> float:
    """As far as noise alone takes a fair model's interval, among `screened` findings.

    A floor has no fair value to measure that from, so its estimate must meet the limit.
    """
    if found.estimate is None or found.low is None or found.high is None:
        return limit
    if found.higher_is_better:
        return limit - max(found.estimate - found.low, 0)
    if form == "floor":
        return limit + max(found.high - found.estimate, 0)
    allowed = standard_errors_allowed(screened, _comparisons(found.harms, form))
    own = [(each.estimate, each.high) for each in found.harms if each.high is not None]
    if all(high < found.high for _, high in own):
        own.append((found.estimate, found.high))
    bounds = [
        (max(limit, allowed * (high - estimate) / Z), high)
        for estimate, high in own
        if estimate is not None
    ]
    # A small group's noise is no excuse for a large group's loss.
    exceeded = [bound for bound, high in bounds if high > bound]
    return max(exceeded or [bound for bound, _ in bounds], default=limit)


def _comparisons(harms: Sequence[Harm], form: Form | None) -> int:
    """A group can decline in one way, and can be worse than each of the others."""
    values = len({(harm.group, harm.of_class) for harm in harms})
    if form == "decline":
        return max(values, 1)
    return max(values * (len({harm.group for harm in harms}) - 1), 2)


def widened(decline: Estimate, declines: int) -> Estimate:
    """With a low end that holds for all of an audit's `declines` at once.

    Any one of them can fail a model. A pass needs them all, so the high end stays.
    """
    if decline.estimate is None or decline.low is None:
        return decline
    factor = max(_quantile(1 - FALSE_FAILS / max(declines, 1)) / Z, 1)
    low = decline.low - (factor - 1) * max(decline.estimate - decline.low, 0)
    update: dict[str, object] = {"low": low}
    if isinstance(decline, Measurement):
        update["harms"] = [widened(harm, declines) for harm in decline.harms]
    return cast(Estimate, decline.model_copy(update=update))
