"""The [monitor] table."""

from typing import Literal

from pydantic import Field

from fairtest.config.dataset import File
from fairtest.config.section import Section

Period = Literal["week", "month", "quarter"]


class MonitorConfig(Section):
    date: str
    """The column that dates each row."""
    period: Period = "month"
    horizon: int = Field(default=36, ge=1, le=10_000, strict=True)
    """The number of looks, one a period, that the error rate covers."""
    reference: File | None = None
    """The release's results, for its flag rates and its threshold."""
