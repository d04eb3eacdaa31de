"""The [dataset] and [labels] tables."""

from fairtest.config.section import Section

Value = bool | int | float | str


class DatasetConfig(Section):
    table: str | None = None
    patient: str | None = None
    image: str | None = None
    text: str | None = None
    demonstrations: str | None = None
    training: str | None = None
    validation: str | None = None
    examples: str | None = None
    groups: list[str] = []
    bands: dict[str, list[float]] = {}


class LabelConfig(Section):
    column: str | None = None
    positive: list[Value] | None = None
    negative: list[Value] | None = None
    question: str | None = None
    choices: tuple[str, str] = ("No", "Yes")
    """The negative answer, then the positive one."""
