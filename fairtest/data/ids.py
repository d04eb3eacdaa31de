"""Ids of patients and images: read, and matched between tables. No error shows one."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.data.column import TEXT, InputColumn, distinct

_BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "unknown", "missing"]
_ROUNDED = r"\d(?:[.,]\d+)?[eE]\+\d+"


@dataclass(frozen=True, repr=False, eq=False)
class Ids:
    """Per row, an index into the sorted, distinct `texts`."""

    codes: NDArray[np.intp]
    texts: "pd.Series[str]"
    column: InputColumn
    mixed_decimals: bool = False
    """Whether some id was written both as 12 and as 12.0."""

    @property
    def loose(self) -> "pd.Series[str]":
        """`texts` without what a spreadsheet or a typist may change: case and leading zeros."""
        return self.texts.str.lower().str.replace(r"^0+(\d+)$", r"\1", regex=True)


def read_ids(column: InputColumn, pattern: str | None = None) -> Ids:
    """The ids in a column, or the part of each cell that `pattern` finds."""
    texts = column.texts

    def refuse(bad: "pd.Series[bool]", problem: str, fix: str) -> None:
        if bad.any():
            rows = column.rows(bad.to_numpy(dtype=bool)[column.codes])
            raise InputError(f"In {column}, {problem} in {rows}. {fix}")

    if not pattern and texts.str.fullmatch("0|[1-9][0-9]*").all():  # no room for a misspelling
        return Ids(column.codes, texts, column)
    refuse(texts.str.lower().isin(_BLANKS), "the id is missing", "Give each row its id.")
    if pattern:
        search = re.compile(pattern)
        found = (search.search(text) for text in texts.tolist())
        texts = pd.Series([(hit and hit[search.groups]) or "" for hit in found], dtype=TEXT)
        refuse(texts == "", "`patient_pattern` finds nothing", "Correct the pattern or the cells.")
    refuse(
        texts.str.fullmatch(_ROUNDED),
        "the id was rounded to a form like 1.2E+15",
        "Export the table again with the ids as text.",
    )
    whole = texts.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    is_as_read = not pattern and whole.equals(texts)  # so already distinct and sorted
    codes, known = (np.arange(len(texts)), texts) if is_as_read else distinct(whole)
    ids = Ids(codes[column.codes], known, column, not pattern and len(known) < len(texts))
    pa.default_memory_pool().release_unused()  # lowers the peak of a large table
    refuse(
        ids.loose.duplicated(keep=False).iloc[codes],
        "ids differ only in case or leading zeros, like 012 and 12,",
        "Spell each id in one way, or make different ids differ by more.",
    )
    return ids


def look_up(wanted: Ids, offered: Ids) -> NDArray[np.intp]:
    """For each row of `wanted`, the last row of `offered` with its id, or -1."""
    places = pd.Index(offered.texts).get_indexer(pd.Index(wanted.texts))
    if (places < 0).any():
        nearly = (places < 0) & (pd.Index(offered.loose).get_indexer(pd.Index(wanted.loose)) >= 0)
        if nearly.any():
            raise InputError(
                f"In {wanted.column.rows(nearly[wanted.codes])}, the id in {wanted.column} differs "
                f"from one in {offered.column} only in case or leading zeros, like 012 and 12. "
                "Spell the ids alike in both; a spreadsheet drops zeros unless a column is text."
            )
    row_of = np.full(len(offered.texts) + 1, -1, dtype=np.intp)
    row_of[offered.codes] = np.arange(len(offered.codes))
    return row_of[places[wanted.codes]]
