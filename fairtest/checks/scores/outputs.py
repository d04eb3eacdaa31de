"""A model's outputs, for checks of the user's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import check_context
from fairtest.checks.scores.predictions import predict
from fairtest.core.measurement import OperatingPoint
from fairtest.data import Dataset
from fairtest.models.loading import DatasetLike, ModelLike


@dataclass(frozen=True)
class Outputs:
    """What a model says of each row of `dataset`. Read the arrays where `answered` is true."""

    dataset: Dataset
    """The rows that the model may be judged on: all, unless fairtest trained it on some."""
    scores: NDArray[Any]
    """A score; the index of the predicted class or of a prompted model's choice; or a number."""
    answered: NDArray[np.bool_]
    """False where a prompted model gave no answer, or the config excludes the row's label."""
    decisions: NDArray[Any]
    """For a binary label, whether the row is flagged at `operating_point`. Otherwise `scores`."""
    operating_point: OperatingPoint | None = None
    probabilities: NDArray[np.floating] | None = None
    """For classes and grades, a column for each, if the model gives them."""

    def __repr__(self) -> str:
        return f"<outputs for {len(self.dataset):,} rows>"


def outputs(model: ModelLike, dataset: DatasetLike, *, label: str) -> Outputs:
    """The outputs that the checks on scores judge, from a stored, local or prompted model."""
    with check_context("outputs", model, dataset, label=label) as context:
        said = predict(context)
        rows, answered, decisions = said.dataset, said.answered & said.labelled, said.decisions
        # A copy, since the checks share the model's own array.
        values = said.scores.values.copy()
        if not decisions:
            return Outputs(rows, values, answered, values, None, said.scores.probabilities)
        return Outputs(rows, values, answered, decisions.flagged & answered, decisions.point)
