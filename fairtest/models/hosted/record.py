"""What the results and a plan say of a hosted model: what was sent, and who answered."""

import json
import re
from collections.abc import Collection, Sequence

from fairtest.core.stored import Cell
from fairtest.models.hosted.provider import PROMPT_CACHING, Provider
from fairtest.models.hosted.reply import Reply
from fairtest.models.prompts.template import Template

NOT_SENT = "not sent"
# What may follow a model's name without making it another model, as "-mini" does.
REVISION = r"(?:[-@:_](?:v?\d+|preview|latest|main))*$"


def settings_of(
    provider: Provider, template: Template | None, replies: Collection[Reply], batch: int
) -> dict[str, Cell]:
    """Those that were really in effect. `batch` is the most cases that a request held."""
    configured = provider.settings
    settings: dict[str, Cell] = {
        "model": provider.model,
        "version": configured.version,
        "server": provider.endpoint.host,
        "template": template.digest if template else None,
    }
    settings = {name: value for name, value in settings.items() if value}
    if not replies:
        return settings
    for name in sorted({"temperature", "seed"}.union(*(reply.sent for reply in replies))):
        values = {_in_effect(provider, name, reply) for reply in replies}
        settings[name] = values.pop() if len(values) == 1 else sorted(map(str, values))
    return settings | {
        "system": configured.system or NOT_SENT,
        "max_tokens": configured.max_tokens,
        "image_size": configured.image_size,
        "batch": batch,
    }


def other_models(provider: Provider, versions: Sequence[str]) -> list[str]:
    """The versions that answered and are not of the model that was asked for."""
    name = provider.own_name
    return [each for each in versions if name and not re.search(re.escape(name) + REVISION, each)]


def request_text(provider: Provider, message: str) -> str:
    """A whole request, as `--fairtest-plan -v` prints it."""
    system = provider.settings.system
    parameters = provider.to_send() | {"max_tokens": provider.settings.max_tokens}
    parameters.pop(PROMPT_CACHING, None)
    sections = [
        f"A request to {provider.model} at {provider.place}: {json.dumps(parameters)}",
        *([f"--- system ---\n{system}"] if system else []),
        f"--- user ---\n{message}\n--- end ---",
    ]
    return "\n".join(sections)


def _in_effect(provider: Provider, parameter: str, reply: Reply) -> bool | int | float | str:
    if parameter not in reply.sent:
        return NOT_SENT
    value = reply.sent[parameter]
    shown = value if isinstance(value, bool | int | float | str) else json.dumps(value)
    return f"{shown}, but ignored" if provider.ignores(parameter, reply.version) else shown
