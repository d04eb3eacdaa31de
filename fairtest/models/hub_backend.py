"""The hf: back end: which kind of model a checkpoint and its keys make."""

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.models.base import Model, Run
from fairtest.models.capabilities import CHAT, Capabilities
from fairtest.models.heads.end_to_end import EndToEnd
from fairtest.models.hub.chat import PROMPT_KEYS, HubChat
from fairtest.models.hub.checkpoint import Checkpoint
from fairtest.models.hub.encoder import HubClassifier, HubEncoder
from fairtest.models.hub.zero_shot import HubZeroShot


def hub_capabilities(target: str, keys: ModelConfig, config: Config) -> Capabilities:
    """From the checkpoint's config.json alone."""
    checkpoint = Checkpoint(target, keys.revision, config, any_commit=True)
    if checkpoint.is_chat:
        return CHAT
    if keys.train or keys.zero_shot or _classifies(checkpoint, keys):
        return Capabilities(outputs=("scores", "embeddings"), trained_here=bool(keys.train))
    return Capabilities(outputs=("embeddings",), default_heads=True)


def hub_model(name: str, target: str, keys: ModelConfig, config: Config, run: Run) -> Model:
    checkpoint = Checkpoint(target, keys.revision, config, offline=run.offline)
    common = ("revision", "options")
    if checkpoint.is_chat:
        keys.allow_only((*common, *PROMPT_KEYS), name, "a chat model")
        return HubChat(name, checkpoint, keys, config, run)
    if keys.train:
        keys.allow_only((*common, "batch", "train", "threshold"), name, "trained end to end")
        return EndToEnd(name, checkpoint, keys, config, run)
    heads = ("heads", "balance_by")
    if keys.zero_shot:
        allowed = (*common, "batch", "zero_shot", "threshold", *heads)
        keys.allow_only(allowed, name, "a zero-shot classifier")
        return HubZeroShot(name, checkpoint, keys, config, run)
    classifies = _classifies(checkpoint, keys)
    if classifies and keys.heads is None:
        keys.allow_only((*common, "batch", "scores", "threshold"), name, "a classifier")
    else:
        keys.allow_only((*common, "batch", *heads), name, "an encoder")
    return (HubClassifier if classifies else HubEncoder)(name, checkpoint, keys, config, run)


def _classifies(checkpoint: Checkpoint, keys: ModelConfig) -> bool:
    """timm saves encoders and classifiers alike, so there the keys say which is meant."""
    declared = keys.scores is not None or keys.threshold is not None
    return bool(checkpoint.classifier_loader) or (checkpoint.is_timm and declared)
