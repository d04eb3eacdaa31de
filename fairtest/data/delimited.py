"""CSV and its relatives. Every cell stays text, so that NA and 012 are kept as typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairtest.data.column import TEXT
from fairtest.data.layout import ROWS_SAMPLED, header_position, is_empty, under_header
from fairtest.errors import InputError

DELIMITERS = "\t;,|"  # a tie goes to the first: commas also occur inside cells
_LONGEST_CELL = 1 << 24
_CELLS_PER_BATCH = 200_000


def read_delimited(data: bytes, name: str) -> tuple[pd.DataFrame, list[str], str]:
    """The table in UTF-8 text, notes on lines that were passed over, and the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if declared := re.match(rb'"?sep=([ -~\t])"?.*\n', data):  # Excel's hint
        delimiter, data = declared[1].decode(), b"\n" + data[declared.end() :]
    else:
        delimiter = max(DELIMITERS, key=lambda candidate: _regularity(data, candidate, name))
    sample = list(islice(_records(data, delimiter, name), ROWS_SAMPLED))
    if not sample:
        raise InputError(f"{name} is empty. It needs a header and a row per image.")
    position = header_position([row for _, row in sample], name)
    header_end, header = sample[position]
    while not header[-1].strip() and len(header) > 1:
        header = header[:-1]
    below = [row for _, row in sample[position + 1 :]]
    if below and all(len(row) == len(header) + 1 for row in below) and _has_row_names(data, below):
        header = ["", *header]
    body = _read_quickly(data, delimiter, header_end, len(header))
    if body is None:
        body = _read_carefully(data, delimiter, header_end, len(header), name)
    frame = body.to_pandas(types_mapper=lambda _: TEXT)
    return *under_header(frame, header, position), delimiter


def _records(
    data: bytes, delimiter: str, name: str, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its last line."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            if not is_empty(row):
                yield done, row
    except csv.Error:
        raise InputError(
            f"In {name}, a quotation mark on line {done + 1} is not closed at the end of its "
            'cell. Close it, and write a quotation mark inside a quoted cell as "".'
        ) from None


def _regularity(data: bytes, delimiter: str, name: str) -> float:
    """How evenly this delimiter cuts the first rows, and how well it fits their quotes."""
    sample = data[: 1 << 22]
    sample = sample[: sample.rfind(b"\n") + 1] or sample.decode(errors="ignore").encode()
    rows = [row for _, row in islice(_records(sample, delimiter, name), ROWS_SAMPLED)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Rows of other widths count too, so that a ragged file is refused for being ragged.
    even = max(widths.values(), default=0) + 2 * widths.total()
    stray_quotes = sum(any(cell.endswith('"') for cell in row) for row in rows)
    return (even - stray_quotes / 2) / max(1, len(rows))


def _has_row_names(data: bytes, rows: list[list[str]]) -> bool:
    """R's write.table starts each row, but not the header, with the row's number in quotes."""
    return all(row[0].isdigit() and f'\n"{row[0]}"'.encode() in data for row in rows[:5])


def _read_quickly(data: bytes, delimiter: str, skip: int, width: int) -> pa.Table | None:
    """The rows, or None if anything about them is irregular."""
    if f'{delimiter} "'.encode() in data:
        return None
    start = 0
    for _ in range(skip):
        start = data.find(b"\n", start) + 1 or len(data)
    names = [str(position) for position in range(width)]
    quoted = b'"' in data
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a quotation mark that is never closed swallow the rows after it.
    if quoted and any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in body.columns):
        return None
    return body


def _read_carefully(data: bytes, delimiter: str, skip: int, width: int, name: str) -> pa.Table:
    ragged: list[tuple[int, int]] = []

    def rows() -> Iterator[list[str]]:
        for line, row in _records(data, delimiter, name, strict=True):
            if line > skip and len(row) >= width and is_empty(row[width:]):
                yield row[:width]
            elif line > skip:
                ragged.append((line, len(row)))

    schema = pa.schema([(str(position), pa.large_string()) for position in range(width)])
    batches, remaining = [], rows()
    while batch := list(islice(remaining, 1 + _CELLS_PER_BATCH // width)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), schema=schema))
    if ragged:
        shown = ", ".join(f"line {line} has {cells}" for line, cells in ragged[:3])
        more = f", and {len(ragged) - 3:,} more lines differ" if len(ragged) > 3 else ""
        raise InputError(
            f"The header of {name} names {width} columns, but {shown}{more}. Give each row one "
            f"cell per column, put quotes around cells that hold {delimiter!r} (a decimal comma "
            "too), and delete lines that are not data."
        )
    return pa.Table.from_batches(batches, schema)
