"""The [embedding_shift] table."""

from pydantic import Field

from fairtest.config.dataset import Value
from fairtest.config.section import Section


class Contrast(Section):
    """Two values of a column that tell disease from its absence."""

    column: str
    between: tuple[Value, Value]


class EmbeddingShiftConfig(Section):
    modes: int = Field(default=4, ge=1, le=16)
    contrast: Contrast | None = None
    tsne: bool = True
