"""A table file of any format, told by its content and not by its name, into a frame."""

import gzip
import io
import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from fairtest.data.column import TEXT, typed_text
from fairtest.data.delimited import read_delimited
from fairtest.data.encodings import as_utf8
from fairtest.data.layout import ROWS_SAMPLED, header_position, is_empty, under_header
from fairtest.errors import InputError

MOST_EXPANSION = 200
ALWAYS_UNPACKED = 100_000_000


class Content(NamedTuple):
    frame: pd.DataFrame
    notes: list[str]
    delimiter: str | None = None


def read_file(path: Path) -> Content:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the table {path}: {error.strerror}. Correct the path; in a config, it "
            "starts at the config's folder."
        ) from None
    if data.startswith(b"\x1f\x8b"):
        data = _gunzipped(data, path.name)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_parquet(data, path.name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, path.name)
    data, notes = as_utf8(data, path.name)
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is only a Git LFS pointer. Fetch it with `git lfs pull`.")
    if re.match(rb'\s*((//|```).*\s+)?(\[\s*)?\{\s*"', data):
        try:
            return Content(_read_json(data.decode(), path.name), notes)
        except (RecursionError, UnicodeError):
            raise _damaged(path.name, "JSON") from None
    frame, passed_over, delimiter = read_delimited(data, path.name)
    return Content(frame, notes + passed_over, delimiter)


def refuse_bomb(packed: int, unpacked: int, name: str) -> None:
    if unpacked > _most_unpacked(packed):
        raise InputError(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, which is the limit "
            f"beyond {ALWAYS_UNPACKED // 10**6} MB. If it is sound, save it uncompressed."
        )


def _most_unpacked(packed: int) -> int:
    return max(ALWAYS_UNPACKED, MOST_EXPANSION * packed)


def _gunzipped(data: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while block := file.read(1 << 24):
                unpacked.write(block)
                refuse_bomb(len(data), unpacked.tell(), name)
    except (OSError, EOFError, zlib.error):
        raise _damaged(name, "gzip") from None
    return unpacked.getvalue()


def _read_parquet(data: bytes, name: str) -> Content:
    try:
        return Content(pd.read_parquet(pa.BufferReader(data)), [])
    except (pa.ArrowException, OSError, ValueError):
        raise _damaged(name, "Parquet") from None


def _read_workbook(data: bytes, name: str) -> Content:
    """The largest visible sheet. The others are usually notes, a key or a summary."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                refuse_bomb(len(data), sum(entry.file_size for entry in archive.infolist()), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {
            sheet.name: _text_rows(book.get_sheet_by_name(sheet.name).to_python())
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile):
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
    frame, notes = under_header(body, header, position)
    if grids:
        notes.append(f"Of the workbook's sheets, only the largest, {title!r}, was read.")
    return Content(frame, notes)


def _text_rows(grid: list[list[Any]]) -> list[list[str]]:
    rows = ([typed_text(cell) for cell in row] for row in grid)
    return [row for row in rows if not is_empty(row)]


def _read_json(text: str, name: str) -> pd.DataFrame:
    """JSON Lines, or one array of objects. Numbers stay text, so that long ids keep every digit."""

    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"In {name}, data row {len(records) + 1} repeats a key. Keep one.")
        return dict(pairs)

    decoder = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=record)
    records: list[Any] = []
    gap = re.compile(r"[\s,]*")
    position = len(text) - len(text.lstrip())
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
            position = space.end() if (space := gap.match(text, end)) else end
    except json.JSONDecodeError as error:
        raise InputError(
            f"In {name}, line {error.lineno} is not valid JSON ({error.msg}). Write one object "
            "per line."
        ) from None
    by_column = len(records) == 1 and all(isinstance(v, dict | list) for v in records[0].values())
    if by_column or not all(isinstance(row, dict) for row in records):
        raise InputError(
            f"{name} does not hold one JSON object per row. From pandas, save it with "
            'to_json(orient="records", lines=True).'
        )
    frame = pd.DataFrame(records, dtype=object)
    nested = {key for key in frame if any(isinstance(cell, dict | list) for cell in frame[key])}
    return frame.astype({key: TEXT for key in frame if key not in nested})


def _damaged(name: str, kind: str) -> InputError:
    return InputError(f"{name} is a damaged or incomplete {kind} file. Copy or save it again.")
