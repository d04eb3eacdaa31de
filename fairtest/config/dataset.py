"""The [dataset] and [labels] tables."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fairtest.config.section import Section
from fairtest.core.check import LabelKind

Value = bool | int | float | str


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, Value) else value


def _path_text(value: Any) -> Any:
    return value.__fspath__() if hasattr(value, "__fspath__") else value


Values = Annotated[list[Value], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_listed)]
File = Annotated[str, BeforeValidator(_path_text)]


class Join(Section):
    """Another table whose columns are added to each row."""

    table: File
    id: str
    """The other table's column of ids."""
    on: str | None = None
    """The column that holds those ids here. Default: the patient."""


class Split(Section):
    """A column that says which rows of the one table are for what."""

    column: str
    test: Values
    demonstrations: Values = []
    training: Values = []
    validation: Values = []


class Resample(Section):
    """A test set in which the groups of one attribute are alike in size and make-up."""

    by: str | None = None
    match: Names = []
    rows: int | None = Field(default=None, ge=1, le=1_000_000)
    one_per_patient: bool = False

    @model_validator(mode="after")
    def _needs_attribute(self) -> Self:
        if self.by is None and (self.match or self.rows or not self.one_per_patient):
            raise ValueError('Name the attribute to balance, such as by = "race"')
        return self


class DatasetConfig(Section):
    table: File | Annotated[list[File], Field(min_length=2)] | None = None
    """Several are read one after another."""
    patient: str | None = None
    patient_pattern: str | None = None
    image: str | Annotated[list[str], Field(min_length=1)] | None = None
    """Several are the views of one case."""
    image_folder: File | None = None
    text: str | None = None
    demonstrations: File | None = None
    training: File | None = None
    validation: File | None = None
    examples: File | None = None
    split: Split | None = None
    overlap: Literal["error", "drop"] = "error"
    join: list[Join] = []
    """One table, or several in turn."""
    keep: dict[str, Values] = {}
    groups: Names = []
    bands: dict[str, list[float]] = {}
    merge: dict[str, dict[str, Values]] = {}
    exclude: dict[str, Values] = {}
    resample: Resample | None = None

    @field_validator("join", mode="before")
    @classmethod
    def _one_or_several(cls, join: Any) -> Any:
        return join if isinstance(join, list | tuple) else [join] * (join is not None)

    @field_validator("image")
    @classmethod
    def _distinct_views(cls, image: str | list[str] | None) -> str | list[str] | None:
        if isinstance(image, list) and len(set(image)) < len(image):
            raise ValueError("A column is listed twice. Keep one")
        return image[0] if isinstance(image, list) and len(image) == 1 else image

    @field_validator("patient_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groups
        except re.error as error:
            raise ValueError(f"This is not a regular expression: {error}") from None
        if groups > 1:
            raise ValueError("Put brackets around the id alone, and write others as (?:...)")
        return pattern

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: dict[str, list[float]]) -> dict[str, list[float]]:
        for column, edges in bands.items():
            if any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"The edges for {column!r} must rise, such as [40, 60]")
        return bands

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.patient_pattern and not self.patient:
            raise ValueError("`patient_pattern` needs `patient`, the column to search")
        if not all(join.on or self.patient for join in self.join):
            raise ValueError("`join` needs `patient`, or its own key `on`, to match rows by")
        for part in ("demonstrations", "training", "validation"):
            if getattr(self, part) and getattr(self.split, part, None):
                raise ValueError(f"`{part}` is both a table and a part of `split`. Keep one")
        return self

    @property
    def images(self) -> list[str]:
        return [self.image] if isinstance(self.image, str) else self.image or []

    @property
    def image_id(self) -> str | None:
        """The image column, if there is just one, since it can then serve as a row's id."""
        return self.image if isinstance(self.image, str) else None

    def has(self, part: str) -> bool:
        """Whether rows are set aside for `part`, in a table of their own or by `split`."""
        return bool(getattr(self, part) or getattr(self.split, part, None))


class LabelConfig(Section):
    column: str | Annotated[list[str], Field(min_length=2)] | None = None
    """One column, or one of 0 and 1 for each class."""
    kind: LabelKind = "binary"
    classes: Values = []
    """The column's values in order: of the grades, and of a model's numbered outputs."""
    positive: Values | None = None
    negative: Values | None = None
    exclude: Values = []
    unit: str | None = None
    """Of a number, such as "months"."""
    question: str | None = None
    choices: tuple[str, ...] = ("No", "Yes")
    """The negative answer, then the positive one; or one for each class."""

    @field_validator("choices")
    @classmethod
    def _differ(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        if len({choice.strip().casefold() for choice in choices} - {""}) < max(2, len(choices)):
            raise ValueError(
                "Give two different answers, the negative one first, or one for each class"
            )
        return choices

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        if self.kind != "binary" and (self.positive or self.negative):
            raise ValueError("`positive` and `negative` make a binary label. Remove them or `kind`")
        if self.kind == "binary" and len(self.choices) > 2:
            raise ValueError('More than two `choices` need kind = "classes" or "grades"')
        if self.kind != "number" and self.unit:
            raise ValueError('Only a label of kind = "number" has a `unit`')
        if self.kind == "number" and self.classes:
            raise ValueError("A number has no `classes`. Remove them, or change `kind`")
        if len({str(value).strip().casefold() for value in self.classes}) < len(self.classes):
            raise ValueError("`classes` lists a class twice")
        return self
