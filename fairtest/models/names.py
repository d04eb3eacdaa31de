"""A model's name: a key of [models] or a back end's own name, then perhaps +HEAD."""

from fairtest.config import Config
from fairtest.config.models import ModelConfig, encoder_of


def split_name(name: str, config: Config) -> tuple[str, str | None]:
    """The model that a name is built on, and what follows its plus sign."""
    encoder = encoder_of(name, config.models)
    return (encoder, name.removeprefix(f"{encoder}+")) if encoder else (name, None)


def keys_of(name: str, config: Config) -> ModelConfig:
    """The model's [models.NAME] table, which is empty if it has none."""
    return config.models.get(name) or ModelConfig()
