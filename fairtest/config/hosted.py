"""Settings of hosted models: the keys that [models.NAME] takes for them, and [hosted]."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from fairtest.config.dataset import File
from fairtest.config.section import Section

# What fairtest itself puts in a request, and what could carry a key into the results.
RESERVED_OPTIONS = {
    **dict.fromkeys(
        ["max_tokens", "max_completion_tokens", "max_output_tokens"], "Set max_tokens beside it"
    ),
    **dict.fromkeys(["system", "system_instruction"], "Set system beside it"),
    **dict.fromkeys(["api_key", "extra_headers", "http_options"], "Use base_url and api_key_env"),
    **dict.fromkeys(["model", "messages", "contents", "stream", "n", "candidate_count"], "Drop it"),
}

JsonPath = Annotated[str, Field(min_length=1)]
Fields = JsonPath | Annotated[dict[str, JsonPath], Field(min_length=1)]
"""A field of a JSON reply: one for any label, or one by label."""


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class HostedOptions(Section):
    version: str | None = Field(default=None, min_length=1)
    """The user's word for what is behind the name. Outputs outlive a run only under one."""
    system: str | None = None
    template: File | None = None
    examples: File | Callable[..., Any] | None = None
    """Its own table of examples, or the function that picks them, or python:module:function."""
    answer_field: Fields | None = None
    score_field: Fields | None = None
    judge: str | None = Field(default=None, min_length=1)
    """The name of the model that reads this one's replies."""
    parser: str | Callable[..., object] | None = None
    """The user's function from a reply's text to a choice, or its python:module:function.
    It may take the label's name as a second argument."""
    base_url: str | None = Field(default=None, repr=False)
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    options: dict[str, JsonValue] = {}
    batch: int = Field(default=50, ge=1, le=1000)
    max_images: int | None = Field(default=None, ge=1)
    image_size: int = Field(default=512, ge=16, le=2000)
    max_tokens: int = Field(default=8192, ge=1)
    price: Price | None = None
    allow_burned_in_text: bool = False

    @field_validator("version", mode="before")
    @classmethod
    def _as_text(cls, version: Any) -> Any:
        if isinstance(version, float):
            raise ValueError("Put it in quotes: as numbers, 1.1 and 1.10 are the same")
        return str(version) if isinstance(version, int | date) else version

    @model_validator(mode="after")
    def _one_way_to_read(self) -> Self:
        if self.answer_field and self.parser:
            raise ValueError("Set answer_field or parser, not both")
        if self.judge and (self.answer_field or self.score_field or self.parser):
            raise ValueError("A judge reads the whole reply. Drop it, or the fields and the parser")
        return self

    @field_validator("options")
    @classmethod
    def _not_reserved(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in options:
            if name in RESERVED_OPTIONS:
                raise ValueError(f"{name!r} cannot be among the options. {RESERVED_OPTIONS[name]}")
        return options


class HostedConfig(Section):
    """[hosted]: what holds for all hosted models of a run."""

    budget: float = Field(default=20.0, ge=0)
    concurrency: int = Field(default=8, ge=1, le=256)
    timeout: float = Field(default=300.0, gt=0)
    retries: int = Field(default=7, ge=0, le=100)
    reasks: int = Field(default=2, ge=0, le=10)
