"""One column of a table, as text or as numbers, and the wording of what is wrong with it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_bool_dtype, is_integer_dtype, is_numeric_dtype

from fairtest.core.errors import InputError
from fairtest.core.phrases import counted
from fairtest.data.numbers import (
    CommaListError,
    UnclearDecimalMarkError,
    own_precision,
    parse_numbers,
)
from fairtest.data.spelling import yes_or_no

TEXT = pd.StringDtype("pyarrow")
INVISIBLE = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
MOST_VALUES_LISTED = 20
MOST_ROWS_LISTED = 5
DICOM_AGE = r"[0-9]{3}[DWMY]|[0-9]{1,2}Y"
_SAMPLE = 200
_SAMPLE_FOR_REPEATS = 5000
# As Python, NumPy, torch and R print a list.
_LIST_START = r"\s*(?:tensor|array|c)?[(\[]+\s*(?:np\.float\d+\()?[-+.\d]"
_LIST_DRESSING = r"(?:dtype|device|grad_fn)=[^,)]*|[\w.]*\(|[\[\]),;]"
# As pandas and R cut numbers, or as people write it: (20, 40], [20,40) or [20-39].
_BAND = r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)|[(\[]\d+ ?- ?\d+[)\]]"
_PER_YEAR = {"D": 365.25, "W": 365.25 / 7, "M": 12, "Y": 1}
# These name nobody: a number of 3 digits, a code such as C3b or MEL, or a short word. With a
# capital a word may be a surname, so it must be a usual one.
_SHORT_CODE = re.compile(
    r"[-+<>=]*(?:\d[.,]?){1,3}[+%]?|(?![^\W\d_]+$).{0,4}|[A-Z]{1,3}|[a-z]{1,8}"
    r"|(?i:yes|no|true|false|none|nan|null|unknown|other|(?:fe)?male|asian|black|white|hispanic)"
)
_ID_LIKE = re.compile(r"\d{6}")


@dataclass(frozen=True, repr=False, eq=False)
class TableFacts:
    """What a column must know of the rest of its table."""

    frame: pd.DataFrame | None = None
    commas_likely: bool = False
    patient: str | None = None
    patient_pattern: str | None = None

    def take(self, rows: NDArray[np.intp]) -> "TableFacts":
        return self if self.frame is None else replace(self, frame=self.frame.iloc[rows])

    @cached_property
    def has_decimal_points(self) -> bool:
        sample = [] if self.frame is None else self.frame[:_SAMPLE].items()
        for _, cells in sample:
            texts = as_text(cells)
            if texts.str.fullmatch(r"-?\d*\.\d+").sum() > (texts != "").sum() / 2:
                return True
        return False

    @cached_property
    def patients(self) -> NDArray[np.intp] | None:
        if self.frame is None or self.patient is None:
            return None
        ids = as_text(self.frame[self.patient])
        if self.patient_pattern:
            search = re.compile(self.patient_pattern).search
            ids = pd.Series([(hit := search(id)) and hit[hit.re.groups] for id in ids])
        return pd.factorize(ids)[0]


@dataclass(frozen=True, repr=False, eq=False)
class InputColumn:
    """Cells are looked at once per distinct value, so that a million rows cost little."""

    name: str
    cells: "pd.Series[Any]"
    table: str
    """The table's name, for errors."""
    source_rows: NDArray[np.intp]
    facts: TableFacts = field(default_factory=TableFacts)

    @property
    def codes(self) -> NDArray[np.intp]:
        """Per row, an index into `texts`."""
        return self._distinct[0]

    @property
    def texts(self) -> "pd.Series[str]":
        """The distinct values as trimmed text, sorted. An empty cell or a NaN is ""."""
        return self._distinct[1]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """The rows that hold each of `texts`."""
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Per row, its number, or NaN if it holds none."""
        if is_numeric_dtype(self.cells) and self.cells.dtype.kind != "c":
            return self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
        try:
            return parse_numbers(
                as_text(self.cells),
                commas_likely=self.facts.commas_likely,
                points_elsewhere=lambda: self.facts.has_decimal_points,
            )
        except CommaListError as unclear:
            raise InputError(
                f"In {self}, a comma may part a list of numbers and not mark a decimal, as "
                f"{self._example(unclear.cells)}. Keep one number in each cell, such as a list's "
                "highest, and write decimals with a point."
            ) from None
        except UnclearDecimalMarkError as unclear:
            raise InputError(
                f"In {self}, it is unclear whether points and commas mark decimals or thousands, "
                f"as {self._example(unclear.cells)}. Save the "
                "table with commas between columns, decimal points and no thousands separator."
            ) from None

    @cached_property
    def scores(self) -> NDArray[np.floating]:
        """As `numbers`, but at their own precision; and nothing but yes and no is 1 and 0."""
        numbers = self.numbers
        has_words = not self.holds_objects and not is_numeric_dtype(self.cells)
        has_words = has_words and not np.isfinite(numbers).all()
        if has_words and all(not text or yes_or_no(text) is not None for text in self.texts):
            return np.array([yes_or_no(text) for text in self.texts], np.float64)[self.codes]
        return own_precision(numbers, getattr(self.cells.dtype, "numpy_dtype", self.cells.dtype))

    @cached_property
    def holds_lists(self) -> bool:
        """Whether a cell has several numbers, as a list or written out as one."""
        if is_numeric_dtype(self.cells):
            return False
        sample = [cell for cell in self.cells.iloc[:_SAMPLE] if typed_text(cell)]
        if not sample or not isinstance(sample[0], str):
            return bool(sample) and isinstance(sample[0], list | tuple | np.ndarray)
        is_band = any(re.fullmatch(_BAND, str(cell).strip()) for cell in sample)
        return bool(re.match(_LIST_START, sample[0])) and not is_band

    @cached_property
    def holds_one_hot_lists(self) -> bool:
        """Whether each cell is blank, or a class written as [0, 1, 0]."""
        try:
            flags = self.vectors if self.holds_lists else np.zeros((1, 1))
        except InputError:
            return False
        flags = flags[~np.isnan(flags).all(axis=1)]
        return bool(np.isin(flags, (0, 1)).all() and (flags.sum(axis=1) == 1).all())

    @cached_property
    def vectors(self) -> NDArray[np.floating]:
        """Per row, its list of numbers; NaN throughout where the cell is blank."""
        try:
            if self.holds_objects:
                lists = pa.array(self.cells.tolist(), from_pandas=True)
            else:
                texts = as_text(self.cells).str.replace(_LIST_DRESSING, " ", regex=True)
                lists = pc.utf8_split_whitespace(pa.array(texts.str.strip().replace("", None)))
            numbers = pc.list_flatten(lists)
            precision = numbers.type.to_pandas_dtype()
            flat = pc.cast(numbers, pa.float64()).to_numpy(zero_copy_only=False)
        except (pa.ArrowException, TypeError, ValueError, OverflowError):
            raise InputError(f"The {self} must hold a list of numbers in every row.") from None
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        width = int(lengths.max())
        whole = lengths == width
        if not width or (lengths[~whole] > 0).any():
            raise InputError(
                f"The {self} must hold a list of numbers, of one length, in every row."
            )
        matrix = np.full((len(lengths), width), np.nan)
        matrix[whole] = flat.reshape(-1, width)
        return own_precision(matrix, precision)

    @cached_property
    def measurements(self) -> NDArray[np.float64]:
        """As `numbers`, with DICOM ages such as 058Y and 006M in years."""
        if np.isfinite(self.numbers).all():
            return self.numbers
        years = [
            int(text[:-1]) / _PER_YEAR[text[-1]] if re.fullmatch(DICOM_AGE, text) else np.nan
            for text in self.texts
        ]
        return np.where(np.isnan(self.numbers), np.array(years)[self.codes], self.numbers)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every cell is a number or blank, and none is a code such as 012."""
        if is_numeric_dtype(self.cells):
            return True
        if self.holds_objects:
            return False
        texts = as_text(self.cells)
        if texts.str.contains("^0[0-9]|^[^-+0-9.,\N{MINUS SIGN}]").any():
            return False
        try:
            unread = np.isnan(self.numbers)
        except InputError:
            return False
        return not unread.all() and bool((texts[unread] == "").all())

    @cached_property
    def holds_objects(self) -> bool:
        """Whether the cells are images, arrays or the like, which have no text."""
        if self.cells.dtype != object:
            return False
        return not all(
            pd.api.types.is_scalar(cell) or hasattr(cell, "__fspath__") for cell in self.cells
        )

    def text_of(self, rows: NDArray[np.intp]) -> NDArray[np.object_]:
        return self.texts.to_numpy(dtype=object)[self.codes[rows]]

    def where(self, test: Callable[[str], bool]) -> NDArray[np.bool_]:
        """The rows whose text passes `test`."""
        return np.array([test(text) for text in self.texts.tolist()], dtype=bool)[self.codes]

    def finite(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """The numbers in `rows`, none of which may be blank, NaN, infinite or text."""
        values = self.scores[rows].astype(np.float64)
        if not np.isfinite(values).all():
            raise self.not_finite(rows[~np.isfinite(values)])
        return values

    def not_finite(self, rows: NDArray[np.intp]) -> InputError:
        return InputError(
            f"In {self}, a number is blank, NaN, infinite or text in {self.rows(rows)}. "
            "Fill in these cells, or take the rows out of the table."
        )

    def rows(self, which: NDArray[Any], most: int = MOST_ROWS_LISTED) -> str:
        """Some rows, by mask or position, in words."""
        return describe_rows(self.source_rows[which], most)

    def listing(self) -> str:
        """The values with their counts, unless they are so many that they may be ids."""
        if len(self.texts) > MOST_VALUES_LISTED:
            return f"{len(self.texts):,} different values"
        counts = zip(self.shown, self.counts, strict=True)
        return ", ".join(f"{shown} ({counted(count, 'row')})" for shown, count in counts)

    @cached_property
    def shown(self) -> list[str]:
        """Each of `texts` as a message may give it."""
        texts = self.texts.tolist()
        names = zip(texts, self.anonymous(texts, self.codes), strict=True)
        return [repr(text) if name == text != "" else name or "blank" for text, name in names]

    def anonymous(self, names: Sequence[str], codes: NDArray[np.integer]) -> list[str]:
        """`names`, but one that a single patient holds is named by its row, unless it is short.

        Such a value may be a stray file name or note. `codes` are each row's place in `names`.
        """
        long = [place for place, name in enumerate(names) if not _SHORT_CODE.fullmatch(name)]
        if not long:
            return list(names)
        rows = np.flatnonzero(codes >= 0)
        held, first = codes[rows], np.full(len(names), -1)
        first[held[::-1]] = rows[::-1]
        patients = self.source_rows if self.facts.patients is None else self.facts.patients
        shared = np.bincount(held[patients[rows] != patients[first[held]]], minlength=len(names))
        if self.facts.patients is None:  # a few rows with one record number may be one patient's
            shared[[at for at in long if _ID_LIKE.search(names[at]) and shared[at] < 10]] = 0
        alone = {place for place in long if first[place] >= 0 and not shared[place]}
        return [
            f"the value of data row {self.source_rows[first[place]] + 1}"
            if place in alone
            else name
            for place, name in enumerate(names)
        ]

    def _example(self, cells: NDArray[np.bool_]) -> str:
        first = str(self.cells[cells].iloc[0])
        return f"in {self.rows(cells)}" + f", such as {first!r}" * (len(first) <= 5)

    def __str__(self) -> str:
        return f"column {self.name!r} of {self.table}"

    @cached_property
    def _distinct(self) -> "tuple[NDArray[np.intp], pd.Series[str]]":
        if self.holds_objects:
            raise InputError(f"The {self} holds images or lists, not values. Name another column.")
        # Hashing the cells first pays only where they repeat.
        if self.cells.dtype == TEXT and self.cells.iloc[:_SAMPLE_FOR_REPEATS].is_unique:
            return distinct(as_text(self.cells))
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        merged, texts = distinct(as_text(pd.Series(values)))
        return merged[codes], texts


def distinct(texts: "pd.Series[str]") -> "tuple[NDArray[np.intp], pd.Series[str]]":
    """Each text's index into the sorted, distinct texts."""
    codes = pc.rank(pa.array(texts), tiebreaker="dense").to_numpy().astype(np.intp) - 1
    rows = np.empty(codes.max(initial=-1) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, pd.Series(texts.array.take(rows), dtype=TEXT)


def as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Cells as a person would have typed them: 12 and not 12.0, "" and not NaN."""
    plain = is_integer_dtype(cells) or is_bool_dtype(cells) or infer_dtype(cells) == "string"
    if not plain:
        cells = pd.Series(
            [typed_text(cell) for cell in cells.to_numpy()], cells.index, dtype=object
        )
    return cells.astype(TEXT).fillna("").str.strip(INVISIBLE)


def describe_rows(source_rows: NDArray[np.intp], most: int = MOST_ROWS_LISTED) -> str:
    """Rows by count and number, never by content. Row 1 is the first under the header."""
    numbers = np.unique(source_rows) + 1
    listed = ", ".join(map(str, numbers[:most])) + (", ..." if len(numbers) > most else "")
    return f"{counted(len(numbers), 'row')} (data row{'s' * (len(numbers) > 1)} {listed})"


def typed_text(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)
