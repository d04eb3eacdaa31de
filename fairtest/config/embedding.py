"""The [embedding_shift] table."""

from fairtest.config.dataset import Value
from fairtest.config.section import Section


class Contrast(Section):
    column: str
    between: tuple[Value, Value]


class EmbeddingShiftConfig(Section):
    contrast: Contrast | None = None
