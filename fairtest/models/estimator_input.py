"""A table's columns, in the types that a scikit-learn estimator was fitted on."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing  # public, despite its name

from fairtest.core.errors import InputError, unknown
from fairtest.data import Dataset
from fairtest.data.column import TEXT


def fitted_columns(name: str, estimator: Any, dataset: Dataset) -> pd.DataFrame:
    """As `pd.read_csv` gives them or, where the estimator's categories fit that better, as typed.

    An encoder may turn every unknown value into zeros, and the audit would be of another model.
    """
    table, columns = dataset._source.table, list(estimator.feature_names_in_)
    for column in columns:
        if column not in table.names:
            where = f"the table, which the estimator {name!r} was fitted on"
            raise unknown("column", column, table.names, where)
    has_types = table.path is None or table.path.suffix.lower() in (".parquet", ".pq")
    frame = (table.frame.iloc[dataset._rows] if has_types else dataset.frame)[columns].copy()
    texts = [each for each in columns if not has_types and table.frame[each].dtype == TEXT]
    for column in texts:
        read = _as_pandas_reads(table.frame[column])
        # Our own reading stays where it alone finds numbers, as with decimal commas.
        if is_numeric_dtype(read) or not is_numeric_dtype(frame[column]):
            frame[column] = read.to_numpy()[dataset._rows]
    known = _known_shares(estimator, frame)
    for column in [each for each in texts if known.get(each, 1) < 1]:
        typed = table.frame[column].replace("", None).to_numpy(object, na_value=np.nan)
        other = frame.assign(**{column: typed[dataset._rows]})
        if (shares := _known_shares(estimator, other)).get(column, 0) > known[column]:
            frame, known = other, known | shares
    for column, share in known.items():
        if not share:
            raise InputError(
                f"No value of {column!r} in {table.name} is among the categories that the "
                f"estimator {name!r} was fitted on. Spell and type them as in its training data."
            )
    return frame


def _as_pandas_reads(cells: "pd.Series[str]") -> "pd.Series[Any]":
    text = io.StringIO(cells.to_csv(index=False, header=["cells"]))
    return pd.read_csv(text, skip_blank_lines=False, low_memory=False)["cells"]


def _known_shares(estimator: Any, frame: pd.DataFrame) -> dict[str, float]:
    """For each column that reaches an encoder, the share of its rows that the encoder knows.

    Blanks alone do not count as known.
    """
    shares: dict[str, float] = {}
    for encoder, inputs in _encoder_inputs(estimator, frame):
        for (column, cells), categories in zip(inputs.items(), encoder.categories_, strict=False):
            blank = cells.isna().to_numpy()
            known = cells.astype(object).isin(list(categories)).to_numpy() & ~blank
            if known.any() or blank.all():
                known |= blank & pd.isna(categories).any()
            shares[str(column)] = min(shares.get(str(column), 1), float(known.mean()))
    return shares


def _encoder_inputs(step: Any, inputs: Any) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Each encoder within `step`, with what the steps before it make of the inputs."""
    if isinstance(step, Pipeline):
        parts = [part for _, part in step.steps if part not in (None, "passthrough")]
        for part in parts[:-1]:
            yield from _encoder_inputs(part, inputs)
            try:
                inputs = _named_like(part.transform(inputs), inputs)
            except Exception:  # if these inputs are the ones chosen, predicting reports it
                return
        yield from _encoder_inputs(parts[-1], inputs) if parts else ()
    elif isinstance(step, ColumnTransformer):
        for _, part, columns in step.transformers_:
            if part != "drop" and np.size(columns):
                yield from _encoder_inputs(part, _safe_indexing(inputs, columns, axis=1))
    elif isinstance(step, FeatureUnion):
        for _, part in step.transformer_list:
            yield from _encoder_inputs(part, inputs)
    elif isinstance(inputs, pd.DataFrame):
        if isinstance(getattr(step, "categories_", None), list):
            yield step, inputs
        for inner in _fitted_within(step):
            if list(getattr(inner, "feature_names_in_", ())) == list(inputs.columns):
                yield from _encoder_inputs(inner, inputs)


def _fitted_within(step: Any) -> Iterator[Any]:
    """What a search, a calibration, a vote or a threshold may wrap."""
    for held in getattr(step, "__dict__", {}).values():
        for part in held if isinstance(held, list) else [held]:
            yield part if hasattr(part, "fit") else getattr(part, "estimator", None)


def _named_like(outputs: Any, inputs: Any) -> Any:
    """An imputer keeps the columns and drops their names."""
    if not isinstance(outputs, np.ndarray) or outputs.ndim != 2:
        return outputs
    same = isinstance(inputs, pd.DataFrame) and outputs.shape == inputs.shape
    return pd.DataFrame(outputs, columns=inputs.columns if same else None)
