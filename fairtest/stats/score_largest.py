"""The largest of several values, of which only some have a bootstrap that can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, Interval, critical_value, max_t


@dataclass(frozen=True, repr=False)
class Largest:
    """More is worse. `low` holds for all values at once, since any one can fail a model."""

    estimates: Estimates
    """NaN where undefined."""
    reliable: NDArray[np.bool_]
    within: tuple[float, float]
    """The range of a value."""
    families: int = 1
    """Of how many such sets of values any one can fail."""
    exact_low: Floats | float = -np.inf
    """The lower bounds of those that are not reliable."""

    @cached_property
    def low(self) -> Floats:
        critical = critical_value(self.families, max_t(self.estimates.noise[:, self.reliable]))
        exact = np.where(np.isnan(self.estimates.value + self.exact_low), -np.inf, self.exact_low)
        low = np.where(self.reliable, self.estimates.bounds(critical)[0], exact)
        return np.clip(low, *self.within)

    @cached_property
    def high(self) -> Floats:
        return np.clip(self.estimates.bounds()[1], *self.within)

    @cached_property
    def surest_first(self) -> NDArray[np.intp]:
        """The undefined come last."""
        value = self.estimates.value
        return np.lexsort((-value, ~self.reliable, -self.low, np.isnan(value)))

    @property
    def interval(self) -> Interval:
        return Interval(*(float(np.nanmax(x)) for x in (self.estimates.value, self.low, self.high)))

    def of(self, place: int) -> Interval:
        value = self.estimates.value[place]
        return Interval(value, np.nan if np.isnan(value) else self.low[place], self.high[place])

    def surest_and_furthest(self, owners: NDArray[np.intp]) -> NDArray[np.intp]:
        """Each owner's surest value, and the one whose bound reaches furthest; surest first."""
        order = self.surest_first
        furthest_first = order[np.argsort(-self.high[order], kind="stable")]
        kept = [by[np.unique(owners[by], return_index=True)[1]] for by in (order, furthest_first)]
        return order[np.isin(order, kept)]
