"""Embeddings that were computed elsewhere, matched to a dataset's rows."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.errors import InputError, unknown
from fairtest.data.alignment import (
    as_array,
    by_length,
    by_position,
    by_table,
    id_columns,
    second_table,
)
from fairtest.data.column import InputColumn, describe_rows
from fairtest.data.dataset import Dataset
from fairtest.data.limits import MOST_FEATURES, refuse_size
from fairtest.data.order import check_order
from fairtest.data.patients import looks_like_id
from fairtest.data.tables import InputTable, frame_table

Matrix = NDArray[np.floating]
Rows = NDArray[np.intp]

_CELLS_PER_BLOCK = 4_000_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx", ".jsonl", ".json")


def read_embeddings(
    dataset: Dataset, source: Any, *, table: Any = None, id: str | None = None
) -> tuple[Matrix, Rows]:
    """(matrix, rows): `matrix[rows[i]]` is row i's embedding. A .npy stays memory-mapped.

    `source` is a .npy, a .npz, a table file, an array, a DataFrame, or columns (a list, a name,
    or a pattern with *) of the dataset or of `table`.
    """
    is_text = isinstance(source, str | os.PathLike)
    suffix = Path(source).suffix.lower() if is_text else ""
    if suffix in (".npy", ".npz"):
        matrix, rows = _from_numpy_file(dataset, dataset.config.path(source), id)
    elif suffix in (".pkl", ".pickle", ".pt", ".pth", ".h5", ".hdf5"):
        raise InputError(f"fairtest reads no {suffix} file. Save the embeddings with numpy.save.")
    elif suffix in _TABLE_SUFFIXES or isinstance(source, pd.DataFrame | pd.Series):
        other = second_table(
            dataset, source.to_frame() if isinstance(source, pd.Series) else source
        )
        names = _feature_columns(dataset, other, id)
        matrix, rows = _from_columns(other, names, by_table(dataset, other, id, names))
    elif is_text or (isinstance(source, list | tuple) and all(isinstance(s, str) for s in source)):
        other = dataset._source.table if table is None else second_table(dataset, table)
        names = _named_columns(other, source)
        rows = dataset._rows if table is None else by_table(dataset, other, id, names)
        matrix, rows = _from_columns(other, names, rows)
    else:
        matrix = _as_matrix(as_array(source, "the embeddings"), "the embeddings")
        rows = by_length(dataset, len(matrix), "the embeddings")
    _refuse_non_finite(dataset, matrix, rows)
    return matrix, rows


def _from_numpy_file(dataset: Dataset, path: Path, id: str | None) -> tuple[Matrix, Rows]:
    arrays = _load_arrays(path)
    matrices = [key for key, array in arrays.items() if array.ndim > 1]
    keys = [key for key in matrices if key in ("embeddings", "features")] or matrices or [*arrays]
    if len(keys) != 1:
        raise InputError(
            f"{path.name} holds the arrays {', '.join(arrays) or '(none)'}. Save the matrix under "
            "the name `embeddings`, and its rows' ids under the name `ids`."
        )
    matrix = _as_matrix(arrays.pop(keys[0]), path.name)
    beside = {key: array for key, array in arrays.items() if array.ndim == 1}
    per_row = {key: array for key, array in beside.items() if len(array) == len(matrix)}
    id_keys = [
        key for key, array in beside.items() if looks_like_id(key) or array.dtype.kind in "US"
    ]
    if not id_keys and not id:
        rows = by_position(dataset, len(matrix), path.name)
        if per_row:
            check_order(dataset, frame_table(pd.DataFrame(per_row), path.name), rows, ())
        return matrix, rows
    own = dataset._source.table
    known = next((key for key in id_keys if own.find(key)), None)
    id = id or known or dataset.config.dataset.image_id
    column, theirs = id_columns(dataset, id) if id else (None, None)
    if column != theirs and theirs not in beside:
        raise unknown("array", str(theirs), beside, path.name)
    if not id_keys and theirs not in beside:
        raise InputError(
            f"{path.name} holds no ids by that name. Save it as a .npz with `ids`, name their "
            f'array as in id = "{column}=ARRAY", or unset `id`.'
        )
    key = theirs if theirs and theirs in beside else "ids" if "ids" in beside else id_keys[0]
    if column is None:
        raise InputError(
            f"{path.name} holds ids under {key!r}. Set `id` to the table's column that has them."
        )
    if len(beside[key]) != len(matrix):
        raise InputError(
            f"{path.name} holds {len(beside[key]):,} ids for {len(matrix):,} embeddings. "
            "Save one id for each."
        )
    ids = frame_table(pd.DataFrame({column: beside[key].tolist()}), path.name)
    return matrix, by_table(dataset, ids, column)


def _load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        if not zipfile.is_zipfile(path) or path.suffix.lower() == ".npy":
            return {"embeddings": np.lib.format.open_memmap(path, mode="r")}
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        refuse_size(path.stat().st_size, unpacked, path.name)
        with np.load(path, allow_pickle=False) as stored:
            return {key: np.asarray(array) for key, array in stored.items()}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Correct the path.") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{path.name} holds an array of Python objects. Loading one can run code, so only "
                "numbers and text are read. Save np.stack(rows), and ids.astype(str)."
            ) from None
        raise InputError(f"{path.name} is damaged, or not a NumPy file. Save it again.") from None


def _as_matrix(array: NDArray[Any], what: str) -> Matrix:
    if array.ndim > 2 and array.size == len(array) * max(array.shape[1:]):
        array = array.reshape(len(array), -1)  # pooled features often keep axes of length 1
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"There is an array of shape {array.shape} and type {array.dtype} in {what}. "
            "Embeddings are numbers: a row for each image and a column for each feature."
        )
    _refuse_width(array.shape[1], what)
    return array if array.dtype.kind == "f" else array.astype(np.float32)


def _refuse_width(width: int, what: str) -> None:
    if width > MOST_FEATURES:
        raise InputError(
            f"In {what}, a row is {width:,} wide, and the limit is {MOST_FEATURES:,}. "
            "Pool them, such as by the mean over patches or tokens."
        )


def _named_columns(table: InputTable, source: Any) -> list[str]:
    names = table.named([os.fspath(source)] if isinstance(source, str | os.PathLike) else source)
    if not names:
        raise InputError('The list of columns is empty. Name them, or give a pattern: "emb_*".')
    return names


def _feature_columns(dataset: Dataset, table: InputTable, id: str | None) -> list[str]:
    """A file's column of vectors, else its columns that are no id and not the dataset's too."""
    if vectors := [name for name in table.names if _holds_vectors(table.column(name))]:
        return vectors
    own = dataset._source.table
    named = id_columns(dataset, id)[1] if id else dataset.config.dataset.image_id
    names = [name for name in table.names if name != (named and table.find(named))]
    names = [name for name in names if not looks_like_id(name)]
    # A column that both have is demographics, unless the features were cut from the table itself.
    names = [name for name in names if not own.find(name)] or names
    if id is None:  # ids under an unknown name are for `by_table` to point out
        names = [name for name in names if np.isfinite(table.column(name).numbers).any()] or names
    if not names or (len({name.rstrip("0123456789") for name in names}) != 1 and table.path):
        raise InputError(
            f"It is unclear which columns of {table.name} are the embedding. Name the file as "
            'the model\'s `table`, and the columns by a pattern: embeddings = "emb_*".'
        )
    return names


def _holds_vectors(column: InputColumn) -> bool:
    return column.holds_objects or column.holds_lists


def _from_columns(table: InputTable, names: list[str], rows: Rows) -> tuple[Matrix, Rows]:
    columns = [table.column(name) for name in names]
    if len(columns) == 1 and _holds_vectors(columns[0]):
        return _as_matrix(_vectors(columns[0], rows), str(columns[0])), np.unique(
            rows, return_inverse=True
        )[1]
    _refuse_width(len(columns), table.name)
    if all(column.cells.dtype == np.float64 for column in columns):
        return table.frame[names].to_numpy(), rows  # no copy, where they lie in one matrix
    used, rows = np.unique(rows, return_inverse=True)
    matrix = np.empty((len(used), len(names)))
    for position, column in enumerate(columns):
        matrix[:, position] = column.finite(used)
    return matrix, rows


def _vectors(column: InputColumn, rows: Rows) -> NDArray[np.floating]:
    used = np.unique(rows)
    if not column.holds_objects:
        return column.vectors[used]
    try:
        return np.stack([np.asarray(cell, np.float32) for cell in column.cells.iloc[used]])
    except (ValueError, TypeError):
        raise InputError(
            f"The {column} must hold a list of numbers, of one length, in every row."
        ) from None


def _refuse_non_finite(dataset: Dataset, matrix: Matrix, rows: Rows) -> None:
    step = 1 + _CELLS_PER_BLOCK // matrix.shape[1]
    blocks = (matrix[start : start + step] for start in range(0, len(matrix), step))
    bad = ~np.concatenate([np.isfinite(block).all(axis=1) for block in blocks])[rows]
    if bad.any():
        raise InputError(
            f"The embedding holds NaN or infinity for {describe_rows(dataset.source_rows[bad])}. "
            "Compute these again, or take the rows out of the table."
        )
