"""The one reader of tables, whatever their format."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.errors import InputError, unknown
from fairtest.core.notes import Note
from fairtest.data.column import INVISIBLE, TEXT, InputColumn, TableFacts
from fairtest.data.formats import read_file
from fairtest.data.limits import MOST_BYTES, refuse_shape, refuse_size
from fairtest.data.spelling import fits, header_spelling

MOST_LISTED_OBJECTS = 4
"""Of a list of objects in a cell, only the first few become columns."""
# What pandas, R and spreadsheets leave of a saved index.
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)*|\.\.\.\d+|__index_level_\d+__)?")
_WRAPPED = r"(?:tensor\(|\[)\[* *(-?[0-9][-+.0-9e]*) *\]*(?:, [a-z_]+=[^)]*)?[\])]"


@dataclass(frozen=True, repr=False, eq=False)
class InputTable:
    """Named columns. Those of a text file hold text, exactly as it was typed."""

    frame: pd.DataFrame
    name: str
    source_rows: NDArray[np.intp]
    """Per row, its position in the table as read."""
    source_index: pd.Index
    """The index of the table as read."""
    path: Path | None = None
    notes: tuple[Note, ...] = ()
    repeated: frozenset[str] = frozenset()
    """Names that head several columns of different content."""
    commas_likely: bool = False
    saved_index: bool = False
    """Whether the file has an unnamed index column that does not just count its rows."""
    patient: str | None = None
    """The column of patients' ids, and the pattern that finds them in its cells."""
    patient_pattern: str | None = None
    origins: dict[str, tuple[str, NDArray[np.intp]]] = field(default_factory=dict)
    """For a joined column: its table's name, and the row there of each row as read here."""
    shadowed: dict[str, str] = field(default_factory=dict)
    """For a column that a joined table has too: that table's name."""
    _columns: dict[str, InputColumn] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<table of {len(self):,} rows>"

    @property
    def source_size(self) -> int:
        return len(self.source_index)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str) -> str | None:
        """The header that `name` stands for: itself, or the one that differs in case or spacing."""
        if name in self.frame.columns:
            return name
        alike = [other for other in self.names if header_spelling(other) == header_spelling(name)]
        if len(alike) > 1:
            raise InputError(
                f"{name!r} could be any of the columns {', '.join(map(repr, alike))} of "
                f"{self.name}. Spell it exactly."
            )
        return alike[0] if alike else None

    def column(self, name: str) -> InputColumn:
        header = self.find(name)
        if header is None:
            raise unknown("column", name, self.names, self.name)
        if header in self.repeated:
            raise InputError(
                f"Several columns of {self.name} are called {header!r}, and they differ. "
                "Rename or delete all but one."
            )
        if header not in self._columns:
            name, rows = self.origins.get(header, (self.name, None))
            rows = self.source_rows if rows is None else rows[self.source_rows]
            cells = _unwrapped(self.frame[header])
            self._columns[header] = InputColumn(header, cells, name, rows, self._facts)
        return self._columns[header]

    def columns(self) -> list[InputColumn]:
        """Those whose name is their own."""
        return [self.column(name) for name in self.names if name not in self.repeated]

    @cached_property
    def _facts(self) -> TableFacts:
        return TableFacts(self.frame, self.commas_likely, self.patient, self.patient_pattern)

    def named(self, names: Iterable[str]) -> list[str]:
        """The headers that `names` stand for, in which * is any text."""
        headers: list[str] = []
        for name in names:
            header = self.find(name)
            found = [header] if header else [other for other in self.names if fits(other, [name])]
            if not found:
                raise unknown("column", name, self.names, self.name)
            headers += found
        return list(dict.fromkeys(headers))

    def foreign_to(self, other: "InputTable") -> list[str]:
        """Its columns that `other` lacks."""
        return [name for name in self.names if not other.find(name)]

    def take(self, rows: NDArray[np.intp]) -> "InputTable":
        return replace(self, frame=self.frame.iloc[rows], source_rows=self.source_rows[rows])


