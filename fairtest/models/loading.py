"""Turns what a user has (a name, a path, a DataFrame, an object) into a Dataset and a Model."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from fairtest.config import Config, make_config, read_config
from fairtest.config.models import SUFFIXES
from fairtest.core.errors import InputError, unknown
from fairtest.data import Dataset, build_dataset
from fairtest.models.base import Model, Run
from fairtest.models.names import keys_of, split_name

DatasetLike: TypeAlias = Dataset | pd.DataFrame | str | os.PathLike[str]
ModelLike: TypeAlias = object
"""A model, its name, a column of scores, an array, or an object that scores, embeds or answers."""

DEMO_COHORT = "demo:cohort"
DEMO_MODELS = ("demo:fair", "demo:biased")


class BackEnd(NamedTuple):
    """What the start of a model's name stands for. Its code is imported when it is needed."""

    rest: str
    """What follows that start, for a list of the valid names."""
    load: Callable[[str, str, Config, Run], Model]


def _hosted(name: str, target: str, config: Config, run: Run) -> Model:
    from fairtest.models.hosted import hosted_model

    return hosted_model(name, target, config, run)


def _local(name: str, target: str | None, config: Config, run: Run) -> Model:
    from fairtest.models.local import local_model

    return local_model(name, target, config, run)


def _demo(name: str, target: str, config: Config, run: Run) -> Model:
    from fairtest.models.demo import demo_model

    keys_of(name, config).allow_only((), name, "a demonstration")
    return demo_model(name, target)


BACK_ENDS = {
    **dict.fromkeys(DEMO_MODELS, BackEnd("", _demo)),
    **dict.fromkeys(["gemini-", "gpt-", "claude-"], BackEnd("…", _hosted)),
    **dict.fromkeys(["openai:", "anthropic:", "google:", "vertex:"], BackEnd("NAME", _hosted)),
    **dict.fromkeys(["azure:", "bedrock:"], BackEnd("NAME", _hosted)),
    "hf:": BackEnd("REPO_OR_FOLDER", _local),
    "python:": BackEnd("module:factory", _local),
}
# The start that a name most likely lacks.
LIKELY_STARTS = {r"o\d.*|chatgpt-.*|ft:.*": "openai:", r"[\w.-]+/[\w.-]+": "hf:"}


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


def audited_names(name: str, config: Config, beside: Sequence[str] = ()) -> list[str]:
    """`name`, and the models that come with it: an encoder brings its heads and a baseline.

    `beside` names the run's other models, which serve as the baseline if they have scores.
    """
    target = target_of(name, config)
    if target is not None and not _runs_here(target):
        return [name]
    from fairtest.models.local import head_names

    return [name, *head_names(name, target, config, beside)]


def named_model(name: str, config: Config, run: Run) -> Model:
    """The model that --model=NAME stands for. Weights are loaded only when it is asked."""
    target = target_of(name, config)
    if target is not None and (back_end := _back_end(target)):
        return back_end.load(name, target, config, run)
    return _local(name, None, config, run)


def _back_end(target: str) -> BackEnd | None:
    fitting = (each for start, each in BACK_ENDS.items() if each.rest and target.startswith(start))
    return BACK_ENDS.get(target) or next(fitting, None)


def _runs_here(target: str) -> bool:
    back_end = _back_end(target)
    return back_end is not None and back_end.load is _local


def target_of(name: str, config: Config) -> str | None:
    """The back end's own name for a model; None for stored outputs. A head has its encoder's."""
    base, suffix = split_name(name, config)
    keys = keys_of(base, config)
    # A table may go by the back end's own name, as in [models."hf:facebook/dinov2-small"].
    target = keys.model or base
    has_outputs = keys.model_fields_set & {"scores", "per_case", "embeddings", "modes"}
    is_stored = not _back_end(base) or (has_outputs and not _runs_here(base))
    if keys.model is None and base in config.models and is_stored:
        return None
    stem, plus, ending = target.rpartition("+")
    if keys.model and plus and ending in SUFFIXES:
        raise InputError(
            f"The `model` of {base!r} ends in +{ending}. Name the encoder alone, and choose its "
            'heads with a line such as heads = ["linear"].'
        )
    if stem in config.models and not keys.model:
        raise unknown("head", ending, SUFFIXES, f"the name {name!r}")
    if not _back_end(target):
        raise _unknown_model(target, config)
    if suffix and not _runs_here(target):
        raise InputError(f"Only stored outputs, hf: and python: models can take +{suffix}.")
    return target


def _unknown_model(target: str, config: Config) -> InputError:
    for pattern, start in LIKELY_STARTS.items():
        if re.fullmatch(pattern, target):
            return InputError(f"Unknown model {target!r}. Did you mean {start + target!r}?")
    tables = [name for name, keys in config.models.items() if keys.model != target]
    forms = [start + back_end.rest for start, back_end in BACK_ENDS.items()]
    return unknown("model", target, [*tables, *forms])


def _table_config(labels: Sequence[str] | Mapping[str, Any], keys: dict[str, Any]) -> Config:
    if not isinstance(labels, Mapping):
        labels = {name: {} for name in ([labels] if isinstance(labels, str) else labels)}
    return make_config({"dataset": keys, "labels": labels})
