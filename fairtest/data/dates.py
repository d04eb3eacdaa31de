"""A column of dates, as people and programs write them."""

import re
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.data.column import InputColumn

Days = NDArray[np.datetime64]

EARLIEST = date(1990, 1, 1)
"""Older dates, such as 1900-01-01 and 1970-01-01, stand in for missing ones."""
_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_TIME = (
    r"([ ,Tt]+(at )?\d{1,2}|:\d\d):\d\d(:\d\d([.,]\d+)?)?"
    "[ \N{NARROW NO-BREAK SPACE}]?([AaPp][Mm])? ?(Z|[A-Z]{3,4})? ?([-+][0-9:]+)?"
)
_SHORT_YEAR = r"(\d\d)\W(?:0?\d|1[0-2])\W\d\d?|[A-Za-z]+\W(\d\d)"
_EXCEL_ZERO, _UNIX_ZERO = date(1899, 12, 30), date(1970, 1, 1)


def read_dates(column: InputColumn, today: date) -> Days:
    """Each row's day as it is written, whatever its time and zone.

    In 01/02/2024, the other rows must settle which is the day. Where they do not, it is an error.
    """
    codes, texts = column.texts.str.replace(_TIME, " ", regex=True).factorize()
    codes = codes[column.codes]
    short = [re.fullmatch(_SHORT_YEAR, t.strip()) for t in texts]
    if all(each and int(each[1] or each[2]) <= today.year % 100 for each in short):
        raise InputError(
            f"The dates in {column} are ambiguous: in 24-01-12 or Jan-24, no row shows which "
            "number is the year. Write them with four digits, as 2024-01-31."
        )
    readings = np.array(
        [[_day(text, day_first, today) for text in texts] for day_first in (True, False)], "M8[D]"
    )
    unread = np.isnat(readings)
    if (bad := unread.all(axis=0)).any():
        raise InputError(
            f"The {column} has no date that can be read in {column.rows(bad[codes])}. Give every "
            "row a date, written as 2024-01-31."
        )
    if unread[0].any() and unread[1].any():
        raise InputError(
            f"The {column} has the day first in {column.rows(unread[1][codes], 2)}, and the month "
            f"first in {column.rows(unread[0][codes], 2)}. Write all dates as 2024-01-31."
        )
    if not unread.any() and (unclear := readings[0] != readings[1]).any():
        raise InputError(
            f"The dates in {column} are ambiguous: no row shows whether the day or the month "
            f"comes first, as in 01/02/2024. See {column.rows(unclear[codes])}. Write them as "
            "2024-01-31."
        )
    days: Days = readings[int(unread[0].any())][codes]
    # A day's grace, for a table that was written in another time zone.
    odd = (days < np.datetime64(EARLIEST)) | (days > np.datetime64(today) + 1)
    if odd.any():
        raise InputError(
            f"The {column} has a date in the future, or before {EARLIEST.year}, in "
            f"{column.rows(odd)}. Correct these dates, or take the rows out of the table."
        )
    return days


def _day(text: str, day_first: bool, today: date) -> date | None:
    text = re.sub(_WEEKDAY, "", text.strip(" '").casefold())
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            return _EXCEL_ZERO + timedelta(float(text))
        if re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", text) and not text.startswith("199"):
            return _UNIX_ZERO + timedelta(seconds=int(text[:10]))
        # As DICOM and HL7 write it, with or without the time.
        if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?(\.0|t?\d{4,6}[-+.\dz]*)?", text):
            return date(int(compact[1]), int(compact[2]), int(compact[3] or 1))
        parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", text))
        year, month, day = _in_order(parts, day_first)
        century = 0 if len(year) == 4 else 2000 if int(year) <= today.year % 100 + 1 else 1900
        return date(century + int(year), _month(month), int(day)) if len(year) in (2, 4) else None
    except (ValueError, OverflowError):
        return None


def _in_order(parts: list[str], day_first: bool) -> tuple[str, str, str]:
    """Year, month and day. A month with no day stands for its first."""
    if len(parts) == 2 and 4 in map(len, filter(str.isdigit, parts)):
        year, month = parts if len(parts[0]) == 4 and parts[0].isdigit() else parts[::-1]
        return year, month, "1"
    first, second, third = parts
    if first.isdigit() and len(first) == 4:
        return first, second, third
    is_day = second.isalpha() or (day_first and first.isdigit())
    return (third, second, first) if is_day else (third, first, second)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    (number,) = (n for n, name in enumerate(_MONTHS, 1) if name.startswith(text) and text[2:])
    return number
