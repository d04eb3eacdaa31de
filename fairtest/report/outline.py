"""The order of the page: the overview grid, and a section for each topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairtest.details import Cell
from fairtest.report.axes import Axis, axis_for
from fairtest.report.catalogue import Check, Topic, describe, position
from fairtest.report.evidence import Evidence, distinct, gather, grouped, lift_common
from fairtest.report.results import Finding, Results
from fairtest.result import Measurement

MOST_GRID_COLUMNS = 8


@dataclass(frozen=True)
class Block:
    """One label and attribute of a topic. With no findings, it is what the attributes share."""

    label: str | None
    by: str | None
    findings: list[Finding]
    evidence: list[Evidence]

    def own_facts(self, finding: Finding) -> list[tuple[str, Cell]]:
        return [fact for fact in finding.facts.items() if fact not in self._of(finding).facts]

    def own_notes(self, finding: Finding) -> list[str]:
        return [note for note in finding.notes if note not in self._of(finding).notes]

    def _of(self, finding: Finding) -> Evidence:
        return next(each for each in self.evidence if each.model == finding.model)


@dataclass(frozen=True)
class Section:
    topic: Topic
    checks: list[Check]
    findings: list[Finding]
    axis: Axis
    blocks: list[Block]


@dataclass(frozen=True)
class GridRow:
    check: str
    label: str | None
    cells: list[tuple[int, list[Finding]]]
    """Each with the number of columns that it spans."""


@dataclass(frozen=True)
class Grid:
    """Checks down, attributes across, and as many models side by side as fit."""

    models: list[str | None]
    attributes: list[str | None]
    rows: list[GridRow]


def in_reading_order(results: Results) -> list[Finding]:
    """An order that does not depend on the verdicts, so that two releases' reports line up."""
    return sorted(
        results.checks,
        key=lambda each: (position(each.check), each.label or "", _rank(each.by), each.model or ""),
    )


def sections(findings: Sequence[Finding]) -> list[Section]:
    return [
        Section(
            topic,
            distinct(describe(each.check) for each in members),
            members,
            limit_axis(members, (each.limit for each in members)),
            [
                block
                for label, labelled in grouped(members, lambda each: each.label).items()
                for block in _blocks(label, labelled)
            ],
        )
        for topic, members in grouped(findings, lambda each: describe(each.check).topic).items()
    ]


def limit_axis(measurements: Iterable[Measurement], limits: Iterable[float | None]) -> Axis:
    """An axis for the intervals, with room to see both sides of each limit."""
    values = [x for each in measurements for x in (each.estimate, each.low, each.high)]
    room = [x * (1.5 if x <= 0.5 else 1) for x in limits if x is not None]
    return axis_for([0.0, *values, *room], least_span=0.1)


def grids(findings: Sequence[Finding]) -> list[Grid]:
    models = sorted({each.model for each in findings}, key=lambda model: model or "")
    attributes = sorted({each.by for each in findings if each.by}, key=_rank) or [None]
    at_once = max(1, MOST_GRID_COLUMNS // len(attributes))
    return [
        _grid(findings, models[i : i + at_once], list(attributes))
        for i in range(0, len(models), at_once)
    ]


def _rank(by: str | None) -> tuple[int, str]:
    """Intersections come after plain attributes."""
    return (by or "").count("*"), by or ""


def _blocks(label: str | None, findings: list[Finding]) -> list[Block]:
    blocks = [
        Block(label, by, members, [*map(gather, grouped(members, lambda f: f.model).values())])
        for by, members in grouped(findings, lambda each: each.by).items()
    ]
    by_model = grouped((each for block in blocks for each in block.evidence), lambda e: e.model)
    lifted = [lift_common(evidence) for evidence in by_model.values() if len(evidence) > 1]
    common = [each for each in lifted if each.tables or each.charts]
    return [*blocks, Block(label, None, [], common)] if common else blocks


def _grid(
    findings: Sequence[Finding], models: list[str | None], attributes: list[str | None]
) -> Grid:
    def row_of(finding: Finding) -> tuple[str, str | None, bool]:
        return finding.check, finding.label, finding.by is None

    rows = []
    shown = (finding for finding in findings if finding.model in models)
    for (check, label, spanning), members in grouped(shown, row_of).items():
        cells = grouped(members, lambda each: (each.model, each.by))
        span, columns = (len(attributes), [None]) if spanning else (1, attributes)
        row = [(span, cells.get((model, by), [])) for model in models for by in columns]
        rows.append(GridRow(describe(check).name, label, row))
    return Grid(models, attributes, rows)
