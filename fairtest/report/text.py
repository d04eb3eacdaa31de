"""A result's groups as plain text, for the terminal."""

from fairtest.measurement import Measurement
from fairtest.report.catalogue import describe
from fairtest.report.tables import ShownColumn, columns_of, name_column
from fairtest.report.words import SPELLINGS, one_line

WIDTH = 110
GAP = "  "


def groups_table(measurement: Measurement) -> str:
    """One row a group, with the columns that fit a terminal. Empty if there are no groups."""
    if not measurement.groups:
        return ""
    metric = describe(measurement.check).metric
    columns = columns_of(list(measurement.groups.values()))
    columns = [column for column in columns if not column.key.endswith("_relative")]
    columns.sort(key=lambda column: column.key != metric)
    shown = [_lines(name_column(measurement.by or "group", measurement.groups), intervals=False)]
    for column in columns:
        lines = _lines(column, intervals=metric in (None, column.key))
        too_wide = sum(len(each[0]) + len(GAP) for each in shown) + len(lines[0]) > WIDTH
        if too_wide and len(shown) > 1:
            break
        shown.append(lines)
    return "\n".join(GAP.join(row).rstrip() for row in zip(*shown, strict=True))


def _lines(column: ShownColumn, *, intervals: bool) -> list[str]:
    cells = [SPELLINGS.get(column.key, column.heading)]
    for entry in column.entries:
        ends = entry.interval.replace(" to ", ", ")
        cells.append(f"{entry.text} [{ends}]" if intervals and ends else entry.text)
    cells = [one_line(cell) for cell in cells]
    width = max(map(len, cells))
    return [cell.rjust(width) if column.numeric else cell.ljust(width) for cell in cells]
