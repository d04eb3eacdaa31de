"""A table file of any format, told by its content and not by its name, into a frame."""

import fnmatch
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from fairtest.core.errors import InputError
from fairtest.core.notes import Fact, Note
from fairtest.data.column import TEXT, typed_text
from fairtest.data.delimited import read_delimited, read_features
from fairtest.data.layout import ROWS_SAMPLED, header_position, is_empty, under_header
from fairtest.data.limits import (
    ALWAYS_UNPACKED_PARQUET,
    MOST_SHEET_CELLS,
    refuse_shape,
    refuse_size,
)

_UNICODE = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CODE_PAGES = ["cp1252", "cp1251", "gb18030", "cp932", "cp949", "cp950"]
"""What Excel saves as CSV in the West, Russia, China, Japan, Korea and Taiwan."""
_BYTES_PER_CELL = 8


class Content(NamedTuple):
    frame: pd.DataFrame
    notes: list[Note]
    delimiter: str | None = None


def read_file(path: Path) -> Content:
    name = path.name
    try:
        size = path.stat().st_size
        refuse_size(size, size, name)
        if (features := read_features(path)) is not None:
            return Content(features, [])
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the table {path}: {error.strerror}. Correct the path; in a config, it "
            "starts at the config's folder."
        ) from None
    if data.startswith(b"\x1f\x8b"):
        data = _gunzipped(data, name)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_parquet(data, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, name)
    data, notes = _as_utf8(data, name)
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is only a Git LFS pointer. Fetch it with `git lfs pull`.")
    if re.match(rb'\s*((//|```).*\s+)?(\[\s*)?\{\s*"', data):
        return _read_json(data, name, notes)
    frame, passed_over, delimiter = read_delimited(data, name)
    return Content(frame, notes + passed_over, delimiter)


def _as_utf8(data: bytes, name: str) -> tuple[bytes, list[Note]]:
    """The text with \\n for line ends, and a note if it is not Unicode."""
    # A table is no prose, so it is judged leniently.
    found = from_bytes(
        data, cp_isolation=_UNICODE + _CODE_PAGES, threshold=3, preemptive_behaviour=False
    )
    # The library's own choice takes cp1252's "µm" for Korean. Other scripts come as whole words.
    is_utf8 = any(each.encoding == "utf_8" for each in found)
    is_western = is_utf8 or not re.search(rb"[\x80-\xff]{4}", data)
    reading = min(
        found,
        key=lambda r: (r.encoding != "utf_8", is_western != ("cp1252" in r.could_be_from_charset)),
        default=None,
    )
    data = str(reading).replace("\ufeff", "").rstrip("\0\x1a").encode()
    if reading is None or b"\0" in data:
        raise InputError(
            f"{name} is not a table that fairtest reads. Save it as CSV, TSV or JSON Lines in "
            "UTF-8, or as Parquet or xlsx; of compressed files, only gzip is read."
        )
    page = "cp1252" if "cp1252" in reading.could_be_from_charset else reading.encoding
    advice = "If names look wrong, save it as UTF-8."
    note: Note = Fact(
        "The table is not in UTF-8. The encoding that was assumed", page, advice=advice
    )
    notes = [] if reading.encoding in _UNICODE else [note]
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), notes


def _gunzipped(data: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while block := file.read(1 << 24):
                unpacked.write(block)
                refuse_size(len(data), unpacked.tell(), name)
    except (OSError, EOFError, zlib.error):
        raise _damaged(name, "gzip") from None
    return unpacked.getvalue()


def _read_parquet(data: bytes, name: str) -> Content:
    try:
        for size in _parquet_sizes(data, name):
            refuse_size(len(data), size, name, ALWAYS_UNPACKED_PARQUET)
        return Content(pd.read_parquet(pa.BufferReader(data)), [])
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise _damaged(name, "Parquet") from None


def _parquet_sizes(data: bytes, name: str) -> Iterator[int]:
    """Its size in memory, known better at each step. Each is safe if the last was allowed."""
    import pyarrow.parquet

    layout = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    refuse_shape(layout.num_rows, layout.num_columns, name)
    groups = map(layout.row_group, range(layout.num_row_groups))
    chunks = [group.column(place) for group in groups for place in range(layout.num_columns)]
    size = sum(max(c.total_uncompressed_size, _BYTES_PER_CELL * c.num_values) for c in chunks)
    yield size
    # A text that is stored once may stand in every row.
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=list(texts))
    for column in texts & set(file.schema_arrow.names):
        for cells in file.read([column]).column(0).chunks:
            if pa.types.is_dictionary(cells.type):
                lengths = pc.binary_length(cells.dictionary).take(cells.indices)
                size += pc.sum(lengths, min_count=0).as_py()
        yield size


