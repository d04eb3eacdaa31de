"""What the columns of a second table say about whether it follows the dataset's row by row."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.data.column import InputColumn
from fairtest.data.dataset import Dataset
from fairtest.data.groups import joint_codes
from fairtest.data.patients import looks_like_id
from fairtest.data.tables import InputTable

MOST_RECODED_VALUES = 12
NEARLY_ALL = 0.9  # an image may be in a table twice


def check_order(
    dataset: Dataset, other: InputTable, rows: NDArray[np.intp], outputs: Collection[str]
) -> bool:
    """Raise if a column other than `outputs` speaks against `rows`; say whether ids prove them."""
    own = dataset._source.table
    columns = _plain_columns(other, but=outputs)
    ours = {column.name: own.column(column.name) for column in columns if own.find(column.name)}
    differing = [
        column
        for column in columns
        if column.name in ours and not _agree(dataset, ours[column.name], column, rows)
    ]
    ids = [column for column in columns if _names_rows(column) or looks_like_id(column.name)]
    if wrong := [column for column in differing if column in ids]:
        raise needs_id(dataset, other, f"its column {wrong[0].name!r} differs from the table's")
    candidates = _plain_columns(own) if ids else []
    echoed = [c for c in ids if any(_same(dataset, mine, c, rows) for mine in candidates)]
    # Ids that repeat, such as patients', leave the order among their rows open.
    if any(_all_differ(column) and not _counts_rows(column) for column in echoed):
        return True
    if differing:
        raise needs_id(dataset, other, f"its column {differing[0].name!r} differs from the table's")
    if other.path is None and not np.array_equal(rows, dataset.source_rows):
        return False  # a DataFrame's index has set the order
    for column in ids:
        if column in echoed or column.name in ours:
            continue
        # 1, 2, 3, ... are sorted ids, not row numbers, if the table has them in another order.
        if not _counts_rows(column) or looks_like_id(column.name) or _partner(own, column):
            raise needs_id(dataset, other, f"its column {column.name!r} seems to hold ids")
    return False


def needs_id(dataset: Dataset, other: InputTable, reason: str) -> InputError:
    own = dataset._source.table
    ids = [column for column in _plain_columns(other) if _names_rows(column)]
    pairs = [(mine, column.name) for column in ids if (mine := _partner(own, column))]
    if pairs:
        mine, theirs = pairs[0]
        how = f'id = "{mine}"' if other.find(mine) == theirs else f'id = "{mine}={theirs}"'
    else:
        how = f'id = "COLUMN", or id = "COLUMN={ids[0].name if ids else "OTHER"}" if names differ'
    return InputError(
        f"The rows of {other.name} cannot be matched to those of {own.name} by their order: "
        f"{reason}. Set `id` to a column that names each row in both: {how}. If you know that "
        "the order is the same, save the outputs without other columns."
    )


def _plain_columns(table: InputTable, but: Collection[str] = ()) -> list[InputColumn]:
    return [c for c in table.columns() if c.name not in but and not c.holds_objects]


def _all_differ(column: InputColumn) -> bool:
    return len(column.texts) == len(column.codes)


def _names_rows(column: InputColumn) -> bool:
    """Whether each row has a text or a whole number of its own."""
    if column.is_numeric:
        return bool((column.numbers == np.round(column.numbers)).all()) and _all_differ(column)
    if len(column.texts) < NEARLY_ALL * len(column.codes):
        return False
    # Another label's scores are no ids for holding an NA.
    return bool(column.texts.str.fullmatch(r"-?\d*[.,]\d+(?:[eE][-+]?\d+)?%?").mean() < 0.5)


def _counts_rows(column: InputColumn) -> bool:
    if not column.is_numeric:
        return False
    return column.numbers[0] in (0, 1) and bool((np.diff(column.numbers) == 1).all())


def _partner(own: InputTable, ids: InputColumn) -> str | None:
    """The table's column whose values name its rows and are all among `ids`."""
    found = (c for c in _plain_columns(own) if _names_rows(c) and c.texts.isin(ids.texts).all())
    return next((column.name for column in found if not _counts_rows(column)), None)


def _same(dataset: Dataset, ours: InputColumn, theirs: InputColumn, rows: NDArray[np.intp]) -> bool:
    if ours.is_numeric and theirs.is_numeric:
        return np.array_equal(ours.numbers[dataset._rows], theirs.numbers[rows], equal_nan=True)
    return np.array_equal(ours.text_of(dataset._rows), theirs.text_of(rows))


def _agree(
    dataset: Dataset, ours: InputColumn, theirs: InputColumn, rows: NDArray[np.intp]
) -> bool:
    """The same values, but for a float's last digits, or in other words such as 1 for yes."""
    if _same(dataset, ours, theirs, rows):
        return True
    if ours.is_numeric and theirs.is_numeric and np.nansum(ours.numbers % 1) > 0:
        return np.allclose(ours.numbers[dataset._rows], theirs.numbers[rows], equal_nan=True)
    if ours.texts[ours.texts != ""].isin(theirs.texts).any():
        return False
    codes = [ours.codes[dataset._rows], theirs.codes[rows]]
    counts = {len(np.unique(each)) for each in (*codes, joint_codes(codes))}
    return len(counts) == 1 and counts.pop() <= min(MOST_RECODED_VALUES, len(rows) // 2)
