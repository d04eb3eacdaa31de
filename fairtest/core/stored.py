"""The base of all that results.json holds.

Reviewers see all of it, so none of it may hold a patient id, a file name or a key.
"""

import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


def plain(value: Any) -> Any:
    """NumPy values as Python's own, and NaN or infinity as None, so that the JSON is strict."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


Number = Annotated[float | None, BeforeValidator(plain)]
Numbers = Annotated[list[float | None], BeforeValidator(plain)]
Cell = Annotated[bool | int | float | str | list[str] | None, BeforeValidator(plain)]


class Stored(BaseModel):
    """A part of results.json."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
