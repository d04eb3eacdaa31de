"""Scores, classes and numbers that were predicted elsewhere, matched to a dataset's rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.core.notes import Note
from fairtest.data.alignment import (
    as_array,
    by_index,
    by_length,
    by_table,
    id_columns,
    second_table,
)
from fairtest.data.classes import codes_of_columns, codes_of_predictions
from fairtest.data.column import MOST_VALUES_LISTED, InputColumn, describe_rows, typed_text
from fairtest.data.dataset import Dataset
from fairtest.data.labels import MOST_LABEL_VALUES, Label
from fairtest.data.spelling import as_number
from fairtest.data.tables import InputTable, frame_table

ROUNDING = 0.01
"""How far saved probabilities may miss their range or their sum, as a share of it."""
MOST_OFF_SCALE = 0.05
"""The share of a grader's numbers that may miss the scale by more than its length."""
_BY_CHOICES = " If the model names or numbers them otherwise, give its names, quoted, as `choices`."
_AS_REPLIES = " If a blank is a case that the model declined, name the column as its `replies`."


@dataclass(frozen=True, repr=False)
class StoredOutputs:
    values: NDArray[Any]
    """Per row: a score, a number, a class's code, or a probability for each class.

    Floats keep their precision. A row that the label excludes may have NaN, or the code -1.
    """
    decided: bool = False
    """Whether the model named classes: 0 and 1 for a binary label, else their codes."""
    notes: tuple[Note, ...] = ()
    """What every result that rests on these outputs must say."""


@dataclass(frozen=True, repr=False)
class _Cells:
    """Where a model's outputs are: `rows[i]` of the columns is the dataset's row i, or -1."""

    columns: list[InputColumn]
    rows: NDArray[np.intp]
    needed: NDArray[np.bool_]
    source_rows: NDArray[np.intp] | None = None
    """For outputs in memory, whose rows an error gives as the table's."""
    named: bool = True

    def at_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """The dataset's rows of `values`, which must be finite where they are needed."""
        taken = values[self.rows]
        taken[self.rows < 0] = np.nan
        finite = np.isfinite(taken).reshape(len(taken), -1)
        bad = self.needed & ~finite.all(axis=1)
        if bad.any() and self.source_rows is not None:
            raise InputError(
                f"The score is blank, NaN, infinite or text for {self.describe(bad)}. Score these "
                "rows, or take them out of the table."
            )
        if bad.any():
            first = min(int(finite[bad].all(axis=0).argmin()), len(self.columns) - 1)
            raise self.columns[first].not_finite(self.rows[bad])
        taken[~finite.reshape(taken.shape)] = np.nan
        return taken

    def describe(self, which: NDArray[np.bool_]) -> str:
        if self.source_rows is None:
            return self.columns[0].rows(self.rows[which])
        return describe_rows(self.source_rows[which])


def read_scores(
    dataset: Dataset, source: Any, *, table: Any = None, id: str | None = None, blanks: bool = False
) -> NDArray[np.floating]:
    """One finite number a row, whatever the labels: a score, or a metric such as Dice.

    `source` is a column (of the dataset, or of `table` joined on `id`), a Series (joined by
    index) or an array (by position). With `blanks`, NaN and infinities are let through.
    """
    cells = _find(dataset, source, table, id, np.ones(len(dataset), dtype=bool))
    if len(cells.columns) > 1:
        raise _too_wide(len(cells.columns))
    scores = cells.columns[0].scores
    return scores[cells.rows] if blanks else cells.at_rows(scores)


def read_outputs(
    dataset: Dataset, source: Any, label: str, *, table: Any = None, id: str | None = None
) -> StoredOutputs:
    """What a model said of a label.

    `source` is as for `read_scores`, or has a number for each class: a list of columns, a
    DataFrame, a matrix, or a column with a list in each cell.
    """
    truth = dataset.label(label)
    cells = _find(dataset, source, table, id, truth.known)
    first = cells.columns[0]
    if len(cells.columns) > 1:
        matrix = cells.at_rows(np.column_stack([column.scores for column in cells.columns]))
        names = [column.name for column in cells.columns] if cells.named else None
        return _from_matrix(truth, matrix, names, first.table)
    if first.holds_lists:
        return _from_matrix(truth, cells.at_rows(first.vectors), None, str(first))
    return _from_column(truth, cells)


def read_decisions(
    dataset: Dataset, source: Any, label: str, *, table: Any = None, id: str | None = None
) -> StoredOutputs:
    """The yes or no, or the class, that a model shipped. `source` is as for `read_scores`."""
    truth = dataset.label(label)
    cells = _find(dataset, source, table, id, truth.known)
    if truth.kind == "number" or cells.columns[1:] or cells.columns[0].holds_lists:
        raise InputError(
            f"`decisions` is one column of yes and no, or of classes. For {label!r}, use `scores`."
        )
    return _named_classes(truth, cells)


