"""The limit and the role that a config gives a finding."""

from dataclasses import dataclass, replace

from fairtest.config import Config
from fairtest.config.gate import Role, Rule
from fairtest.config.models import SUFFIXES
from fairtest.core.check import CHECKS, Check
from fairtest.core.measurement import Scope

PREVIOUS = "It is the previous release, which is shown and not gated."


@dataclass(frozen=True)
class Requirement:
    limit: float | None = None
    role: Role = "certify"
    why: str | None = None
    """The reason for the role."""
    limit_why: str | None = None
    ruled_limit: bool = False
    """True if a rule set the limit. It then holds over the one that a test names."""


def requirement_of(config: Config, scope: Scope) -> Requirement:
    """Later rules win, for the role and for the limit apart."""
    check = CHECKS.get(scope.check)
    terms = Requirement(
        limit=_limit(config, check, scope.label) if check else None,
        role="screen" if check and check.form == "decline" else "certify",
    )
    rules = [rule for rule in config.rules if matches(rule, scope)]
    # Only a rule that names a check switches it on.
    is_on = terms.limit is not None or any(r.check and r.limit is not None for r in rules)
    for rule in rules:
        if rule.role:
            terms = replace(terms, role=rule.role, why=rule.why)
        if rule.limit is not None and is_on:
            terms = replace(terms, limit=rule.limit, limit_why=rule.why, ruled_limit=True)
        elif not rule.role:
            terms = replace(terms, limit_why=rule.why)
    if terms.role != "off" and is_previous(config, scope.model):
        return replace(terms, role="report", why=PREVIOUS)
    return terms


def _limit(config: Config, check: Check, label: str | None) -> float | None:
    kind = config.labels[label].kind if label in config.labels else "binary"
    has_default = not check.limit_is_for or kind in check.limit_is_for
    return config.limits[check.name] if has_default or check.name in config.given_limits else None


def matches(rule: Rule, scope: Scope) -> bool:
    """A rule that names an encoder holds for its heads too."""
    return (
        (rule.check is None or scope.check in rule.check)
        and (rule.model is None or not {scope.model, family_of(scope.model)}.isdisjoint(rule.model))
        and (rule.label is None or scope.label in rule.label)
        and (rule.by is None or scope.by in rule.by)
    )


def is_previous(config: Config, model: str | None) -> bool:
    name = model if model in config.models else family_of(model)
    return model is not None and name == config.gate.previous


def family_of(model: str | None) -> str | None:
    """The encoder of a head; any other model itself."""
    base, _, head = (model or "").rpartition("+")
    return base if base and head in SUFFIXES else model
