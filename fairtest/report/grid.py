"""The overview: checks down, attributes across, and as many models side by side as fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from fairtest.core.collate import grouped
from fairtest.gate.results import Finding
from fairtest.report.decision import Decision
from fairtest.report.outline import attribute_order

MOST_COLUMNS = 8


@dataclass(frozen=True)
class GridCell:
    findings: list[Finding]
    span: int
    absence: str
    """Why it has no finding, if it has none."""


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


def grids(decision: Decision) -> list[Grid]:
    """Models that took different checks, such as an encoder and its heads, get a grid each."""
    made = []
    ordered = sorted(
        decision.results.checks,
        key=lambda f: (f.model is None, f.is_previous, f.model or ""),
    )
    by_model = grouped(ordered, lambda f: f.model)

    def checks_of(model: str | None) -> frozenset[str]:
        return frozenset(each.check for each in by_model[model] if each.form != "decline")

    for models in grouped(by_model, checks_of).values():
        named = {f.by for model in models for f in by_model[model] if f.by}
        attributes: list[str | None] = [*sorted(named, key=attribute_order)] or [None]
        count = ceil(len(models) / max(1, MOST_COLUMNS // len(attributes)))
        at_once = ceil(len(models) / count)
        for start in range(0, len(models), at_once):
            some = models[start : start + at_once]
            findings = [finding for model in some for finding in by_model[model]]
            made.append(Grid(some, attributes, _rows(decision, findings, some, attributes)))
    return made


def _rows(
    decision: Decision,
    findings: Sequence[Finding],
    models: list[str | None],
    attributes: list[str | None],
) -> list[GridRow]:
    results, catalogue = decision.results, decision.catalogue

    def place(finding: Finding) -> tuple[object, ...]:
        topic, check = catalogue[finding.check].position
        return topic, finding.label or "", check, finding.by is None, finding.previous or ""

    absent = {(e.check, e.model, e.label, e.by): "does not apply" for e in results.not_applicable}
    off = (each for each in results.plan.findings if each.role == "off")
    absent |= {(e.check, e.model, e.label, e.by): "switched off" for e in off}
    earlier = {finding.model for finding in findings if finding.is_previous}
    rows = []
    for members in grouped(sorted(findings, key=place), place).values():
        check, label = members[0].check, members[0].label
        has_no_part = members[0].form == "decline"  # for the release that it is measured against
        found = grouped(members, lambda each: (each.model, each.by))
        span, columns = (1, attributes) if members[0].by else (len(attributes), [None])
        cells = [
            GridCell(
                found.get((model, by), []),
                span,
                ""
                if has_no_part and model in earlier
                else absent.get((check, model, label, by), "not run"),
            )
            for model in models
            for by in columns
        ]
        limits = sorted({each.limit for each in members if each.limit is not None})
        name = catalogue[check].name + (f" since {since}" if (since := members[0].previous) else "")
        rows.append(GridRow(name, label, limits, members[0].higher_is_better, cells))
    return rows
