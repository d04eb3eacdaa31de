"""Where the table is in a grid of cells: under a title, between empty rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairtest.core.errors import InputError
from fairtest.core.notes import Fact, Note
from fairtest.data.column import INVISIBLE
from fairtest.data.spelling import NO_VALUE

ROWS_SAMPLED = 200
_ROWS_AT_FOOT = 4
_SUMMARY = re.compile(
    r"(?i)(grand )?(totals?|totale|totaal|sum|summe|somme|gesamt|合计|合計"
    r"|mean|average|avg|median|overall):?"
)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")


def is_empty(row: Sequence[str]) -> bool:
    return not any(cell.strip(INVISIBLE) for cell in row)


def header_position(rows: Sequence[Sequence[str]], name: str) -> int:
    """Which of the first rows, none of them empty, names the columns."""
    filled = [_filled(row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    for position, row in enumerate(rows):
        below = rows[position + 1] if position + 1 < len(rows) else []
        # A comment, or a line such as "Exported:, 1 May" above a longer one of names.
        remark = row[0].startswith("#") or filled[position] <= 2
        if remark and _filled(below) > filled[position] and not any(map(_is_number, below)):
            continue
        if row[0].startswith("#") and below and below[0].startswith("#"):
            continue
        if 2 * filled[position] <= usual:
            continue
        same_kinds = list(map(_is_number, row)) == list(map(_is_number, below))
        if same_kinds and any(_is_number(cell) and not cell.strip().isdigit() for cell in row):
            raise InputError(f"{name} has no header. Add a first row that names the columns.")
        return position
    raise InputError(f"There are no rows in {name}. It needs a header and a row per image.")


def under_header(
    body: pd.DataFrame, header: Sequence[str], lines_above: int, name: str
) -> tuple[pd.DataFrame, list[Note]]:
    """The rows of text under their names, less empty rows and repeats of the header; and notes."""
    empty, repeat = np.ones(len(body), dtype=bool), np.ones(len(body), dtype=bool)
    for position, title in enumerate(header):
        if empty.any() or repeat.any():
            cells = body.iloc[:, position].str.strip(INVISIBLE)
            empty &= (cells == "").to_numpy(dtype=bool)
            repeat &= (cells == title.strip(INVISIBLE)).to_numpy(dtype=bool)
    if not any(title.strip() and not _is_number(title) for title in header):
        repeat[:] = False  # under the names 0, 1, 2 the same numbers are data
    skipped = {
        "Lines above the table's header, which were not read": lines_above,
        "Lines that repeated the table's header, which were not read": int(repeat.sum()),
    }
    notes: list[Note] = [Fact(words, count) for words, count in skipped.items() if count]
    if (empty | repeat).any():
        body = body[~(empty | repeat)].reset_index(drop=True)
    if len(body) > 2 * _ROWS_AT_FOOT:
        _refuse_units(body, name)
        _refuse_totals(body, name)
    return body.set_axis(list(header), axis=1), notes


def _refuse_units(body: pd.DataFrame, name: str) -> None:
    """A first row of words that no other row has, some of them above a column of numbers."""
    if any(map(_is_number, body.iloc[0])):
        return
    said = [
        (cell, below)
        for cell, *below in zip(*body[:ROWS_SAMPLED].to_numpy(), strict=True)
        if cell.strip()
    ]
    over_numbers = all(cell.strip() == "-" for cell, _ in said) or any(
        cell.strip().casefold() not in NO_VALUE
        and any(below)
        and all(_is_number(c) for c in below if c)
        for cell, below in said
    )
    if over_numbers and not any(cell in below for cell, below in said):
        raise InputError(
            f"In {name}, data row 1, just under the header, has words above columns of numbers. "
            "It seems to hold units or descriptions. Delete that row."
        )


def _refuse_totals(body: pd.DataFrame, name: str) -> None:
    """A row at the foot that is called a total or a mean, or has a column's sum, and has blanks."""
    above = body[:-_ROWS_AT_FOOT]
    for row in range(len(above), len(body)):
        cells = [cell.strip(INVISIBLE) for cell in body.iloc[row]]
        first = next(place for place, cell in enumerate(cells) if cell)
        if _SUMMARY.fullmatch(cells[first]):
            # In a column of words, it may be a value like any other.
            others = above.iloc[:, first]
            found = not others.eq(cells[first]).any() and (first == 0 or "" in cells)
        else:
            found = first > 0 and any(_is_sum(c, body.iloc[:row, n]) for n, c in enumerate(cells))
        if found:
            raise InputError(
                f"In {name}, data row {row + 1:,} of {len(body):,} seems to hold totals or means, "
                "not a case. Delete that row, and any like it."
            )


def _is_sum(cell: str, above: "pd.Series[str]") -> bool:
    if not _is_number(cell):
        return False
    total, numbers = float(cell.replace(",", ".")), above.str.replace(",", ".")
    sample = pd.to_numeric(numbers[:ROWS_SAMPLED], errors="coerce")
    if not total > 2 * sample.max() > 0 or total < 0.99 * sample.sum():
        return False
    return bool(np.isclose(pd.to_numeric(numbers, errors="coerce").sum(), total, rtol=1e-3))


def _filled(row: Sequence[str]) -> int:
    cells = [bool(cell.strip(INVISIBLE)) for cell in row]
    # A saved index has no name.
    return sum(cells) + (len(cells) > 1 and not cells[0] and all(cells[1:]))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
