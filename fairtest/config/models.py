"""The [models.NAME] tables."""

from fairtest.config.hosted import HostedOptions


class ModelConfig(HostedOptions):
    """Either `model`, a name as --model takes it, or outputs that were computed elsewhere."""

    model: str | None = None
    scores: dict[str, str] = {}
    threshold: float | dict[str, float] | None = None
    embeddings: str | list[str] | None = None
    modes: list[str] | None = None
