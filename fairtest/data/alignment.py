"""Which row of a model's stored outputs belongs to which row of a dataset."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.data.column import counted, describe_rows
from fairtest.data.dataset import Dataset
from fairtest.data.ids import look_up, read_ids
from fairtest.data.patients import looks_like_id
from fairtest.data.tables import Table
from fairtest.errors import InputError


def by_table(dataset: Dataset, other: Table, id: str | None) -> NDArray[np.intp]:
    """By `id`, or by the image column. Only a table that has no ids is matched by its order."""
    own = dataset._source.table
    image = dataset.config.dataset.image
    if id is None and image and other.find(image) and own.find(image):
        id = image
    if id is not None:
        return _by_id(dataset, other, id)
    ids = [name for name in other.names if looks_like_id(name)]
    shared = [name for name in other.names if own.find(name)]
    if other.path is None and not ids:
        rows = by_index(dataset, other.source_index, other.name)
    elif other.saved_index or set(ids) - set(shared) or (ids and len(other) != own.source_size):
        raise _needs_id(other, shared)
    else:
        rows = by_position(dataset, len(other), other.name)
    # Columns that both have prove the order, or disprove it.
    for name in ids or shared:
        ours, theirs = own.column(name), other.column(name)
        if ours.is_numeric and theirs.is_numeric:
            same = np.array_equal(ours.numbers[dataset._rows], theirs.numbers[rows], equal_nan=True)
        else:
            same = np.array_equal(ours.text_of(dataset._rows), theirs.text_of(rows))
        if not same:
            raise _needs_id(other, shared)
    return rows


def by_index(dataset: Dataset, index: pd.Index, what: str) -> NDArray[np.intp]:
    """As pandas would align a Series with the dataset's table."""
    table = dataset._source.table
    _refuse_other_table(dataset, what)
    if index.equals(table.source_index):
        return dataset.source_rows
    if index.equals(dataset.frame.index) and not table.saved_index:
        return np.arange(len(dataset))
    name_it = "Name the index after the column of ids that it holds, or pass that column as `id`."
    if table.saved_index or index.nlevels != table.source_index.nlevels:
        raise InputError(f"It is unclear what the index of {what} refers to. {name_it}")
    if index.has_duplicates or table.source_index.has_duplicates:
        raise InputError(
            f"The index of {what} cannot be matched to that of {table.name}, since labels repeat. "
            f"{name_it}"
        )
    rows = index.get_indexer(table.source_index[dataset.source_rows])
    if (rows < 0).any():
        raise InputError(
            f"The index of {what} lacks {describe_rows(dataset.source_rows[rows < 0])} of "
            f"{table.name}. Give both the same index. {name_it}"
        )
    if (
        table.path
        and isinstance(table.source_index, pd.RangeIndex)
        and len(index) > table.source_size
    ):
        raise InputError(f"The index of {what} has more labels than there are rows. {name_it}")
    return rows


def by_position(dataset: Dataset, count: int, what: str) -> NDArray[np.intp]:
    """One entry for each row of the table as it was read, before any filter."""
    if count != dataset.source_size:
        raise InputError(
            f"There are {counted(count, 'row')} in {what} and {dataset.source_size:,} in "
            f"{dataset._source.table.name}. Without ids, there must be one for each row of the "
            "table, in its order, before any row is filtered out."
        )
    return dataset.source_rows


def by_length(dataset: Dataset, count: int, what: str) -> NDArray[np.intp]:
    """As `by_position`, but an array in memory may also have been computed from `dataset.frame`."""
    _refuse_other_table(dataset, what)
    if count == len(dataset) != dataset.source_size and dataset._source.test is None:
        return np.arange(count)
    return by_position(dataset, count, what)


def _by_id(dataset: Dataset, other: Table, id: str) -> NDArray[np.intp]:
    own = dataset._source.table
    wanted, offered = read_ids(own.column(id)), read_ids(other.column(id))
    # The same image in several rows, with outputs that were computed row by row.
    names_images = own.find(dataset.config.dataset.image or "") == wanted.column.name
    if names_images and len(other) == own.source_size:
        rows = dataset.source_rows
        if np.array_equal(wanted.column.text_of(dataset._rows), offered.column.text_of(rows)):
            return rows
    repeated = np.bincount(offered.codes)[offered.codes] > 1
    if repeated.any():
        raise InputError(
            f"In {offered.column}, ids repeat in {offered.column.rows(repeated)}. Keep one row "
            "for each id, or match by a column that names the image and not the patient."
        )
    if len(offered.texts) > len(wanted.texts):
        extra = counted(len(offered.texts) - len(wanted.texts), "row")
        dataset._source.note(f"Stored outputs were not used for {extra} that the table lacks.")
    rows = look_up(wanted, offered)[dataset._rows]
    if (rows < 0).any():
        raise InputError(
            f"{other.name} lacks the {wanted.column.name!r} of "
            f"{describe_rows(dataset.source_rows[rows < 0])} of {own.name}. Add their outputs, "
            "or take these rows out of the table."
        )
    return rows


def _needs_id(other: Table, shared: list[str]) -> InputError:
    return InputError(
        f"The rows of {other.name} cannot be matched to the dataset's by their order. Set `id` to "
        f"a column that names each row in both. They have in common: {', '.join(shared) or 'none'}."
    )


def _refuse_other_table(dataset: Dataset, what: str) -> None:
    source = dataset._source
    if source.test and source.table.source_index is not source.test.table.source_index:
        raise InputError(
            f"Without ids, {what} can be matched to the test table only, not to "
            f"{source.table.name}. Store the outputs with ids, or put all rows in one table and "
            "set `split` under [dataset]."
        )
