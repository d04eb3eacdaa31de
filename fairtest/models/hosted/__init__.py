"""Models behind an API: OpenAI and servers that speak its protocol, Anthropic, and Gemini."""

from fairtest.config import Config
from fairtest.config.hosted import HostedOptions
from fairtest.core.errors import InputError
from fairtest.models.base import Model, Run
from fairtest.models.hosted.anthropic import Anthropic
from fairtest.models.hosted.clouds import Azure, Bedrock, VertexClaude, VertexGemini
from fairtest.models.hosted.google import Gemini, vertex_is_the_default
from fairtest.models.hosted.model import HostedModel
from fairtest.models.hosted.openai import OpenAI
from fairtest.models.hosted.provider import Provider
from fairtest.models.names import keys_of

PROVIDERS: dict[str, type[Provider]] = {
    "gpt-": OpenAI,
    "openai:": OpenAI,
    "claude-": Anthropic,
    "anthropic:": Anthropic,
    "gemini-": Gemini,
    "google:": Gemini,
    "vertex:": VertexGemini,
    "azure:": Azure,
    "bedrock:": Bedrock,
}


def hosted_model(name: str, target: str, config: Config, run: Run) -> Model:
    """The model that `target` names. No SDK is imported, or key read, until a request is sent."""
    prefix = next(prefix for prefix in PROVIDERS if target.startswith(prefix))
    if target == prefix:
        raise InputError(f"The model {target!r} is cut short. Add the provider's name for it.")
    provider = PROVIDERS[prefix]
    if provider is Gemini and vertex_is_the_default():
        provider = VertexGemini
    elif target.startswith("vertex:claude-"):
        provider = VertexClaude
    remote_name = target.removeprefix(prefix) if prefix.endswith(":") else target
    options = keys_of(name, config)
    options.allow_only(HostedOptions.model_fields, name, "hosted")
    return HostedModel(name, provider(remote_name, options, config.hosted.timeout), config, run)
