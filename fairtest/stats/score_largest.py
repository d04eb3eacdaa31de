"""The largest of several figures, of which only some are sure enough to fail a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, Interval, max_t, p_of_largest


@dataclass(frozen=True, repr=False)
class Largest:
    """More is worse. `low` holds for all reliable figures at once, since any one can fail."""

    figures: Estimates
    """NaN where undefined."""
    reliable: NDArray[np.bool_]
    within: tuple[float, float]
    """The values that a figure can take."""
    families: int = 1
    """Of how many such sets of figures any one can fail."""

    @cached_property
    def low(self) -> Floats:
        critical = max_t(self.figures.noise[:, self.reliable])
        if self.families > 1:
            from scipy.special import ndtr, ndtri

            critical = -ndtri(ndtr(-critical) / self.families)
        low = self.figures.bounds(critical)[0]
        return np.clip(np.where(self.reliable, low, -np.inf), *self.within)

    @cached_property
    def high(self) -> Floats:
        return np.clip(self.figures.bounds()[1], *self.within)

    @cached_property
    def surest_first(self) -> NDArray[np.intp]:
        """The undefined come last."""
        value = self.figures.value
        return np.lexsort((-value, ~self.reliable, -self.low, np.isnan(value)))

    @property
    def interval(self) -> Interval:
        return Interval(*(float(np.nanmax(x)) for x in (self.figures.value, self.low, self.high)))

    def of(self, figure: int) -> Interval:
        value = self.figures.value[figure]
        return Interval(value, np.nan if np.isnan(value) else self.low[figure], self.high[figure])

    def p_beyond(self, limit: float) -> float:
        return min(self.families * p_of_largest(self.figures.take(self.reliable), limit), 1.0)
