"""The registry of back ends. A new one is one entry of BACK_ENDS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

from fairtest.config import Config
from fairtest.config.models import BASELINE, SUFFIXES, TEST_ROWS, ModelConfig
from fairtest.core.check import Output
from fairtest.core.errors import InputError, unknown
from fairtest.models.base import Model, Run
from fairtest.models.capabilities import CHAT, UNKNOWN, Capabilities, with_scores
from fairtest.models.names import keys_of, split_name
from fairtest.models.stored import StoredModel


@dataclass(frozen=True)
class BackEnd:
    """What the start of a model's name stands for. `target` is the whole of that name."""

    rest: str
    """What follows that start, for a list of the valid names. Empty if nothing may."""
    capabilities: Capabilities | Callable[[str, ModelConfig, Config], Capabilities]
    """Or a function of (target, keys, config), which loads no weights and calls no model."""
    load: Callable[[str, str, ModelConfig, Config, Run], Model]
    """Called with (name, target, keys, config, run)."""
    takes_heads: bool = False


def _imported(function: str) -> Callable[..., Any]:
    """A function under `fairtest.models`, imported when it is called: a run needs few of them."""
    return lambda *arguments: resolve_name(f"fairtest.models.{function}")(*arguments)


def _hosted(rest: str, provider: str) -> BackEnd:
    load = partial(_imported("hosted.backend:hosted_model"), _imported(f"hosted.{provider}"))
    return BackEnd(rest, lambda _, keys, __: with_scores(CHAT, keys), load)


def _stored_capabilities(target: str, keys: ModelConfig, config: Config) -> Capabilities:
    given: dict[Output, bool] = {
        "scores": keys.scores is not None or keys.decisions is not None,
        "embeddings": keys.embeddings is not None or keys.modes is not None,
        "per-case values": bool(keys.per_case),
    }
    return Capabilities(outputs=tuple(each for each in given if given[each]), stored=True)


_DEMO = BackEnd(
    "",
    Capabilities(outputs=("scores", "embeddings", "answers", "prompted answers")),
    _imported("demo:load_demo"),
)
BACK_ENDS = {
    "demo:fair": _DEMO,
    "demo:biased": _DEMO,
    "gemini-": _hosted("…", "clouds:gemini"),
    "gpt-": _hosted("…", "openai:OpenAI"),
    "claude-": _hosted("…", "anthropic:Anthropic"),
    "openai:": _hosted("NAME", "openai:OpenAI"),
    "anthropic:": _hosted("NAME", "anthropic:Anthropic"),
    "google:": _hosted("NAME", "clouds:gemini"),
    "vertex:": _hosted("NAME", "clouds:vertex"),
    "azure:": _hosted("NAME", "clouds:Azure"),
    "bedrock:": _hosted("NAME", "clouds:Bedrock"),
    "hf:": BackEnd(
        "REPO_OR_FOLDER",
        _imported("hub_backend:hub_capabilities"),
        _imported("hub_backend:hub_model"),
        takes_heads=True,
    ),
    "python:": BackEnd(
        "module:factory", UNKNOWN, _imported("objects:factory_model"), takes_heads=True
    ),
}
STORED = BackEnd(
    "", _stored_capabilities, lambda name, _, keys, *__: StoredModel(name, keys), takes_heads=True
)
"""For a table of [models] that names no `model`."""

_LOG = Capabilities(outputs=("answers",), can_refuse=True)
REPLY_LOG = BackEnd(
    "",
    lambda _, keys, __: with_scores(_LOG, keys),
    lambda name, _, keys, config, __: _imported("reply_log:ReplyLog")(name, keys, config),
)
"""For one that names a column of `replies`."""

STORED_KEYS = {"scores", "decisions", "per_case", "embeddings", "modes"}
# The start that a name most likely lacks.
LIKELY_STARTS = {r"o\d.*|chatgpt-.*|ft:.*": "openai:", r"[\w.-]+/[\w.-]+": "hf:"}


def capabilities_of(name: str, config: Config) -> Capabilities:
    """What a model of the config, or a name that --model takes, can give. Nothing is run."""
    back_end, target = resolve(name, config)
    base, suffix = split_name(name, config)
    if suffix not in (None, TEST_ROWS):
        return Capabilities(outputs=("scores",), trained_here=True, reference=suffix == BASELINE)
    declared = back_end.capabilities
    found = declared(target, keys_of(base, config), config) if callable(declared) else declared
    return (
        replace(found, outputs=("scores", "per-case values"), reference=True) if suffix else found
    )


def resolve(name: str, config: Config) -> tuple[BackEnd, str]:
    """A model's back end, and the back end's own name for it. A head has its encoder's."""
    base, suffix = split_name(name, config)
    keys = keys_of(base, config)
    # A table may go by the back end's own name, as in [models."hf:facebook/dinov2-small"].
    target = keys.model or base
    back_end = _back_end(target)
    if keys.model is None and base in config.models:
        if keys.replies and not suffix:
            return REPLY_LOG, base
        has_outputs = keys.model_fields_set & STORED_KEYS
        if not back_end or (has_outputs and not back_end.takes_heads):
            return STORED, base
    stem, plus, ending = target.rpartition("+")
    if keys.model and plus and ending in SUFFIXES:
        raise InputError(
            f"The `model` of {base!r} ends in +{ending}. Name the encoder alone, and choose its "
            'heads with a line such as heads = ["linear"].'
        )
    if stem in config.models and not keys.model:
        raise unknown("head", ending, SUFFIXES, f"the name {name!r}")
    if not back_end:
        raise _unknown_model(target, config)
    if suffix and not back_end.takes_heads:
        raise InputError(f"Only stored outputs, hf: and python: models can take +{suffix}.")
    return back_end, target


def _back_end(target: str) -> BackEnd | None:
    fitting = (each for start, each in BACK_ENDS.items() if each.rest and target.startswith(start))
    return BACK_ENDS.get(target) or next(fitting, None)


def _unknown_model(target: str, config: Config) -> InputError:
    for pattern, start in LIKELY_STARTS.items():
        if re.fullmatch(pattern, target):
            return InputError(f"Unknown model {target!r}. Did you mean {start + target!r}?")
    tables = [name for name, keys in config.models.items() if keys.model != target]
    forms = [start + back_end.rest for start, back_end in BACK_ENDS.items()]
    return unknown("model", target, [*tables, *forms])
