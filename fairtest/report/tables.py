"""Tables as they are shown: plain headings, rounded figures, each with its interval."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from fairtest.details import Cell, Table
from fairtest.report.words import figure, heading, is_share

MOST_COLUMNS = 12
"""What fits across a printed page."""

Record = Mapping[str, Cell]


@dataclass(frozen=True)
class Listing:
    """A table's values, before they are put into words."""

    title: str
    records: Sequence[Record]
    minor: bool = False
    """True for detail that few readers want, which starts folded."""


@dataclass(frozen=True)
class Entry:
    text: str
    interval: str = ""
    share: float | None = None
    """Drawn as a bar."""


@dataclass(frozen=True)
class ShownColumn:
    key: str
    heading: str
    numeric: bool
    entries: list[Entry]


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[ShownColumn]
    folded: bool = False
    printed: bool = True

    @property
    def rows(self) -> list[tuple[Entry, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))

    def parts(self) -> list["Sheet"]:
        """Itself, or narrower sheets that each repeat the columns that name a row."""
        if len(self.columns) <= MOST_COLUMNS:
            return [self]
        naming = 1 if self.columns[1].numeric else 2
        names, rest = self.columns[:naming], self.columns[naming:]
        width = ceil(len(rest) / ceil(len(rest) / (MOST_COLUMNS - naming)))
        starts = range(0, len(rest), width)
        return [replace(self, columns=names + rest[i : i + width]) for i in starts]


def record_of(pairs: Iterable[tuple[str, Cell]]) -> dict[str, Cell]:
    """Like dict(), but a repeated key gets an underscore and keeps its value."""
    record: dict[str, Cell] = {}
    for key, value in pairs:
        while key in record:
            key += "_"
        record[key] = value
    return record


def listing_of(table: Table) -> Listing:
    rows = [record_of(zip(table.columns, row, strict=False)) for row in table.rows]
    return Listing(table.title, rows)


def interval_keys(key: str, keys: Iterable[str]) -> tuple[str, str] | None:
    """Where the interval of `key` is stored, if it has one."""
    ends = (f"{key}_low", f"{key}_high")
    return ends if set(ends) <= set(keys) else None


def columns_of(records: Sequence[Record]) -> list[ShownColumn]:
    """One column a key, with `<key>_low` and `<key>_high` folded into the column of `<key>`."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    intervals = {key: ends for key in keys if (ends := interval_keys(key, keys))}
    folded = {end for ends in intervals.values() for end in ends}
    return [_column(key, records, intervals.get(key)) for key in keys if key not in folded]


def name_column(title: str, names: Iterable[str]) -> ShownColumn:
    return ShownColumn("", title, numeric=False, entries=[Entry(name) for name in names])


def sheet_of(table: Table) -> Sheet:
    return Sheet(table.title, columns_of(listing_of(table).records))


def _column(key: str, records: Sequence[Record], ends: tuple[str, str] | None) -> ShownColumn:
    def entry(record: Record) -> Entry:
        if key not in record:
            return Entry("")
        value = record[key]
        bounds = [record.get(end) for end in ends or ()]
        known = any(bound is not None for bound in bounds)
        return Entry(
            figure(value, key),
            " to ".join(figure(bound, key) for bound in bounds) if known else "",
            value if isinstance(value, float) and is_share(key) else None,
        )

    numeric = not any(isinstance(record.get(key), str | list | bool) for record in records)
    return ShownColumn(key, heading(key), numeric, [entry(record) for record in records])