def _read_workbook(data: bytes, name: str) -> Content:
    """The largest visible sheet. The others are usually notes, a key or a summary."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                refuse_size(len(data), sum(entry.file_size for entry in archive.infolist()), name)
                for sheet in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                    _refuse_far_cell(archive.read(sheet), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {
            sheet.name: _text_rows(
                book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            )
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InputError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, or is another "
            "kind of archive. Save the table again as xlsx or CSV."
        ) from None
    grids = {title: rows for title, rows in grids.items() if rows}
    if not grids:
        raise InputError(f"{name} is empty. It needs a header and a row per image.")
    title = max(grids, key=lambda title: len(grids[title]) * len(grids[title][0]))
    rows = grids.pop(title)
    position = header_position(rows[:ROWS_SAMPLED], name)
    header = rows[position]
    if twins := [other for other, grid in grids.items() if header in grid[:ROWS_SAMPLED]]:
        raise InputError(
            f"In {name}, the sheets {title!r} and {twins[0]!r} have the same columns. Save the "
            "one to audit as a file of its own."
        )
    body = pd.DataFrame(rows[position + 1 :], columns=range(len(header)), dtype=TEXT)
    frame, notes = under_header(body, header, position, name)
    if grids:
        notes.append(Fact("Of the workbook's sheets, only the largest was read", repr(title)))
    return Content(frame, notes)


def _refuse_far_cell(sheet: bytes, name: str) -> None:
    """A sheet is read as a full grid, so one stray value can ask for more memory than there is."""
    rows = width = 0
    for cell in re.finditer(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>', sheet):
        rows, width = max(rows, int(cell[2])), max(width, _column_number(cell[1]))
    if rows * width > MOST_SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} spans {rows:,} rows and {width:,} columns, and the limit is "
            f"{MOST_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
        )


@cache
def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))


def _text_rows(grid: list[list[Any]]) -> list[list[str]]:
    rows = ([typed_text(cell) for cell in row] for row in grid)
    return [row for row in rows if not is_empty(row)]


def _read_json(data: bytes, name: str, notes: list[Note]) -> Content:
    """JSON Lines, or an array of objects. Numbers stay text, so that long ids keep every digit."""

    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"In {name}, an object repeats a key. Keep one.")
        return dict(pairs)

    if not data.lstrip().startswith(b"["):
        data = b"[" + re.sub(rb"\}(?=\s*\n\s*\{)", b"},", data.rstrip(b", \n")) + b"]"
    try:
        rows = json.loads(data, parse_float=str, parse_int=str, object_pairs_hook=record)
        if len(rows) == 1 and (lists := dict(_object_lists(rows[0]))):  # a log around its rows
            key = max(lists, key=lambda key: len(json.dumps(lists[key][:ROWS_SAMPLED])))
            rows, notes = (
                lists[key],
                [*notes, Fact("The list that was read as the rows", repr(key))],
            )
        by_column = len(rows) == 1 and all(isinstance(v, dict | list) for v in rows[0].values())
        if by_column or not all(isinstance(row, dict) for row in rows):
            raise InputError(
                f"{name} does not hold one JSON object per row. From pandas, save it with "
                'to_json(orient="records", lines=True).'
            )
        keys = len({key for row in rows for key in row})
        refuse_shape(len(rows), keys, name)
        refuse_size(len(data), len(rows) * keys * _BYTES_PER_CELL, name)
        frame = pd.DataFrame(rows, dtype=object)
        nested = {key for key in frame if any(isinstance(cell, dict | list) for cell in frame[key])}
        return Content(frame.astype({key: TEXT for key in frame if key not in nested}), notes)
    except json.JSONDecodeError as error:
        raise InputError(
            f"In {name}, line {error.lineno} is not valid JSON ({error.msg}). Write one object "
            "per line."
        ) from None
    except (RecursionError, UnicodeError):
        raise _damaged(name, "JSON") from None


def _object_lists(value: Any, key: str = "") -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _object_lists(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value[1:] and isinstance(value[0], dict):
        yield key, value


def _damaged(name: str, kind: str) -> InputError:
    return InputError(f"{name} is a damaged or incomplete {kind} file. Copy or save it again.")
