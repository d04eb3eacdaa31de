"""Tables as plain text, for the terminal."""

from collections.abc import Sequence

from fairtest.core.measurement import Measurement
from fairtest.report.catalogue import Catalogue
from fairtest.report.evidence import harm_records
from fairtest.report.formatting import RELATIVE, SPELLINGS, one_line
from fairtest.report.tables import Record, ShownColumn, columns_of, name_column

WIDTH = 110
GAP = "  "


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def groups_table(found: Measurement, catalogue: Catalogue | None = None) -> str:
    """One row a group, with the columns that fit a terminal. Empty if there are no groups."""
    catalogue = catalogue or Catalogue()
    if catalogue[found.check].form == "decline" and found.harms:
        return _whole(harm_records(found, catalogue, None))
    if not found.groups:
        return ""
    metric = found.metric or catalogue[found.check].metric
    columns = columns_of(list(found.groups.values()))
    columns = [column for column in columns if not column.key.endswith(RELATIVE)]
    columns.sort(key=lambda column: column.key != metric)
    shown = [_cells(name_column(found.by or "group", found.groups), intervals=False)]
    for column in columns:
        cells = _cells(column, intervals=metric in (None, column.key))
        too_wide = sum(len(each[0]) + len(GAP) for each in shown) + len(cells[0]) > WIDTH
        if too_wide and len(shown) > 1:
            break
        shown.append(cells)
    return "\n".join(aligned(list(zip(*shown, strict=True))))


def _whole(records: list[Record]) -> str:
    columns = [_cells(column, intervals=True) for column in columns_of(records)]
    return "\n".join(aligned(list(zip(*columns, strict=True))))


def _cells(column: ShownColumn, *, intervals: bool) -> list[str]:
    cells = [SPELLINGS.get(column.key, column.heading)]
    for entry in column.entries:
        ends = ", ".join(entry.ends)
        cells.append(f"{entry.text} [{ends}]" if intervals and ends else entry.text)
    cells = [one_line(cell) for cell in cells]
    width = max(map(len, cells))
    return [cell.rjust(width) if column.numeric else cell.ljust(width) for cell in cells]
