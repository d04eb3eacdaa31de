"""What a result carries besides its numbers: charts, tables, and where it came from.

All of it is stored in results.json and shown to reviewers, so none of it may hold a patient id,
a file name or a key.
"""

import math
from datetime import date
from typing import Annotated, Any, Literal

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


def _whole_point(point: Any) -> Any:
    return None if point is None or None in plain(point) else point


Number = Annotated[float | None, BeforeValidator(plain)]
Numbers = Annotated[list[float | None], BeforeValidator(plain)]
Cell = Annotated[bool | int | float | str | list[str] | None, BeforeValidator(plain)]


class Stored(BaseModel):
    """A part of results.json."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Series(Stored):
    """One group's line or points. `low` and `high` are error bars on `y`."""

    name: str
    x: Numbers
    y: Numbers
    low: Numbers | None = None
    high: Numbers | None = None
    mark: Annotated[tuple[float, float] | None, BeforeValidator(_whole_point)] = None
    """A point to single out, such as the operating point on an ROC curve."""


class Chart(Stored):
    """A picture, as data. `curve` is a bare line; `response` has markers and error bars."""

    kind: Literal["curve", "response", "scatter"]
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    section: str = ""
    """Charts of one section are drawn together, under this heading."""


class Table(Stored):
    """A table for the report and the CSV export."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    shares: list[str] = []
    """The columns that hold shares of a whole, which are shown as percentages."""


class LeftOut(Stored):
    """Rows that were not used, and why."""

    reason: str
    rows: int


class DatasetInfo(Stored):
    """The data behind a result."""

    fingerprint: str
    synthetic: bool = False
    rows: int
    patients: int
    cohort: Table | None = None
    left_out: list[LeftOut] = []
    notes: list[str] = []


class ModelInfo(Stored):
    """The model behind a result."""

    name: str
    kind: str
    synthetic: bool = False
    reference: bool = False
    """A baseline that is shown for comparison. It is not being released, so it gets no verdict."""
    versions: list[str] = []
    """What really answered: a provider's version string, a revision, a hash of the outputs."""
    reused_from: date | None = None
    """The day of the oldest output or reply that an earlier run had left in the cache."""
    settings: dict[str, Cell] = {}
    """What was really sent or used."""
    notes: list[str] = []


class Usage(Stored):
    """What a hosted model was asked. `cost` is in US dollars; None if the price is unknown."""

    model: str
    requests: int = 0
    cached_requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Number = 0.0
