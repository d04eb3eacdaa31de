"""Turns what a user has (a name, a path, a DataFrame, an object) into a Dataset and a Model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairtest.config import Config, make_config, read_config
from fairtest.core.errors import InputError
from fairtest.data import Dataset, build_dataset
from fairtest.models.backends import BACK_ENDS
from fairtest.models.base import Model, Run
from fairtest.models.families import named_model as named_model
from fairtest.models.families import with_judge
from fairtest.models.names import split_name
from fairtest.models.stored import stored_model

DatasetLike: TypeAlias = Dataset | pd.DataFrame | str | os.PathLike[str]
ModelLike: TypeAlias = object
"""A model, its name, a column of scores, an array, or an object that scores, embeds or answers."""

DEMO_COHORT = "demo:cohort"


def load_dataset(
    source: DatasetLike, *, labels: Sequence[str] | Mapping[str, Any] = (), **keys: Any
) -> Dataset:
    """A dataset from a table's path, a DataFrame, a config's path, or "demo:cohort".

    For a table, the keyword arguments are the keys of the config's [dataset], and `labels` is
    a list of columns or the config's [labels].
    """
    if isinstance(source, pd.DataFrame):
        return build_dataset(_table_config(labels, keys), source)
    if not isinstance(source, Dataset | str | os.PathLike):
        raise InputError(
            f"A dataset is a path or a DataFrame, not a {type(source).__name__}. "
            "The model comes first and the dataset second."
        )
    if not isinstance(source, Dataset) and source != DEMO_COHORT and Path(source).suffix != ".toml":
        return dataset_of(_table_config(labels, keys | {"table": os.fspath(source)}))
    if labels or keys:
        raise InputError("This dataset has its settings already. Leave out the keyword arguments.")
    if isinstance(source, Dataset):
        return source
    return dataset_of(demo_config() if source == DEMO_COHORT else read_config(Path(source)))


def load_model(source: ModelLike = None, *, name: str | None = None, **keys: Any) -> Model:
    """A model from a name that --model takes, from an object, or from stored outputs.

    The keyword arguments are the keys of the config's [models.NAME]. Here `scores` and
    `embeddings` may also be arrays or pandas objects.
    """
    if source is None and "replies" not in keys:
        return stored_model(name or "model", **keys)
    if isinstance(source, str):
        target, suffix = split_name(source, make_config({}))
        base = target if suffix else name or source
        config = make_config({"models": {base: keys | {"model": target}}})
        model = named_model(source if suffix else base, config, Run())
        model.name = name or model.name
        return model

    from fairtest.models.objects import object_model

    return with_judge(object_model(source, name, **keys), keys.get("judge"), make_config({}), Run())


def as_model(source: ModelLike, dataset: Dataset) -> Model:
    """The model that a check's first argument stands for."""
    if isinstance(source, Model):
        return source
    if not isinstance(source, str):
        return load_model(source)
    config = dataset.config
    if split_name(source, config)[0] in config.models or source.startswith((*BACK_ENDS, "demo:")):
        return dataset.remember(("model", source), lambda: named_model(source, config, Run()))
    return dataset.remember(("model", source), lambda: load_model(name=source, scores=source))


def demo_config() -> Config:
    """The config of a run that has none."""
    from fairtest.models.demo import DEMO_CONFIG

    return make_config(DEMO_CONFIG)


def dataset_of(config: Config) -> Dataset:
    if config.dataset.table == DEMO_COHORT:
        from fairtest.models.demo import cohort

        return build_dataset(config, cohort(), synthetic=True)
    return build_dataset(config)


def _table_config(labels: Sequence[str] | Mapping[str, Any], keys: dict[str, Any]) -> Config:
    if not isinstance(labels, Mapping):
        labels = {name: {} for name in ([labels] if isinstance(labels, str) else labels)}
    return make_config({"dataset": keys, "labels": labels})
