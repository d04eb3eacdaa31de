"""The report's tables as CSV files, with unrounded values."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator

from fairtest.core.charts import Table
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding, Results
from fairtest.report import sentences
from fairtest.report.decision import Decision
from fairtest.report.formatting import prompt_of
from fairtest.report.tables import chart_listing, file_of, record_of

Row = list[tuple[str, Cell]]

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads names that are not ASCII


def files(results: Results) -> dict[str, str]:
    """The text of each file, by its name. A table with no rows has no file."""
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    for stem, row in _rows(results):
        tables[stem].append(row)
    return {f"{stem}.csv": _csv(rows) for stem, rows in tables.items()}


def _rows(results: Results) -> Iterator[tuple[str, Row]]:
    decision = Decision(results)
    for finding in results.checks:
        which: Row = list(finding.scope._asdict().items())
        yield "checks", which + _outcome(finding, decision)
        for group, cells in finding.groups.items():
            yield "groups", [*which, ("group", group), *cells.items()]
        for harm in finding.harms:
            yield (
                "harms",
                [*which, *(item for item in harm if item[0] != "parts"), *harm.parts.items()],
            )
        for comparison in finding.comparisons:
            yield "comparisons", [*which, *comparison.items()]
        for chart in (chart for chart in finding.charts if chart.kind == "response"):
            for point in chart_listing(chart).records:
                yield "curves", [*which, ("chart", chart.title), *point.items()]
        for table in finding.tables:
            title: Row = [("table", table.title)]
            for row in _table_rows(table):
                yield file_of(table).removesuffix(".csv"), which + title + row
    for off in results.plan.findings:
        if off.role == "off":
            yield "switched-off", [*off.scope._asdict().items(), ("why", off.why)]
    for dataset in results.datasets:
        which = [("dataset", dataset.fingerprint)]
        for row in _table_rows(dataset.cohort) if dataset.cohort else []:
            yield "cohort", which + row
        for left_out in dataset.left_out:
            yield "left-out", [*which, ("reason", left_out.reason), ("rows", left_out.rows)]


def _outcome(finding: Finding, decision: Decision) -> Row:
    keys = ["estimate", "low", "high", "limit", "higher_is_better", "verdict", "blocks", "message"]
    keys += ["role", "state", "why", "limit_why", "up_to", "no_claim", "unit"]
    row: Row = [(key, getattr(finding, key)) for key in keys]
    waiver, step = finding.waiver or finding.lapsed_waiver, decision.step(finding)
    row += [
        ("waiver", waiver.state if waiver else None),
        ("in_cases", decision.opening(finding)),
        ("uncertified_groups", sentences.in_doubt(finding)),
        ("next_step", step.text if step else None),
        ("prompt", prompt_of(finding)),
    ]
    if mix := finding.case_mix:
        row += [("adjusted", mix.estimate), ("adjusted_low", mix.low), ("adjusted_high", mix.high)]
    return row


def _table_rows(table: Table) -> list[Row]:
    return [list(zip(table.columns, row, strict=False)) for row in table.rows]


def _csv(rows: list[Row]) -> str:
    records = [record_of(row) for row in rows]
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(record.get(key)) for key in columns] for record in records)
    return BYTE_ORDER_MARK + text.getvalue()


def _inert(value: Cell) -> Cell:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, list):
        value = " | ".join(value)
    if isinstance(value, str) and re.match(r"[\t\r]|\s*[=+\-@]", value):
        return f"'{value}"
    return value
