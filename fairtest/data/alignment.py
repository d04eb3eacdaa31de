"""Which row of a model's stored outputs belongs to which row of a dataset."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.errors import InputError, unknown
from fairtest.core.notes import About, Fact
from fairtest.core.phrases import counted
from fairtest.data.column import describe_rows
from fairtest.data.dataset import Dataset
from fairtest.data.ids import look_up, read_ids
from fairtest.data.order import check_order, needs_id
from fairtest.data.patients import looks_like_id
from fairtest.data.tables import InputTable, read_table


def second_table(dataset: Dataset, source: Any) -> InputTable:
    if not isinstance(source, str | os.PathLike):
        return read_table(source)
    path = dataset.config.path(source)
    table = dataset.remember(("table", path), lambda: read_table(path))
    dataset._source.note(*(About("stored outputs", note) for note in table.notes))
    return table


def as_array(source: Any, what: str) -> NDArray[Any]:
    if hasattr(source, "detach"):  # a torch tensor; NumPy has no bfloat16
        source = source.detach().cpu()
        source = source.float() if "bfloat" in str(source.dtype) else source
    if isinstance(source, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(source), np.nan, source.data)
    try:
        return source if isinstance(source, np.ndarray) else np.asarray(source)
    except ValueError:
        raise InputError(f"The rows of {what} differ in length. Give an array.") from None


def by_table(
    dataset: Dataset,
    other: InputTable,
    id: str | None,
    outputs: Sequence[str] = (),
    needed: NDArray[np.bool_] | bool = True,
) -> NDArray[np.intp]:
    """By `id`, or by the image column. Only a table that has no ids is matched by its order.

    `outputs` are the columns that will be read, which say nothing about the order. A row that is
    not `needed` may lack its id, and gets -1.
    """
    own = dataset._source.table
    if id is None:
        images = dataset.config.dataset.images
        id = next((each for each in images if other.find(each) and own.find(each)), None)
    if id is not None:
        return _by_id(dataset, other, id, needed)
    has_ids = any(map(looks_like_id, other.names))
    if other.path is None and not has_ids:
        rows = by_index(dataset, other.source_index, other.name)
    elif other.saved_index:
        raise needs_id(dataset, other, "its unnamed first column does not just count the rows")
    elif has_ids and len(other) != own.source_size:
        raise needs_id(dataset, other, f"it has {len(other):,} rows, not {own.source_size:,}")
    else:
        rows = by_position(dataset, len(other), other.name)
    if not check_order(dataset, other, rows, outputs) and other.path:
        words = "Stored outputs that have no ids, and were matched by position"
        dataset._source.note(Fact(words, tuple(outputs)))
    return rows


def id_columns(dataset: Dataset, id: str) -> tuple[str, str]:
    """The ids' column in the dataset and in the outputs: one name, or two as in "scan=ImageID"."""
    ours, equals, theirs = id.partition("=")
    if not equals or dataset._source.table.find(id):
        return id, id
    return ours.strip(), theirs.strip()


def by_index(
    dataset: Dataset, index: pd.Index, what: str, needed: NDArray[np.bool_] | bool = True
) -> NDArray[np.intp]:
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
    if (lacking := (rows < 0) & needed).any():
        raise InputError(
            f"The index of {what} lacks {describe_rows(dataset.source_rows[lacking])} of "
            f"{table.name}. Give both the same index. {name_it}"
        )
    if (
        table.path
        and isinstance(table.source_index, pd.RangeIndex)
        and len(index) > table.source_size
    ):
        raise InputError(f"The index of {what} has more labels than there are rows. {name_it}")
    _refuse_two_orders(dataset, index, what)
    return rows


def _refuse_two_orders(dataset: Dataset, index: pd.Index, what: str) -> None:
    """An index that only counts rows may have been reset, and then says nothing of their order."""
    own = dataset._source.table.source_index
    counts_rows = any(each.equals(pd.RangeIndex(len(each))) for each in (index, own))
    fits = len(index) in (len(own), len(dataset))
    if counts_rows and fits and not index.equals(own[dataset.source_rows]):
        raise InputError(
            f"The index of {what} and their position match them to different rows of "
            f"{dataset._source.table.name}. If they follow the table's order, pass `.to_numpy()`. "
            "If the index is meant, pass `.loc[table.index]`."
        )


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
    if count == len(dataset) and dataset._source.test is None:
        if count != dataset.source_size:
            return np.arange(count)
        if not np.array_equal(dataset.source_rows, np.arange(count)):
            raise InputError(
                f"It is unclear whether {what} follow {dataset._source.table.name} or the "
                f"resampled `dataset.frame`: both have {counted(count, 'row')}. Give a Series or "
                "a DataFrame with the index of the one that they follow, such as "
                "pd.DataFrame(values, index=dataset.frame.index)."
            )
    return by_position(dataset, count, what)


def _by_id(
    dataset: Dataset, other: InputTable, id: str, needed: NDArray[np.bool_] | bool
) -> NDArray[np.intp]:
    own = dataset._source.table
    ours, theirs = id_columns(dataset, id)
    if ours == theirs and bool(own.find(id)) != bool(other.find(id)):
        lacking, pair = (other, f"{id}=COLUMN") if own.find(id) else (own, f"COLUMN={id}")
        raise InputError(
            f"{unknown('column', id, lacking.names, lacking.name)} If the ids go by another name "
            f'there, write id = "{pair}".'
        )
    wanted, offered = read_ids(own.column(ours)), read_ids(other.column(theirs))
    # The same image in several rows, with outputs that were computed row by row.
    names_images = own.find(dataset.config.dataset.image_id or "") == wanted.column.name
    if names_images and len(other) == own.source_size:
        rows = dataset.source_rows
        if np.array_equal(wanted.column.text_of(dataset._rows), offered.column.text_of(rows)):
            return rows
    repeated = np.bincount(offered.codes)[offered.codes] > 1
    if repeated.any():
        raise InputError(
            f"In {offered.column}, ids repeat in {offered.column.rows(repeated)}. Keep one row "
            "for each id (of a log, one model's), or match by a column that names the image and "
            "not the patient."
        )
    if len(offered.texts) > len(wanted.texts):
        extra = len(offered.texts) - len(wanted.texts)
        dataset._source.note(Fact("Rows of stored outputs that the table lacks", extra))
    rows = look_up(wanted, offered)[dataset._rows]
    if (absent := (rows < 0) & needed).any():
        raise InputError(
            f"{other.name} lacks the {wanted.column.name!r} of "
            f"{describe_rows(dataset.source_rows[absent])} of {own.name}. Add their outputs, "
            "or take these rows out of the table."
        )
    return rows


def _refuse_other_table(dataset: Dataset, what: str) -> None:
    source = dataset._source
    if source.test and source.table.source_index is not source.test.table.source_index:
        raise InputError(
            f"Without ids, {what} can be matched to the test table only, not to "
            f"{source.table.name}. Store the outputs with ids, or put all rows in one table and "
            "set `split` under [dataset]."
        )
