"""Scores and embeddings that were computed elsewhere, matched to a dataset's rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.data.dataset import Dataset


def read_scores(
    dataset: Dataset, source: Any, *, table: Any = None, id: str | None = None
) -> NDArray[np.float64]:
    if isinstance(source, str):
        return dataset.numbers(source)
    return np.asarray(source, dtype=float)[dataset.source_rows]


def read_embeddings(
    dataset: Dataset, source: Any, *, table: Any = None, id: str | None = None
) -> tuple[NDArray[np.floating], NDArray[np.intp]]:
    if isinstance(source, list):
        return np.column_stack([dataset.numbers(c) for c in source]), np.arange(len(dataset))
    if isinstance(source, np.ndarray | pd.DataFrame):
        return np.asarray(source), dataset.source_rows
    return np.load(dataset.config.path(source), mmap_mode="r"), dataset.source_rows