def read_texts(
    dataset: Dataset, column: str, *, table: Any = None, id: str | None = None
) -> list[str]:
    """Each row's text in a column of the dataset, or of `table` joined on `id`. A blank is "".

    An object, which was read as a column for each field, is JSON again.
    """
    other = dataset._source.table if table is None else second_table(dataset, table)
    fields = [name for name in other.names if name.startswith(f"{column}.")]
    plain = [column] if other.find(column) or not fields else []
    needed = np.ones(len(dataset), bool)
    cells = _in_table(dataset, other, plain + fields, id, needed, table is None)
    texts = list(cells.columns[0].text_of(cells.rows)) if plain else [""] * len(dataset)
    for at, row in enumerate(other.frame[fields].iloc[cells.rows].to_numpy() if fields else ()):
        given = {
            name.removeprefix(f"{column}."): cell
            for name, cell in zip(fields, row, strict=True)
            if typed_text(cell)
        }
        texts[at] = texts[at] or (json.dumps(given, ensure_ascii=False, default=str) * bool(given))
    return texts


def as_outputs(
    dataset: Dataset, label: str, values: NDArray[Any], names: Sequence[str] | None = None
) -> StoredOutputs:
    """A running model's outputs, read as stored ones are: one a row, or one for each class.

    `names` are the model's classes.
    """
    truth, what = dataset.label(label), "the model's outputs"
    if values.ndim > 1:
        return _from_matrix(truth, values, names, what)
    rows = np.arange(len(values))
    column = InputColumn("predictions", pd.Series(values), what, rows)
    return _from_column(truth, _Cells([column], rows, truth.known, dataset.source_rows))


def _find(
    dataset: Dataset, source: Any, table: Any, id: str | None, needed: NDArray[np.bool_]
) -> _Cells:
    names = [source] if isinstance(source, str) else source
    if isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names):
        other = dataset._source.table if table is None else second_table(dataset, table)
        # One text for each row is a list of predicted classes.
        if len(names) not in (len(dataset), dataset.source_size) or all(map(other.find, names)):
            return _in_table(dataset, other, other.named(names), id, needed, table is None)
    if isinstance(source, pd.Series | pd.DataFrame):
        return _in_frame(dataset, pd.DataFrame(source), id, needed)
    values = as_array(source, "the scores")
    if (
        values.ndim == 0
        or not values.size
        or values.size != len(values) * max(values.shape[1:] or [1])
    ):
        raise InputError(
            f"The scores have the shape {values.shape}. Give one score a row, or one for each "
            "class."
        )
    rows = by_length(dataset, len(values), "the scores")
    columns = _columns(pd.DataFrame(values.reshape(len(values), -1)))
    return _Cells(columns, rows, needed, dataset.source_rows, named=False)


def _in_table(
    dataset: Dataset,
    table: InputTable,
    names: list[str],
    id: str | None,
    needed: NDArray[np.bool_],
    is_own: bool,
) -> _Cells:
    columns = [table.column(name) for name in names]
    if is_own:
        named = [keys.column or name for name, keys in dataset.config.labels.items()]
        truths = [table.find(each) for each in named if isinstance(each, str)]
        if twice := [c.name for c in columns if c.name in table.shadowed and c.name in truths]:
            raise InputError(
                f"Both {table.name} and the joined {table.shadowed[twice[0]]} have a column "
                f"{twice[0]!r}. Name the file with the outputs as the model's `table`, with `id`."
            )
        return _Cells(columns, dataset._rows, needed)
    return _Cells(columns, by_table(dataset, table, id, names, needed), needed)


def _in_frame(
    dataset: Dataset, frame: pd.DataFrame, id: str | None, needed: NDArray[np.bool_]
) -> _Cells:
    own, index = dataset._source.table, frame.index
    named = [name for name in index.names if isinstance(name, str)]
    id = id or next((name for name in named if own.find(name)), None)
    if id and not index.equals(own.source_index):
        theirs = id_columns(dataset, id)[1]
        ids = pd.DataFrame({theirs: index.get_level_values(theirs if theirs in named else 0)})
        rows = by_table(dataset, frame_table(ids, "the scores"), id, (), needed)
    else:
        rows = by_index(dataset, index, "the scores", needed)
    return _Cells(_columns(frame), rows, needed, dataset.source_rows)


def _columns(frame: pd.DataFrame) -> list[InputColumn]:
    rows = np.arange(len(frame))
    return [InputColumn(str(name), cells, "the scores", rows) for name, cells in frame.items()]


def _from_column(label: Label, cells: _Cells) -> StoredOutputs:
    column = cells.columns[0]
    if label.kind == "number":
        return StoredOutputs(cells.at_rows(column.measurements.copy()))
    numbers = column.scores[cells.rows][label.known]
    if label.kind == "binary" and np.isfinite(numbers).any() and not _are_unranked(label, numbers):
        return StoredOutputs(cells.at_rows(column.scores))
    if label.kind == "grades" and np.isfinite(numbers).all() and _lie_between(label, numbers):
        _refuse_other_scale(label, numbers, column)
        distances = np.abs(cells.at_rows(column.scores)[:, None] - label.class_numbers)
        note = "The model's numbers were taken to the nearest grade."
        return StoredOutputs(np.where(label.known, distances.argmin(axis=1), -1), True, (note,))
    return _named_classes(label, cells)


