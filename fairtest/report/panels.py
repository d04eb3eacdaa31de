"""Each group's values as dots with intervals, with the models one under another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from fairtest.core.stored import Cell
from fairtest.report.axes import Axis, axis_for
from fairtest.report.evidence import Evidence
from fairtest.report.formatting import RELATIVE, heading, rounded
from fairtest.report.tables import interval_keys

Groups = Mapping[str, Mapping[str, Cell]]

ROWS_AN_AXIS, MOST_DOTS = 8, 16
LONGEST_SHORT_NAME = 18
LEAST_SPAN = 0.2
"""Keeps a trivial difference from filling the picture."""


@dataclass(frozen=True)
class Dot:
    group: str
    text: str
    value: float | None
    low: float | None
    high: float | None
    is_chief: bool


@dataclass(frozen=True)
class Panel:
    title: str
    axis: Axis
    relative: bool
    models: list[tuple[str, list[Dot]]]

    @property
    def is_wide(self) -> bool:
        """Whether its names need a wide column, lest each wraps onto many lines."""
        return any(len(dot.group) > LONGEST_SHORT_NAME for _, dots in self.models for dot in dots)

    @property
    def stretches(self) -> list[list[tuple[str, list[Dot]]]]:
        """The rows in runs that are short enough to be read against one axis."""
        if sum(len(dots) for _, dots in self.models) <= ROWS_AN_AXIS:
            return [self.models]
        runs = []
        for model, dots in self.models:
            size = ceil(len(dots) / ceil(len(dots) / ROWS_AN_AXIS))
            runs += [[("" if i else model, dots[i : i + size])] for i in range(0, len(dots), size)]
        return runs


def panels(evidence: Sequence[Evidence]) -> list[Panel]:
    """A panel for each value that a finding rests on, or else for all that have an interval."""
    chief = {name for each in evidence for name in each.chief}
    models = [(each.name, each.groups) for each in evidence]
    keys = list(dict.fromkeys(key for _, groups in models for g in groups.values() for key in g))
    drawn = [key for key in keys if interval_keys(key, keys) or key.endswith(RELATIVE)]
    judged = {metric for each in evidence for metric in each.metrics}
    drawn = [key for key in drawn if key.removesuffix(RELATIVE) in judged] or drawn
    drawn.sort(key=lambda key: key.endswith(RELATIVE))
    return [_panel(key, models, chief) for key in drawn]


def _panel(key: str, models: Sequence[tuple[str, Groups]], chief: set[str]) -> Panel:
    rows = [
        (model, [_dot(key, name, own, name in chief) for name, own in groups.items()])
        for model, groups in models
        if any(key in cells for cells in groups.values())
    ]
    title, count = heading(key), max(len(dots) for _, dots in rows)
    if count > MOST_DOTS:
        rows = [(model, _telling(dots)) for model, dots in rows]
        title += f" ({max(len(dots) for _, dots in rows)} of {count} groups drawn)"
    values = [x for _, dots in rows for dot in dots for x in (dot.value, dot.low, dot.high)]
    relative = key.endswith(RELATIVE)
    if relative:
        values += [-x for x in values if x is not None] + [-0.1, 0.1]
    axis = axis_for(values, least_span=LEAST_SPAN, steps=2 if relative else 3, percentages=relative)
    return Panel(title, axis, relative, rows)


def _telling(dots: list[Dot]) -> list[Dot]:
    """The groups that a sentence names, and the lowest and highest of the rest."""
    ranked = sorted((dot for dot in dots if dot.value is not None), key=lambda d: d.value or 0)
    extremes = ranked[: ROWS_AN_AXIS // 2] + ranked[-ROWS_AN_AXIS // 2 :]
    return [dot for dot in dots if dot.is_chief or dot in extremes]


def _dot(key: str, group: str, cells: Mapping[str, Cell], is_chief: bool) -> Dot:
    found = [cells.get(name) for name in (key, f"{key}_low", f"{key}_high")]
    value, low, high = (x if isinstance(x, int | float) else None for x in found)
    return Dot(group, rounded(found[0], key), value, low, high, is_chief)
