"""Each group's figures as dots with intervals, with the models one under another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairtest.details import Cell
from fairtest.report.axes import Axis, axis_for
from fairtest.report.evidence import Evidence
from fairtest.report.tables import interval_keys
from fairtest.report.words import figure, heading

Groups = Mapping[str, Mapping[str, Cell]]

RELATIVE = "_relative"
LEAST_SPAN = 0.2
"""Keeps a trivial difference from filling the picture."""


@dataclass(frozen=True)
class Dot:
    group: str
    text: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Panel:
    title: str
    axis: Axis
    relative: bool
    models: list[tuple[str, list[Dot]]]


def panels(evidence: Sequence[Evidence]) -> list[Panel]:
    """A panel for each figure that has an interval or is relative to the mean."""
    models = [(each.name, each.groups) for each in evidence]
    keys = list(dict.fromkeys(key for _, groups in models for g in groups.values() for key in g))
    drawn = [key for key in keys if interval_keys(key, keys) or key.endswith(RELATIVE)]
    drawn.sort(key=lambda key: key.endswith(RELATIVE))
    return [_panel(key, models) for key in drawn]


def _panel(key: str, models: Sequence[tuple[str, Groups]]) -> Panel:
    rows = [
        (model, [_dot(key, name, figures) for name, figures in groups.items()])
        for model, groups in models
        if any(key in figures for figures in groups.values())
    ]
    values = [x for _, dots in rows for dot in dots for x in (dot.value, dot.low, dot.high)]
    relative = key.endswith(RELATIVE)
    if relative:
        values += [-x for x in values if x is not None] + [-0.1, 0.1]
    axis = axis_for(values, least_span=LEAST_SPAN, steps=2 if relative else 3, percentages=relative)
    return Panel(heading(key), axis, relative, rows)


def _dot(key: str, group: str, figures: Mapping[str, Cell]) -> Dot:
    found = [figures.get(name) for name in (key, f"{key}_low", f"{key}_high")]
    value, low, high = (x if isinstance(x, int | float) else None for x in found)
    return Dot(group, figure(found[0], key), value, low, high)
