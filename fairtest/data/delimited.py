"""CSV and its relatives. Every cell stays text, so that NA and 012 are kept as typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairtest.core.errors import InputError
from fairtest.core.notes import Note
from fairtest.data.column import TEXT
from fairtest.data.layout import ROWS_SAMPLED, header_position, is_empty, under_header
from fairtest.data.limits import MOST_COLUMNS, refuse_shape, refuse_size

DELIMITERS = "\t;,|"  # a tie goes to the first: commas also occur inside cells
FEWEST_STREAMED_FEATURES = 128
_SAMPLED_BYTES = 1 << 20
_LONGEST_CELL = 1 << 24
_BLOCK_BYTES = 1 << 22
_CELLS_PER_BATCH = 200_000


def read_delimited(data: bytes, name: str) -> tuple[pd.DataFrame, list[Note], str]:
    """The table in UTF-8 text, notes on lines that were passed over, and the delimiter."""
    top = data[: data.find(b"\n")]
    refuse_shape(data.count(b"\n") - 1, 1 + max(map(top.count, DELIMITERS.encode())), name)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if declared := re.match(rb'"?sep=([ -~\t])"?.*\n', data):  # Excel's hint
        delimiter, data = declared[1].decode(), b"\n" + data[declared.end() :]
    else:
        delimiter = _delimiter(data)
    sample = list(islice(_records(data, delimiter, name), ROWS_SAMPLED))
    if not sample:
        raise InputError(f"{name} is empty. It needs a header and a row per image.")
    position = header_position([row for _, row in sample], name)
    header_end, header = sample[position]
    while not header[-1].strip() and len(header) > 1:
        header = header[:-1]
    refuse_shape(0, len(header), name)
    below = [row for _, row in sample[position + 1 :]]
    if below and all(len(row) == len(header) + 1 for row in below) and _has_row_names(data, below):
        header = ["", *header]
    body = _read_quickly(data, delimiter, header_end, len(header))
    if body is None:
        body = _read_carefully(data, delimiter, header_end, len(header), name)
    frame = body.to_pandas(types_mapper=lambda _: TEXT)
    return *under_header(frame, header, position, name), delimiter


def read_features(path: Path) -> pd.DataFrame | None:
    """A plain CSV or TSV file with a run of numbered columns of fractions; None for any other.

    As text, embeddings would take several times their size, so these columns are read block by
    block into one matrix. The others stay as typed.
    """
    with path.open("rb") as file:
        start = [file.readline(_LONGEST_CELL).decode("utf-8-sig", "replace") for _ in range(2)]
        delimiter = "\t" if "\t" in start[0] else ","
        header, first = (line.rstrip("\r\n").split(delimiter) for line in start)
        if len(header) > MOST_COLUMNS:  # too wide, or JSON on one line
            return None
        header = [re.sub(r'^"(.*)"$', r"\1", title) for title in header]
        runs = groupby(range(len(header)), lambda place: re.sub("[0-9]+$", "0", header[place]))
        run = max((list(places) for _, places in runs), key=len)
        fractions = sum("." in cell for cell in first)
        if min(len(run), 4 * fractions) < FEWEST_STREAMED_FEATURES or re.search(
            '["\r\ufffd]', "".join(header)
        ):
            return None
        count = 1 + sum(not line.isspace() for line in file)
    refuse_shape(count, len(header), path.name)
    refuse_size(path.stat().st_size, count * len(run) * 8, path.name)
    names = [str(place) for place in range(len(header))]
    features = names[run[0] : run[-1] + 1]
    types = dict.fromkeys(names, pa.large_string()) | dict.fromkeys(features, pa.float64())
    matrix, others, done = np.empty((count, len(run))), [], 0
    try:
        with path.open("rb") as file:
            file.readline()
            while block := b"".join(file.readlines(_BLOCK_BYTES)):
                rows = pyarrow.csv.read_csv(
                    pa.BufferReader(block),
                    pyarrow.csv.ReadOptions(
                        column_names=names, use_threads=False, block_size=len(block) + 1
                    ),
                    pyarrow.csv.ParseOptions(delimiter=delimiter),
                    pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
                )
                matrix[done : done + len(rows)] = np.column_stack(rows.select(features).columns)
                others.append(rows.drop_columns(features).to_pandas(types_mapper=lambda _: TEXT))
                done += len(rows)
    except ValueError:  # Arrow's too
        return None
    rest = pd.concat(others, ignore_index=True)
    parts = [rest.iloc[:, : run[0]], pd.DataFrame(matrix, copy=False), rest.iloc[:, run[0] :]]
    return pd.concat(parts, axis=1).set_axis(header, axis=1) if done == count else None


def _records(
    data: bytes, delimiter: str, name: str, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its last line."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="ignore", newline="")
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


def _delimiter(data: bytes) -> str:
    """The one that parts most of the first rows into the same number of cells, or else a comma."""

    def share(delimiter: str) -> float:
        rows = islice(_records(data[:_SAMPLED_BYTES], delimiter, ""), ROWS_SAMPLED)
        widths = Counter(len(row) for _, row in rows if not row[0].startswith("#"))
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)

    shares = {delimiter: share(delimiter) for delimiter in DELIMITERS}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.5 else ","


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
