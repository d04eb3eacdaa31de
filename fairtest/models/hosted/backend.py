"""The hosted back ends: from a name and its keys to a model."""

from fairtest.config import Config
from fairtest.config.hosted import HostedOptions
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError
from fairtest.models.base import Model, Run
from fairtest.models.hosted.model import HostedModel
from fairtest.models.hosted.provider import ProviderFactory
from fairtest.models.prompted import reply_keys


def hosted_model(
    provider: ProviderFactory, name: str, target: str, keys: ModelConfig, config: Config, run: Run
) -> Model:
    """The model that `target` names. No SDK is imported, or key read, until a request is sent."""
    # "openai:NAME" has a prefix to drop, and "gpt-NAME" is the provider's own name.
    prefix, colon, rest = target.partition(":")
    remote_name = rest if colon and prefix.isalpha() else target
    if not remote_name or (remote_name.endswith("-") and remote_name[:-1].isalpha()):
        raise InputError(f"The model {target!r} is cut short. Add the provider's name for it.")
    keys.allow_only(dict.fromkeys([*HostedOptions.model_fields, *reply_keys(keys)]), name, "hosted")
    return HostedModel(name, provider(remote_name, keys, config.hosted.timeout), keys, config, run)
