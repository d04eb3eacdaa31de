"""Tables as they are shown: plain headings, rounded values, each with its interval."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from fairtest.core.charts import Chart, Table
from fairtest.core.collate import grouped
from fairtest.core.stored import Cell
from fairtest.report.formatting import heading, number, rounded

LONGEST_STEM = 60
ROOMY_COLUMNS = 10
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
    shares: Sequence[str] = ()
    is_confusion: bool = False
    of_all_classes: bool = False
    """True if it comes with a finding about one class, and is about all of them."""
    file: str = ""
    """The CSV file that holds it whole."""


@dataclass(frozen=True)
class Entry:
    text: str
    ends: tuple[str, ...] = ()
    """Those of its interval, if it has one."""
    share: float | None = None
    """Drawn as a bar."""
    shade: float | None = None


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
    unprinted_in: str = ""
    """For a table that is too long for paper, the CSV file that holds it."""

    @property
    def is_roomy(self) -> bool:
        """Whether intervals fit beside their values."""
        intervals = sum(any(each.ends for each in column.entries) for column in self.columns)
        return len(self.columns) + intervals <= ROOMY_COLUMNS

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


def listing_of(table: Table, *, of_all_classes: bool = False) -> Listing:
    rows = [record_of(zip(table.columns, row, strict=False)) for row in table.rows]
    return Listing(
        table.title,
        rows,
        shares=table.shares,
        is_confusion=table.is_confusion,
        of_all_classes=of_all_classes or table.is_confusion,
        file=file_of(table),
    )


def file_of(table: Table) -> str:
    stem = "-".join(re.findall(r"[a-z0-9]+", table.title.lower()))[:LONGEST_STEM].strip("-")
    return f"table-{stem or 'other'}.csv"


def interval_keys(key: str, keys: Iterable[str]) -> tuple[str, str] | None:
    """Where the interval of `key` is stored, if it has one."""
    ends = (f"{key}_low", f"{key}_high")
    return ends if set(ends) <= set(keys) else None


def columns_of(records: Sequence[Record], shares: Sequence[str] = ()) -> list[ShownColumn]:
    """One column a key, with `<key>_low` and `<key>_high` folded into the column of `<key>`."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    intervals = {key: ends for key in keys if (ends := interval_keys(key, keys))}
    folded = {end for ends in intervals.values() for end in ends}
    return [
        _column(key, records, intervals.get(key), is_share=key in shares)
        for key in keys
        if key not in folded
    ]


def name_column(title: str, names: Iterable[str]) -> ShownColumn:
    return ShownColumn("", title, numeric=False, entries=[Entry(name) for name in names])


def sheet_of(table: Table) -> Sheet:
    return Sheet(table.title, columns_of(listing_of(table).records, table.shares))


def confusions(listing: Listing) -> list[Sheet]:
    """A sheet a group. Each count is shaded by its share of the true class."""
    by, truth, *classes = listing.records[0]
    sheets = []
    for group, rows in grouped(listing.records, lambda row: rounded(row[by])).items():
        totals = [sum(number(row[name]) or 0 for name in classes) or 1 for row in rows]
        columns = [name_column("True class ↓, called →", (rounded(row[truth]) for row in rows))]
        for name in classes:
            entries = [
                Entry(rounded(row[name]), shade=(number(row[name]) or 0) / total)
                for row, total in zip(rows, totals, strict=True)
            ]
            columns.append(ShownColumn("", name, numeric=True, entries=entries))
        sheets.append(Sheet(f"{listing.title}: {group}", columns))
    return sheets


def chart_listing(chart: Chart) -> Listing:
    """The values that a picture is drawn from."""
    x_key, y_key = record_of([(chart.x_label, None), (chart.y_label, None)])
    records = []
    for series in chart.series:
        for place, (x, y) in enumerate(zip(series.x, series.y, strict=False)):
            whole = x is not None and all(each is None or each.is_integer() for each in series.x)
            record: dict[str, Cell] = {"line": series.name, x_key: int(x or 0) if whole else x}
            if chart.x_names and x is not None:
                record[x_key] = chart.x_names[int(x)]
            record[y_key] = y
            if series.low and series.high:
                record[f"{y_key}_low"] = series.low[place]
                record[f"{y_key}_high"] = series.high[place]
            records.append(record)
    return Listing(f"{chart.title}: its points", records, minor=True, file="curves.csv")


def _column(
    key: str, records: Sequence[Record], ends: tuple[str, str] | None, *, is_share: bool
) -> ShownColumn:
    def text(value: Cell) -> str:
        return f"{value:.1%}" if is_share and isinstance(value, float) else rounded(value, key)

    def entry(record: Record) -> Entry:
        if key not in record:
            return Entry("")
        value = record[key]
        bounds = [record.get(end) for end in ends or ()]
        known = any(bound is not None for bound in bounds)
        return Entry(
            text(value),
            tuple(map(text, bounds)) if known else (),
            value if isinstance(value, float) and is_share else None,
        )

    numeric = not any(isinstance(record.get(key), str | list | bool) for record in records)
    return ShownColumn(key, heading(key), numeric, [entry(record) for record in records])
