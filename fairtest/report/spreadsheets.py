"""The report's tables as CSV files, with unrounded figures."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator

from fairtest.core.charts import Table
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding, Results
from fairtest.report import cases
from fairtest.report.catalogue import Catalogue
from fairtest.report.frequencies import span_of
from fairtest.report.tables import record_of
from fairtest.report.words import prompt_of

Row = list[tuple[str, Cell]]

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads names that are not ASCII
LONGEST_STEM = 60


def files(results: Results) -> dict[str, str]:
    """The text of each file, by its name. A table with no rows has no file."""
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    for stem, row in _rows(results):
        tables[stem].append(row)
    return {f"{stem}.csv": _csv(rows) for stem, rows in tables.items()}


def _rows(results: Results) -> Iterator[tuple[str, Row]]:
    catalogue = Catalogue(results.own_checks)
    for finding in results.checks:
        which: Row = [(key, getattr(finding, key)) for key in ("check", "model", "label", "by")]
        yield "checks", which + _verdict(finding, catalogue)
        for group, figures in finding.groups.items():
            yield "groups", [*which, ("group", group), *figures.items()]
        for comparison in finding.comparisons:
            yield "comparisons", [*which, *comparison.items()]
        for change in finding.change.groups if finding.change else []:
            yield "baseline-groups", [*which, *change]
        for table in finding.tables:
            title: Row = [("table", table.title)]
            for row in _table_rows(table):
                yield f"table-{_stem(table.title)}", which + title + row
    for off in results.plan.findings:
        if off.role == "off":
            yield "switched-off", [*off.scope._asdict().items(), ("why", off.why)]
    for dataset in results.datasets:
        which = [("dataset", dataset.fingerprint)]
        for row in _table_rows(dataset.cohort) if dataset.cohort else []:
            yield "cohort", which + row
        for left_out in dataset.left_out:
            yield "left-out", [*which, ("reason", left_out.reason), ("rows", left_out.rows)]


def _verdict(finding: Finding, catalogue: Catalogue) -> Row:
    keys = ("estimate", "low", "high", "limit", "higher_is_better", "verdict", "blocks", "message")
    row: Row = [(key, getattr(finding, key)) for key in keys]
    waiver = finding.waiver or finding.lapsed_waiver
    row += [
        ("waiver", waiver.state if waiver else None),
        ("role", finding.role),
        ("state", finding.state),
        ("why", finding.why),
        ("limit_why", finding.limit_why),
        ("in_cases", cases.opening(finding, catalogue)),
        ("uncertified_groups", cases.uncertified(finding) if finding.verdict else []),
        ("next_step", cases.next_step(finding)),
        ("prompt", prompt_of(finding)),
    ]
    if adjusted := span_of(finding.facts, "adjusted"):
        row += zip(("adjusted", "adjusted_low", "adjusted_high"), adjusted, strict=True)
    if finding.change:
        row += [(f"baseline_{key}", value) for key, value in finding.change if key != "groups"]
    return row


def _table_rows(table: Table) -> list[Row]:
    return [list(zip(table.columns, row, strict=False)) for row in table.rows]


def _stem(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:LONGEST_STEM].strip("-") or "other"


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
