"""What a user hands to a check in place of a model's name."""

from typing import Any

import numpy as np
import pandas as pd

from fairtest.errors import InputError
from fairtest.models.base import Model
from fairtest.models.stored import stored_model


def object_model(source: object, name: str | None = None, **keys: Any) -> Model:
    """A model from an array or a Series of scores, a matrix of embeddings, or a user's object."""
    if isinstance(source, pd.Series | pd.DataFrame | np.ndarray | list | tuple):
        kind = "embeddings" if np.ndim(source) == 2 and np.shape(source)[1] > 1 else "scores"
        return stored_model(name or "model", **{kind: source}, **keys)
    raise InputError("not yet")