def read_table(source: str | os.PathLike[str] | pd.DataFrame | InputTable) -> InputTable:
    """A CSV, TSV, JSON Lines, Parquet or Excel file, gzipped or not, or a DataFrame."""
    if isinstance(source, InputTable):
        return source
    if isinstance(source, pd.DataFrame):
        return frame_table(source, "the DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source)
    frame, notes, delimiter = read_file(path)
    table = frame_table(frame, path.name)
    return replace(table, path=path, notes=tuple(notes), commas_likely=delimiter == ";")


def _unwrapped(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """One number, where it was saved as NumPy or torch prints it: [0.3] or tensor(2)."""
    if cells.dtype != TEXT or not len(cells) or not re.fullmatch(_WRAPPED, str(cells.iloc[0])):
        return cells
    return cells.str.replace(f"^{_WRAPPED}$", r"\1", regex=True)


def _with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy in which a named index, such as patient_id, is a column too."""
    frame = frame.copy(deep=False)
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            frame[name] = frame.index.get_level_values(level)
    return frame


def _with_dotted_names(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Nested objects, and lists of them, as a column for each field: choices.0.message.content."""

    def fields(cell: Any) -> dict[Any, Any] | None:
        if isinstance(cell, list | np.ndarray) and len(cell):
            return (
                dict(enumerate(cell[:MOST_LISTED_OBJECTS])) if isinstance(cell[0], dict) else None
            )
        return cell if isinstance(cell, dict) else None

    parts, nested = [], False
    for header, cells in frame.items() if (frame.dtypes == "object").any() else ():
        rows = [fields(cell) for cell in cells] if cells.dtype == object else []
        if not any(rows):
            parts.append(cells)
            continue
        nested, keys = True, dict.fromkeys(key for row in rows if row for key in row)
        refuse_shape(len(frame), len(parts) + len(keys), name)
        refuse_size(0, 8 * len(frame) * (len(parts) + len(keys)), name, MOST_BYTES // 4)
        plain = cells.where(cells.map(pd.api.types.is_scalar))
        parts += [plain] if plain.notna().any() else []
        for key in keys:
            values = [row.get(key) if row else None for row in rows]
            parts.append(pd.Series(values, frame.index, object, f"{header}.{key}"))
    return _with_dotted_names(pd.concat(parts, axis=1), name) if nested else frame


def frame_table(frame: pd.DataFrame, name: str) -> InputTable:
    """A frame under tidy headers, without the unnamed columns that a saved index leaves."""
    refuse_shape(*frame.shape, name)
    frame = _with_dotted_names(_with_index_columns(frame), name)
    if frame.empty:
        raise InputError(f"There are no rows in {name}. It needs a header and a row per image.")
    headers = [str(header).strip(INVISIBLE) for header in frame.columns]
    first: dict[str, int] = {}
    repeated = set()
    for position, header in enumerate(headers):
        if _UNNAMED.fullmatch(header):
            continue
        earlier = first.setdefault(header, position)
        if earlier != position and not frame.iloc[:, earlier].equals(frame.iloc[:, position]):
            repeated.add(header)
    saved_index = bool(_UNNAMED.fullmatch(headers[0])) and not _counts_rows(frame.iloc[:, 0])
    if not first:
        raise InputError(f"No column of {name} has a name. Add a first row that names them.")
    named = frame.iloc[:, list(first.values())].set_axis(list(first), axis=1)
    rows = np.arange(len(frame))
    return InputTable(
        named, name, rows, frame.index, repeated=frozenset(repeated), saved_index=saved_index
    )


def _counts_rows(cells: "pd.Series[Any]") -> bool:
    return np.array_equal(pd.to_numeric(cells, errors="coerce").fillna(-1), np.arange(len(cells)))
