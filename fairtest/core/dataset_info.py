"""The data behind a result."""

from fairtest.core.charts import Table
from fairtest.core.notes import Sentence
from fairtest.core.stored import Stored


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
    notes: list[Sentence] = []