def _named_classes(label: Label, cells: _Cells) -> StoredOutputs:
    column = cells.columns[0]
    codes = np.full(len(cells.rows), -1)
    if len(column.texts) <= MOST_LABEL_VALUES:
        texts = column.texts.tolist()
        codes = codes_of_predictions(label, texts, column.codes[cells.rows], str(column))
    if (bad := label.known & (codes < 0)).any():
        fix = "`positive` or `negative`" if label.kind == "binary" else "`classes`"
        few = len(column.texts) <= MOST_VALUES_LISTED
        raise InputError(
            f"In {column}, {cells.describe(bad)} name no class of the label {label.name!r}, which "
            f"has {label.listing}. The column holds {column.listing()}. "
            + (f"Correct the cells, or add a class to {fix}." if few else "")
            + (_BY_CHOICES if few and label.kind != "binary" else "")
            + (_AS_REPLIES if few and column.texts.iloc[0] == "" else "")
            + ("" if few else "Name a column of predicted classes, or a column for each class.")
        )
    codes = np.where(cells.rows < 0, -1, codes)
    return StoredOutputs(
        np.where(codes < 0, np.nan, codes) if label.kind == "binary" else codes, True
    )


def _are_unranked(label: Label, numbers: NDArray[np.floating]) -> bool:
    """Whether they are the codes of three or more classes, of which higher is not more positive."""
    coded = {as_number(member): code for member, code in label.members.items() if code >= 0}
    sides = [coded[number] for number in sorted(coded)]
    if len(coded) < 3 or sides == sorted(sides):
        return False
    return bool(np.isin(numbers, list(coded)).all() and not np.isin(numbers, [0, 1]).all())


def _lie_between(label: Label, numbers: NDArray[np.floating]) -> bool:
    """Whether they come from a grader that was trained as a regression."""
    return bool((numbers[~np.isin(numbers, label.class_numbers)] % 1).any())


def _refuse_other_scale(label: Label, numbers: NDArray[np.floating], column: InputColumn) -> None:
    """Rounded, a probability or a percentage would make every group look alike."""
    low, high = label.class_numbers.min(), label.class_numbers.max()
    is_share = numbers.min() >= 0 and numbers.max() <= 1 < high
    beyond = np.abs(numbers - numbers.clip(low, high)) > high - low
    if is_share or beyond.mean() > MOST_OFF_SCALE:
        raise InputError(
            f"In {column}, the numbers run from {numbers.min():.3g} to {numbers.max():.3g}, and "
            f"the grades of {label.name!r} from {low:g} to {high:g}. Name a column of predicted "
            "grades or, for one probability, make a binary label with `positive` and `negative`."
        )


def _from_matrix(
    label: Label, matrix: NDArray[np.floating], names: Sequence[str] | None, what: str
) -> StoredOutputs:
    if matrix.shape[1] == 1 and label.kind in ("binary", "number"):
        return StoredOutputs(matrix[:, 0])
    if label.kind == "number":
        raise _too_wide(matrix.shape[1])
    probabilities = as_probabilities(matrix)
    codes = codes_of_columns(label, probabilities, names, what)
    if label.kind != "binary":
        ordered = np.zeros((len(matrix), len(label.classes)), dtype=probabilities.dtype)
        ordered[:, codes] = probabilities
        return StoredOutputs(ordered)
    if (
        probabilities is not matrix
        and len(codes) < sum(c >= 0 for c in label.members.values())
        and 0 not in codes
    ):
        raise InputError(
            f"In {what}, the numbers for {label.name!r} are not probabilities, so they cannot be "
            "summed. Name the columns of all the classes."
        )
    positive = probabilities[:, codes == 1]
    if positive.shape[1] == 1:
        return StoredOutputs(positive[:, 0])
    # So that 0.1 + 0.7 reaches a threshold of 0.8.
    total = positive.sum(axis=1, dtype=np.float64).round(14).clip(max=1)
    return StoredOutputs(total.astype(positive.dtype))


def as_probabilities(matrix: NDArray[np.floating]) -> NDArray[np.floating]:
    """Percentages as shares, and logits through a softmax."""
    if not ((matrix < 0) | (matrix > 1 + ROUNDING)).any():
        return matrix
    if not (matrix < 0).any() and not (np.abs(matrix.sum(axis=1) / 100 - 1) > 3 * ROUNDING).any():
        return matrix / 100
    powers = np.exp(matrix - matrix.max(axis=1, keepdims=True), dtype=np.float64)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _too_wide(width: int) -> InputError:
    return InputError(
        f"The scores have {width} numbers a row. Give one: name a single column or, of a matrix, "
        "take one such as [:, 1]."
    )
