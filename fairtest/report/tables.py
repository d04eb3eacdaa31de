"""Tables as they are shown: plain headings, rounded figures, each with its interval."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fairtest.details import Cell, Table
from fairtest.report.words import figure, heading

MOST_COLUMNS = 9
"""What fits across a printed page."""

Record = Mapping[str, Cell]


@dataclass(frozen=True)
class Entry:
    text: str
    interval: str = ""


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    numeric: bool
    entries: list[Entry]


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[Column]
    folded: bool = False

    @property
    def rows(self) -> list[tuple[Entry, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))

    def parts(self) -> list["Sheet"]:
        """Itself, or narrower sheets that each repeat the columns that name a row."""
        if len(self.columns) <= MOST_COLUMNS:
            return [self]
        naming = 1 if self.columns[1].numeric else 2
        names, rest = self.columns[:naming], self.columns[naming:]
        count = -(-len(rest) // (MOST_COLUMNS - naming))
        width = -(-len(rest) // count)
        return [Sheet(self.title, names + rest[i : i + width]) for i in range(0, len(rest), width)]


def interval_keys(key: str, keys: Iterable[str]) -> tuple[str, str] | None:
    """Where the interval of `key` is stored, if it has one."""
    ends = (f"{key}_low", f"{key}_high")
    return ends if set(ends) <= set(keys) else None


def columns_of(records: Sequence[Record]) -> list[Column]:
    """One column a key, with `<key>_low` and `<key>_high` folded into the column of `<key>`."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    intervals = {key: ends for key in keys if (ends := interval_keys(key, keys))}
    folded = {end for ends in intervals.values() for end in ends}
    return [_column(key, records, intervals.get(key)) for key in keys if key not in folded]


def name_column(title: str, names: Iterable[str]) -> Column:
    return Column("", title, numeric=False, entries=[Entry(name) for name in names])


def sheet_of(table: Table) -> Sheet:
    columns = [
        _column(key, [{key: row[i]} if i < len(row) else {} for row in table.rows], None)
        for i, key in enumerate(table.columns)
    ]
    return Sheet(table.title, columns)


def _column(key: str, records: Sequence[Record], ends: tuple[str, str] | None) -> Column:
    def entry(record: Record) -> Entry:
        if key not in record:
            return Entry("")
        text = figure(record[key], key)
        if ends is None or all(record.get(end) is None for end in ends):
            return Entry(text)
        return Entry(text, " to ".join(figure(record.get(end), key) for end in ends))

    numeric = not any(isinstance(record.get(key), str | list | bool) for record in records)
    return Column(key, heading(key), numeric, [entry(record) for record in records])
