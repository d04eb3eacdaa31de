"""What stands behind a set of findings, with whatever they share shown once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from fairtest.details import Cell, Chart, Table
from fairtest.report.catalogue import describe
from fairtest.report.plots import Plot, plot
from fairtest.report.tables import Sheet, columns_of, name_column, sheet_of
from fairtest.result import Measurement

T = TypeVar("T")
K = TypeVar("K")

LONGEST_OPEN_TABLE = 24


@dataclass
class Evidence:
    """Of one model, from the checks of one topic."""

    model: str | None
    by: str | None = None
    groups: list[dict[str, dict[str, Cell]]] = field(default_factory=list)
    """One set of figures, unless two checks disagree on one, as at two thresholds."""
    facts: list[tuple[str, Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    comparisons: Sheet | None = None

    def group_sheets(self) -> list[Sheet]:
        return [
            Sheet(
                "Figures by group",
                [name_column(self.by or "Group", groups), *columns_of(list(groups.values()))],
            )
            for groups in self.groups
        ]

    def other_sheets(self) -> list[Sheet]:
        sheets = [
            Sheet(table.title, sheet_of(table).columns, len(table.rows) > LONGEST_OPEN_TABLE)
            for table in self.tables
            if table.rows and table.columns
        ]
        return [self.comparisons, *sheets] if self.comparisons else sheets


@dataclass(frozen=True)
class Gallery:
    """The charts of one section, in rows. Each chart comes with its model's name."""

    title: str
    rows: list[list[tuple[str | None, Plot]]]


def gather(measurements: Sequence[Measurement]) -> Evidence:
    """Merge the checks of one topic, model, label and attribute."""
    first = measurements[0]
    return Evidence(
        first.model,
        first.by,
        groups=_merged_groups(measurements),
        facts=shared(list(each.facts.items()) for each in measurements),
        notes=shared(each.notes for each in measurements),
        tables=distinct(table for each in measurements for table in each.tables),
        charts=distinct(chart for each in measurements for chart in each.charts),
        comparisons=_comparisons(measurements),
    )


def lift_common(evidence: Sequence[Evidence]) -> Evidence:
    """Take out the tables and charts that one model has under every attribute."""
    common = Evidence(
        evidence[0].model,
        tables=shared(each.tables for each in evidence),
        charts=shared(each.charts for each in evidence),
    )
    for each in evidence:
        each.tables = [table for table in each.tables if table not in common.tables]
        each.charts = [chart for chart in each.charts if chart not in common.charts]
    return common


def galleries(evidence: Sequence[Evidence]) -> list[Gallery]:
    """Models stand side by side if each has one chart, and otherwise one under another."""
    charts = [(each.model, chart) for each in evidence for chart in each.charts]
    made = []
    for title, section in grouped(charts, lambda item: item[1].section).items():
        responses = [chart for _, chart in section if chart.kind == "response"]
        plots = [
            (model, plot(chart, [each for each in responses if each.y_label == chart.y_label]))
            for model, chart in section
        ]
        rows = list(grouped(plots, lambda item: item[0]).values())
        made.append(Gallery(title, [plots] if len(plots) <= max(len(rows), 4) else rows))
    return made


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def distinct(items: Iterable[T]) -> list[T]:
    """Without repeats. The items need not be hashable."""
    kept: list[T] = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def shared(lists: Iterable[list[T]]) -> list[T]:
    first, *others = lists
    return [item for item in first if all(item in other for other in others)]


def _merged_groups(measurements: Sequence[Measurement]) -> list[dict[str, dict[str, Cell]]]:
    merged: list[dict[str, dict[str, Cell]]] = []
    for groups in (each.groups for each in measurements if each.groups):
        for earlier in merged:
            if earlier.keys() == groups.keys() and all(
                earlier[name].get(key, value) == value
                for name, figures in groups.items()
                for key, value in figures.items()
            ):
                earlier.update({name: earlier[name] | groups[name] for name in groups})
                break
        else:
            merged.append(dict(groups))
    return merged


def _comparisons(measurements: Sequence[Measurement]) -> Sheet | None:
    comparing = [each for each in measurements if each.comparisons]
    if not comparing:
        return None
    rows = [(describe(each.check).name, row) for each in comparing for row in each.comparisons]
    columns = columns_of([row for _, row in rows])
    if len(comparing) > 1:
        columns.insert(0, name_column("Check", (name for name, _ in rows)))
    folded = len(comparing) > 1 or len(rows) > LONGEST_OPEN_TABLE
    return Sheet(describe(comparing[0].check).topic.comparisons, columns, folded)
