"""One colour, marker and dash for each group, the same in every picture."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from fairtest.core.measurement import Measurement

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
# Grey stands for their black, which a forced dark page would hide.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#666666", "#d55e00", "#56b4e9"]
DASHES = ["", "7 3", "2 2.5", "9 3 2 3", "4 4"]
# Closed outlines around the pen, about 8 units across. 7, 5 and 6 styles repeat only after 210.
MARKERS = [
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l5 8.5h-10z",
    "m0-5l5 5-5 5-5-5z",
    "m0 5l5-8.5h-10z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
]


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    dash: str


def palette(measurements: Iterable[Measurement]) -> dict[str, Style]:
    """A style for each group and series. Two names that one finding shows never share one."""
    together: set[tuple[str, ...]] = set()
    chief: set[str | None] = set()
    for found in measurements:
        if len(found.groups) > len(COLOURS):  # its pair gets the colours that differ most
            chief |= {n for h in found.harms[:1] if (h.low or 0) > 0 for n in (h.group, h.against)}
        lines = (each.name for chart in found.charts for each in chart.series)
        together.add(tuple(dict.fromkeys([*found.groups, *lines])))
    neighbours: defaultdict[str, set[str]] = defaultdict(set)
    for names in sorted(together):
        for name in names:
            neighbours[name].update(names)
    numbers: dict[str, int] = {}
    for name, others in sorted(neighbours.items(), key=lambda item: item[0] not in chief):
        taken = {numbers[other] for other in others if other in numbers}
        numbers[name] = next(number for number in count() if number not in taken)
    return {name: _style(number) for name, number in numbers.items()}


def styles_for(names: Iterable[str]) -> dict[str, Style]:
    """A different style for each name."""
    return {name: _style(number) for number, name in enumerate(dict.fromkeys(names))}


def _style(n: int) -> Style:
    return Style(COLOURS[n % len(COLOURS)], MARKERS[n % len(MARKERS)], DASHES[n % len(DASHES)])
