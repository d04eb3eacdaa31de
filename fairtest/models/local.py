"""Chooses the back end of a model that is neither hosted nor a demonstration."""

from fairtest.config import Config
from fairtest.errors import InputError
from fairtest.models.base import Model, Run
from fairtest.models.by_label import refuse_unknown_labels
from fairtest.models.stored import StoredModel


def local_model(name: str, target: str | None, config: Config, run: Run) -> Model:
    if target is None:
        refuse_unknown_labels(name, config.models[name], config.labels)
        return StoredModel(name, config.models[name])
    raise InputError("not yet")


def head_names(name: str, target: str | None, config: Config) -> list[str]:
    return []
