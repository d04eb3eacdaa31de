"""What the checks ask of a model. A back end overrides what it can do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from fairtest.data import Dataset
from fairtest.details import ModelInfo
from fairtest.errors import NotApplicableError
from fairtest.icl.prompt import Answer, Prompt


@dataclass(frozen=True)
class Run:
    """What the command line says about a run. Its workers share the `id`."""

    id: str = field(default_factory=lambda: uuid4().hex)
    offline: bool = False
    plan: bool = False


@dataclass(frozen=True, repr=False)
class Scores:
    """One finite score a row, and the deployed threshold if there is one."""

    values: NDArray[np.float64]
    threshold: float | None = None


@dataclass(frozen=True, repr=False)
class Embeddings:
    """`matrix[rows[i]]` belongs to row i. The matrix may be memory-mapped: read it in blocks."""

    matrix: NDArray[np.floating]
    rows: NDArray[np.intp]
    projected: bool = False
    """True if the columns are PCA modes already."""


class Model:
    """A named model. What it cannot do raises NotApplicableError."""

    kind = "model"
    gives_answers = False
    """Whether `answers` is implemented."""
    costly = False
    """Whether each query costs money or seconds, so that designs keep to the paper's sizes."""
    hosted = False
    reference = False
    """Whether it is a baseline, shown for comparison and never judged."""

    def __init__(self, name: str) -> None:
        self.name = name

    def audited_rows(self, dataset: Dataset) -> Dataset:
        """The rows that this model may be judged on: all, unless it was trained on some."""
        return dataset

    def scores(self, dataset: Dataset, label: str) -> Scores:
        raise NotApplicableError("the model gives no scores")

    def embeddings(self, dataset: Dataset) -> Embeddings:
        raise NotApplicableError("the model gives no embeddings")

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        """An answer to each query of each prompt.

        A check asks all its prompts in one call, so that they can be planned, held against the
        budget and sent side by side.
        """
        raise NotApplicableError("the model takes no prompts")

    @property
    def info(self) -> ModelInfo:
        """Read after a check has run, so it can say what really answered."""
        return ModelInfo(name=self.name, kind=self.kind, reference=self.reference)

    def __repr__(self) -> str:
        return f"<model {self.name}>"
