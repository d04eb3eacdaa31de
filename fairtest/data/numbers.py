"""Numbers as people write them: with decimal commas, separators, per cent signs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_NUMBER = (
    r"[-+]?(?:(?:[0-9]+|[1-9][0-9]?[0-9]?(?:[{thousands}][0-9]{{3}})+)(?:[{decimal}][0-9]*)?"
    r"|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_WITH_POINT = _NUMBER.format(decimal=".", thousands=",")
_WITH_COMMA = _NUMBER.format(decimal=",", thousands=".")
_THOUSANDS_GAP = "([0-9])[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\u2019]([0-9]{3})"


class UnclearDecimalMarkError(Exception):
    """A column's points and commas can be read in two ways. `cells` marks those that show it."""

    def __init__(self, cells: NDArray[np.bool_]) -> None:
        self.cells = cells


class CommaListError(UnclearDecimalMarkError):
    """A column's commas may part the numbers of a list."""


def parse_numbers(
    texts: "pd.Series[str]", *, commas_likely: bool, points_elsewhere: Callable[[], bool]
) -> NDArray[np.float64]:
    """The number in each text, or NaN. The column as a whole settles its decimal mark.

    `commas_likely` says that the file comes from where 1.234 may be over a thousand.
    """
    if not commas_likely:
        try:
            return _cast(texts)
        except pa.ArrowInvalid:
            pass  # not all are plain numbers
    percent = _where(texts.str.endswith("%"))
    texts = texts.str.replace("\N{MINUS SIGN}", "-").str.rstrip("% \N{NO-BREAK SPACE}")
    texts = texts.str.replace(_THOUSANDS_GAP, r"\1\2", regex=True)
    point, comma = (_where(texts.str.fullmatch(form)) for form in (_WITH_POINT, _WITH_COMMA))
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        raise UnclearDecimalMarkError(min(only_point, only_comma, key=np.count_nonzero))
    if not only_point.any() and not only_comma.any():
        unclear = point & _where(texts.str.contains("[.,]" if commas_likely else ","))
        if unclear.any():
            raise UnclearDecimalMarkError(unclear)
    if only_comma.any():
        if _may_be_lists(texts[comma]) or (not commas_likely and points_elsewhere()):
            raise CommaListError(only_comma)
        texts = texts.str.replace(".", "").str.replace(",", ".")
    infinite = _where(texts.str.fullmatch("(?i)[-+]?inf(?:inity)?"))
    values = _cast(texts.str.replace(",", "").where(point | comma | infinite, ""))
    return np.where(percent, values / 100, values)


def own_precision(numbers: NDArray[np.float64], dtype: Any) -> NDArray[np.floating]:
    """Floats in the type that they were made in. A float32's 0.7 is under a float64's.

    That is `dtype`, or float32 where the digits show that they were widened on their way here.
    """
    if dtype in (np.float16, np.float32):
        return numbers.astype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        single = numbers.astype(np.float32)
        # Halves and quarters are exact in any type, and show nothing.
        widened = ((single == numbers) | np.isnan(numbers)).all() and (numbers * 4096 % 1 > 0).any()
    return single if widened else numbers


def _may_be_lists(texts: "pd.Series[str]") -> bool:
    """Whether most cells are whole numbers, and each of "2,4" is made of two of them."""
    paired = _where(texts.str.contains(","))
    if paired.mean() > 0.5:
        return False
    ends = set(texts[paired].str.replace(".*,", "", regex=True).unique())
    return len(ends) > 1 and ends <= set(texts[~paired].unique())  # halves all end in 5


def _cast(texts: "pd.Series[str]") -> NDArray[np.float64]:
    cells = pa.array(texts)
    numbers = pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False), dtype=np.float64)


def _where(flags: "pd.Series[bool]") -> NDArray[np.bool_]:
    return flags.to_numpy(dtype=bool)
