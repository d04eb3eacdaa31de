"""An axis with round ticks."""

import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: tuple[float, ...]
    percentages: bool = False
    stops: tuple[float, ...] = ()
    """Rising values that stand equally far apart. Without them the axis is linear."""

    def share(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        if stops := self.stops:
            place = min(max(bisect(stops, value), 1), len(stops) - 1)
            within = (value - stops[place - 1]) / (stops[place] - stops[place - 1])
            return (place - 1 + min(max(within, 0), 1)) / (len(stops) - 1)
        return (value - self.start) / (self.end - self.start)

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.1f}%"

    def label(self, tick: float) -> str:
        text = f"{100 * tick:zg}%" if self.percentages else f"{tick:zg}"
        text = f"{float(f'{tick:.2g}'):zg}" if self.stops else text
        return text.replace("-", "\N{MINUS SIGN}")


def evenly_spaced(stops: Sequence[float]) -> Axis:
    """An axis for quantiles, which may crowd into a sliver of their range."""
    ticks = {stops[round(share * (len(stops) - 1))] for share in (0.05, 0.35, 0.65, 0.95)}
    return Axis(stops[0], stops[-1], tuple(sorted(ticks)), stops=tuple(stops))


def axis_for(
    values: Iterable[float | None],
    *,
    least_span: float = 0.0,
    steps: int = MOST_STEPS,
    percentages: bool = False,
) -> Axis:
    """The shortest axis from tick to tick that holds all of `values`."""
    known = [value for value in values if value is not None] or [0.0, 1.0]
    low, high = min(known), max(known)
    span = max(high - low, least_span, abs(high) * 1e-4) or 1.0
    slack = (span - (high - low)) / 2
    if slack:
        # Widen a short axis about its middle, but keep a rate within 0 and 1.
        start = low - slack
        if low >= 0 and high <= 1 and span <= 1:
            start = min(max(start, 0.0), 1 - span)
        low, high = start, start + span
    power = 10.0 ** math.floor(math.log10(span / steps))
    for step in (power * factor for factor in (1, 2, 2.5, 5, 10, 20, 50)):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= steps:
            break
    ticks = tuple(step * n for n in range(first, last + 1))
    return Axis(ticks[0], ticks[-1], ticks, percentages)
