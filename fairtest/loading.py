"""Turns what a user has (a name, a path, a DataFrame, an object) into a Dataset and a Model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairtest.config import Config, make_config, read_config
from fairtest.data import Dataset, build_dataset
from fairtest.errors import InputError, unknown
from fairtest.models.base import Model, Run
from fairtest.models.names import SUFFIXES, keys_of, split_name

DatasetLike: TypeAlias = Dataset | pd.DataFrame | str | os.PathLike[str]
ModelLike: TypeAlias = object
"""A model, its name, a column of scores, an array, or an object that scores, embeds or answers."""

DEMO_COHORT = "demo:cohort"
DEMO_MODELS = ("demo:fair", "demo:biased")
HOSTED_PREFIXES = ("gemini-", "gpt-", "claude-", "openai:", "anthropic:", "google:", "vertex:")
LOCAL_PREFIXES = ("hf:", "python:")
PREFIXES = (*HOSTED_PREFIXES, *LOCAL_PREFIXES)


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
    if source is None:
        from fairtest.models.stored import stored_model

        return stored_model(name or "model", **keys)
    if isinstance(source, str):
        target, suffix = split_name(source, make_config({}))
        base = target if suffix else name or source
        config = make_config({"models": {base: keys | {"model": target}}})
        model = named_model(source if suffix else base, config, Run())
        model.name = name or model.name
        return model
    from fairtest.models.objects import object_model

    return object_model(source, name, **keys)


def as_model(source: ModelLike, dataset: Dataset) -> Model:
    """The model that a check's first argument stands for."""
    if isinstance(source, Model):
        return source
    if not isinstance(source, str):
        return load_model(source)
    config = dataset.config
    if split_name(source, config)[0] in config.models or source.startswith((*PREFIXES, "demo:")):
        return dataset.remember(("model", source), lambda: named_model(source, config, Run()))
    return dataset.remember(("model", source), lambda: load_model(name=source, scores=source))


def demo_config() -> Config:
    """The config of a run that has none."""
    from fairtest.demo import DEMO_CONFIG

    return make_config(DEMO_CONFIG)


def dataset_of(config: Config) -> Dataset:
    if config.dataset.table == DEMO_COHORT:
        from fairtest.demo import cohort

        return build_dataset(config, cohort(), synthetic=True)
    return build_dataset(config)


def audited_names(name: str, config: Config, beside: Sequence[str] = ()) -> list[str]:
    """`name`, and the models that come with it: an encoder brings its heads and a baseline.

    `beside` names the run's other models, which serve as the baseline if they have scores.
    """
    target = _target(name, config)
    if target is not None and not target.startswith(LOCAL_PREFIXES):
        return [name]
    from fairtest.models.local import head_names

    return [name, *head_names(name, target, config, beside)]


def named_model(name: str, config: Config, run: Run) -> Model:
    """The model that --model=NAME stands for. Weights are loaded only when it is asked."""
    target = _target(name, config)
    if target is not None and target.startswith(HOSTED_PREFIXES):
        from fairtest.models.hosted import hosted_model

        return hosted_model(name, target, config, run)
    if target in DEMO_MODELS:
        from fairtest.demo import demo_model

        keys_of(name, config).allow_only((), name, "a demonstration")
        return demo_model(name, target)
    from fairtest.models.local import local_model

    return local_model(name, target, config, run)


def _target(name: str, config: Config) -> str | None:
    """The back end's own name for a model; None for stored outputs. A head has its encoder's."""
    base, suffix = split_name(name, config)
    keys = keys_of(base, config)
    # A table may go by the back end's own name, as in [models."hf:facebook/dinov2-small"].
    target = keys.model or base
    has_outputs = keys.model_fields_set & {"scores", "embeddings", "modes"}
    if keys.model is None and base in config.models:
        runs_here = base.startswith(LOCAL_PREFIXES)
        if not runs_here and (has_outputs or not base.startswith((*PREFIXES, *DEMO_MODELS))):
            return None
    stem, plus, ending = target.rpartition("+")
    if keys.model and plus and ending in SUFFIXES:
        raise InputError(
            f"The `model` of {base!r} ends in +{ending}. Name the encoder alone, and choose its "
            'heads with a line such as heads = ["linear"].'
        )
    if stem in config.models and not keys.model:
        raise unknown("head", ending, SUFFIXES, f"the name {name!r}")
    if target not in DEMO_MODELS and not target.startswith(PREFIXES):
        forms = ["gemini-…", "gpt-…", "claude-…", "openai:NAME", "anthropic:NAME", "google:NAME"]
        forms += ["vertex:NAME", "hf:REPO_OR_FOLDER", "python:module:factory"]
        raise unknown("model", target, [*config.models, *DEMO_MODELS, *forms])
    if suffix and not target.startswith(LOCAL_PREFIXES):
        raise InputError(f"Only stored outputs, hf: and python: models can take +{suffix}.")
    return target


def _table_config(labels: Sequence[str] | Mapping[str, Any], keys: dict[str, Any]) -> Config:
    if not isinstance(labels, Mapping):
        labels = {name: {} for name in ([labels] if isinstance(labels, str) else labels)}
    return make_config({"dataset": keys, "labels": labels})
