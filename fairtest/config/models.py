"""The [models.NAME] tables."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Field, field_validator

from fairtest.config.dataset import File
from fairtest.config.hosted import HostedOptions
from fairtest.errors import InputError, unknown

HEADS = ("linear", "mlp-3", "mlp-5")

# Strict, so that `threshold = true` is not read as 1.
Threshold = Annotated[float, Field(strict=True)]


class ModelConfig(HostedOptions):
    """Either `model`, a name as --model takes it, or outputs that were computed elsewhere."""

    model: str | None = None
    scores: str | int | dict[str, str | int] | None = None
    """A column, or a classifier's output: one for any label, or one by label."""
    threshold: Threshold | dict[str, Threshold] | None = None
    embeddings: File | list[str] | None = None
    modes: str | list[str] | None = None
    table: File | None = None
    id: str | None = None
    heads: list[str] | None = None
    training_embeddings: File | None = None
    validation_embeddings: File | None = None
    revision: str | None = None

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
        stray = sorted(self.model_fields_set - {"model", *keys})
        if stray:
            raise InputError(
                f"The model {name!r} is {kind}, so it cannot take {' or '.join(map(repr, stray))}. "
                f"The keys that it takes: {', '.join(keys) or 'none'}."
            )


class ModelArguments(ModelConfig):
    """The same keys as keyword arguments, where arrays and pandas objects may stand for files."""

    scores: Any = None
    embeddings: Any = None
    modes: Any = None
    table: Any = None
    preprocess: Any = None
