"""Settings of hosted models: the keys that [models.NAME] takes for them, and [hosted]."""

from typing import Any

from pydantic import Field

from fairtest.config.section import Section


class HostedOptions(Section):
    system: str | None = None
    base_url: str | None = None
    options: dict[str, Any] = {}


class HostedConfig(Section):
    """[hosted]: what holds for all hosted models of a run."""

    budget: float = Field(default=20.0, ge=0)
    concurrency: int = Field(default=8, ge=1)
