"""The overview: checks down, attributes across, and as many models side by side as fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from fairtest.collate import grouped
from fairtest.gate.results import Finding, Results
from fairtest.report.catalogue import describe, position
from fairtest.report.outline import attribute_order

MOST_COLUMNS = 8


@dataclass(frozen=True)
class GridCell:
    findings: list[Finding]
    span: int
    applies: bool


@dataclass(frozen=True)
class GridRow:
    check: str
    label: str | None
    limits: list[float]
    is_floor: bool
    cells: list[GridCell]


@dataclass(frozen=True)
class Grid:
    models: list[str | None]
    attributes: list[str | None]
    rows: list[GridRow]


def grids(results: Results) -> list[Grid]:
    """Models that took different checks, such as an encoder and its heads, get a grid each."""
    made = []
    ordered = sorted(results.checks, key=lambda f: (f.model is None, f.model or ""))
    by_model = grouped(ordered, lambda f: f.model)
    for models in grouped(by_model, lambda m: frozenset(f.check for f in by_model[m])).values():
        named = {f.by for model in models for f in by_model[model] if f.by}
        attributes: list[str | None] = [*sorted(named, key=attribute_order)] or [None]
        count = ceil(len(models) / max(1, MOST_COLUMNS // len(attributes)))
        at_once = ceil(len(models) / count)
        for start in range(0, len(models), at_once):
            some = models[start : start + at_once]
            findings = [finding for model in some for finding in by_model[model]]
            made.append(Grid(some, attributes, _rows(results, findings, some, attributes)))
    return made


def _rows(
    results: Results,
    findings: Sequence[Finding],
    models: list[str | None],
    attributes: list[str | None],
) -> list[GridRow]:
    def place(finding: Finding) -> tuple[object, ...]:
        topic, check = position(finding.check)
        return topic, finding.label or "", check, finding.by is None

    inapplicable = {(e.check, e.model, e.label, e.by) for e in results.not_applicable}
    rows = []
    for members in grouped(sorted(findings, key=place), place).values():
        check, label = members[0].check, members[0].label
        found = grouped(members, lambda each: (each.model, each.by))
        span, columns = (1, attributes) if members[0].by else (len(attributes), [None])
        cells = [
            GridCell(
                found.get((model, by), []), span, (check, model, label, by) not in inapplicable
            )
            for model in models
            for by in columns
        ]
        limits = sorted({each.limit for each in members if each.limit is not None})
        rows.append(
            GridRow(describe(check).name, label, limits, members[0].higher_is_better, cells)
        )
    return rows
