"""Chooses the back end of a model that is neither hosted nor a demonstration."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

from fairtest.config import Config
from fairtest.config.models import BASELINE, HEADS, TEST_ROWS, ModelConfig
from fairtest.core.errors import InputError
from fairtest.models.base import Model, Run
from fairtest.models.by_label import refuse_unknown_labels
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.names import keys_of, split_name
from fairtest.models.stored import StoredModel
from fairtest.models.user_code import call_factory

# An encoder's heads share it, so that it is loaded once in a run.
_loaded: WeakValueDictionary[tuple[str, str], Model] = WeakValueDictionary()


def local_model(name: str, target: str | None, config: Config, run: Run) -> Model:
    """The model of a name, which may end in +HEAD. `target` is None for stored outputs."""
    base, suffix = split_name(name, config)
    if suffix == BASELINE:
        from fairtest.models.heads.baselines import RawInputBaseline

        return RawInputBaseline(name, config, run)
    model = _loaded.get((run.id, base))
    if model is None:
        model = _loaded[run.id, base] = _load(base, target, config, run)
    if suffix is None:
        return model
    from fairtest.models.heads.baselines import OnTestRows
    from fairtest.models.heads.head import Head

    return (
        OnTestRows(name, model) if suffix == TEST_ROWS else Head(name, model, suffix, config, run)
    )


def head_names(
    name: str, target: str | None, config: Config, beside: Sequence[str] = ()
) -> list[str]:
    """The heads that come with an encoder, and their baseline, given the run's other models."""
    keys = keys_of(name, config)
    heads = keys.heads or []
    if split_name(name, config)[1] or keys.train:
        return []
    if keys.heads is None and target and target.startswith("hf:") and config.labels:
        checkpoint = Checkpoint(target, keys.revision, config, any_commit=True)
        heads = [] if checkpoint.is_chat or _classifies(checkpoint, keys) else list(HEADS)
    if not heads:
        return []
    if not config.labels:
        raise InputError(f"The heads of {name!r} have nothing to learn. Add a [labels.NAME] table.")
    return [f"{name}+{head}" for head in heads] + _baselines(name, config, beside)


def _baselines(name: str, config: Config, beside: Sequence[str]) -> list[str]:
    scoring = [
        other
        for other in dict.fromkeys([name, *beside])
        if other in config.models and config.models[other].scores is not None
    ]
    if scoring:
        # With rows set aside for training, every model is on the same test rows already.
        return [] if config.dataset.has("training") else [f"{n}+{TEST_ROWS}" for n in scoring]
    if any(keys_of(other, config).train for other in beside):
        return []
    return [f"{name}+{BASELINE}"] if config.dataset.image or config.dataset.text else []


def _load(name: str, target: str | None, config: Config, run: Run) -> Model:
    keys = keys_of(name, config)
    if config.labels:  # without them, the labels are known only when a check has a dataset
        refuse_unknown_labels(name, keys, config.labels)
    if target is None:
        return StoredModel(name, keys)
    if target.startswith("hf:"):
        return _hub_model(name, target, keys, config, run)
    from fairtest.models.objects import python_model

    source = call_factory(target, keys.options, config)
    return python_model(name, source, keys.model_copy(update={"model": target}), config, run)


def _hub_model(name: str, target: str, keys: ModelConfig, config: Config, run: Run) -> Model:
    from fairtest.models.heads.end_to_end import EndToEnd
    from fairtest.models.hub.chat import PROMPT_KEYS, HubChat
    from fairtest.models.hub.encoder import HubClassifier, HubEncoder

    checkpoint = Checkpoint(target, keys.revision, config, offline=run.offline)
    common = ("revision", "options")
    if checkpoint.is_chat:
        keys.allow_only((*common, *PROMPT_KEYS), name, "a chat model")
        return HubChat(name, checkpoint, keys, config, run)
    if keys.train:
        keys.allow_only((*common, "batch", "train", "threshold"), name, "trained end to end")
        return EndToEnd(name, checkpoint, keys, config, run)
    classifies = _classifies(checkpoint, keys)
    if classifies and keys.heads is None:
        keys.allow_only((*common, "batch", "scores", "threshold"), name, "a classifier")
    else:
        keys.allow_only((*common, "batch", "heads"), name, "an encoder")
    return (HubClassifier if classifies else HubEncoder)(name, checkpoint, keys, config, run)


def _classifies(checkpoint: Checkpoint, keys: ModelConfig) -> bool:
    """timm saves encoders and classifiers alike, so there the keys say which is meant."""
    declared = keys.scores is not None or keys.threshold is not None
    return bool(checkpoint.classifier_loader) or (checkpoint.is_timm and declared)
