"""The [models.NAME] tables."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, field_validator

from fairtest.config.dataset import File
from fairtest.config.hosted import Fields, HostedOptions
from fairtest.config.section import Section, parse
from fairtest.core.errors import InputError, unknown
from fairtest.core.metrics.per_case import OVERLAPS, is_overlap, per_case_metric

HEADS = ("linear", "mlp-3", "mlp-5")
BASELINE = "baseline"
TEST_ROWS = "test-rows"
SUFFIXES = (*HEADS, BASELINE, TEST_ROWS)
"""What may follow the plus sign in a model's name."""


def encoder_of(name: str, configured: Collection[str]) -> str | None:
    """The model that a head or a baseline is built on. None for any other, such as `v1+tta`.

    `configured` holds the names under [models], each of which is a model of its own.
    """
    base, _, suffix = name.rpartition("+")
    return base if base and suffix in SUFFIXES and name not in configured else None


# Strict, so that `threshold = true` is not read as 1.
Threshold = Annotated[float, Field(strict=True)]
Output = str | int | list[str | int]
"""A column or a classifier's output; or several, one for each class or to be summed."""


class ThresholdByGroup(Section):
    """Written as { by = "sex", F = 0.4, M = 0.5 }."""

    by: str
    groups: dict[str, Threshold] = Field(min_length=1)


class CaseColumn(Section):
    """An entry of `per_case`."""

    column: Any
    higher_is_better: bool
    blank: Literal["exclude"] | Threshold | None = None
    """What a cell with no finite number stands for. Unless this is set, it is an error."""


class Training(Section):
    """How `train` fits a backbone, end to end."""

    epochs: int = Field(default=20, ge=1, le=1000)
    patience: int = Field(default=3, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)


class ModelConfig(HostedOptions):
    """Either `model`, a name as --model takes it, or outputs that were computed elsewhere."""

    model: str | None = None
    scores: Output | dict[str, Output] | None = None
    """One for any label, or one by label."""
    decisions: Output | dict[str, Output] | None = None
    """The column of the shipped yes or no: one for any label, or one by label."""
    threshold: Threshold | ThresholdByGroup | dict[str, Threshold | ThresholdByGroup] | None = None
    replies: Fields | None = None
    """The column of stored replies: one for any label, or one by label."""
    per_case: dict[str, CaseColumn] = {}
    embeddings: File | list[str] | None = None
    modes: str | list[str] | None = None
    table: File | None = None
    id: str | None = None
    heads: list[str] | None = None
    training_embeddings: File | None = None
    validation_embeddings: File | None = None
    revision: str | None = None
    train: Training | None = None
    zero_shot: dict[str, list[str]] = {}
    """By label, a caption for each of its classes; for a binary label, the negative one first."""
    balance_by: str | None = None
    """The attribute whose groups weigh alike in the training of an encoder's heads."""

    @field_validator("train", mode="before")
    @classmethod
    def _by_default_or_not(cls, train: Any) -> Any:
        return ({} if train else None) if isinstance(train, bool) else train

    @field_validator("threshold", mode="plain")
    @classmethod
    def _thresholds(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not _names_attribute(given):
            return {str(label): _threshold(value) for label, value in given.items()}
        return None if given is None else _threshold(given)

    @field_validator("per_case", mode="before")
    @classmethod
    def _case_columns(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError('Name each value and its column, as in { dice = "COLUMN" }')
        return {name: _case_column(str(name), value) for name, value in given.items()}

    @field_validator("per_case")
    @classmethod
    def _register_checks(cls, columns: dict[str, CaseColumn]) -> dict[str, CaseColumn]:
        for name, column in columns.items():
            per_case_metric(name, column.higher_is_better)
        return columns

    @field_validator("heads", mode="before")
    @classmethod
    def _all_or_no_heads(cls, heads: Any) -> Any:
        if isinstance(heads, bool):
            return list(HEADS) if heads else []
        return [heads] if isinstance(heads, str) else heads

    @field_validator("heads")
    @classmethod
    def _known_heads(cls, heads: list[str] | None) -> list[str] | None:
        for head in heads or ():
            if head not in HEADS:
                raise unknown("head", head, HEADS)
        return heads and list(dict.fromkeys(heads))

    def allow_only(self, keys: Collection[str], name: str, kind: str) -> None:
        """Refuse the keys that a `kind` of model would otherwise ignore."""
        idle = [] if self.train else ["train"]
        stray = sorted(self.model_fields_set - {"model", *idle, *keys})
        if stray:
            raise InputError(
                f"The model {name!r} is {kind}, so it cannot take {' or '.join(map(repr, stray))}. "
                f"The keys that it takes: {', '.join(keys) or 'none'}."
            )


class ModelArguments(ModelConfig):
    """The same keys as keyword arguments, where arrays and pandas objects may stand for files."""

    scores: Any = None
    decisions: Any = None
    embeddings: Any = None
    modes: Any = None
    table: Any = None
    preprocess: Any = None


def model_arguments(keys: Mapping[str, Any]) -> ModelArguments:
    given = {key: value for key, value in keys.items() if value is not None}
    return parse(ModelArguments, given, "the arguments")


def for_label(setting: Any, label: str | None) -> Any:
    """What a key that holds one value for any label, or one by label, says of this one."""
    return setting.get(label) if isinstance(setting, Mapping) else setting


_NUMBER = TypeAdapter[float](Annotated[Threshold, Field(allow_inf_nan=False)])


def _names_attribute(given: Mapping[Any, Any]) -> bool:
    return isinstance(given.get("by"), str)


def _threshold(given: Any) -> float | ThresholdByGroup:
    if isinstance(given, ThresholdByGroup):
        return given
    if not isinstance(given, Mapping):
        return _NUMBER.validate_python(given)
    if not _names_attribute(given):
        raise ValueError(
            'A threshold for each group names their attribute: { by = "sex", F = 0.4, M = 0.5 }'
        )
    groups = {str(group): value for group, value in given.items() if group != "by"}
    return ThresholdByGroup(by=given["by"], groups=groups)


def _case_column(name: str, given: Any) -> Any:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} is part of keys in [limits], so use letters, digits and _")
    if isinstance(given, CaseColumn):
        return given
    entry = dict(given) if isinstance(given, Mapping) else {"column": given}
    known = is_overlap(name) or None
    higher = entry.setdefault("higher_is_better", known)
    if higher is None:
        raise ValueError(
            f"Only {' and '.join(OVERLAPS)} are known by name. Say which way is better: "
            f'{name} = {{ column = "COLUMN", higher_is_better = false }}'
        )
    if known not in (None, higher):
        raise ValueError(f"Higher {name} is better. Give this value another name")
    return entry
