"""The base of every table in fairtest.toml, and the wording of its errors."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from fairtest.core.errors import InputError, unknown

OPEN = "ANSWER ME"
"""What `init` writes where it cannot tell."""


class Section(BaseModel):
    """A table of the config. An unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in keys:
                    raise unknown("key", str(key), keys)
        return values


SectionT = TypeVar("SectionT", bound=Section)


def parse(section: type[SectionT], values: Mapping[str, Any], source: str) -> SectionT:
    """Validate `values`, or raise one paragraph that names `source` and each wrong key."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem) for problem in error.errors())
        raise InputError(f"In {source}: {' '.join(problems)}") from None


def override(section: SectionT, **changes: Any) -> SectionT:
    """`section` with a function's keyword arguments in place, except those that are None."""
    given = {key: value for key, value in changes.items() if value is not None}
    kept = {key: getattr(section, key) for key in section.model_fields_set}
    return parse(type(section), kept | given, "the arguments") if given else section


def texts_in(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text in a table, at any depth, with its dotted key."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from texts_in(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, key)


def _describe(problem: ErrorDetails) -> str:
    place = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        message = "This key is required"
    return f"{place}: {message}." if place else f"{message}."
