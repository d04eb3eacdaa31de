"""The one lookup from a finding to its limit, its role and its bound."""

import math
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
    up_to: float | None = None
    """The wider bound that a rule gives a screened finding. It may be infinite."""
    no_claim: bool = False
    """True if that bound is the end of the check's range, so that it rules nothing out."""
    why: str | None = None
    """The reason for the role."""
    limit_why: str | None = None
    ruled_limit: bool = False
    """True if a rule set the limit. It then holds over the one that a test names."""


def requirement_of(config: Config, scope: Scope) -> Requirement:
    """Later rules win, for the role and for the limit apart."""
    check = CHECKS.get(scope.check)
    is_decline = check is not None and check.form == "decline"
    requirement = Requirement(
        limit=_limit(config, check, scope.label) if check else None,
        role="screen" if is_decline or config.gate.inconclusive != "block" else "certify",
    )
    rules = [rule for rule in config.rules if matches(rule, scope)]
    # Only a rule that names a check switches it on.
    is_on = requirement.limit is not None or any(r.check and r.limit is not None for r in rules)
    for rule in rules:
        if rule.role:
            no_claim = _is_no_claim(check, rule.up_to)
            requirement = replace(
                requirement, role=rule.role, up_to=rule.up_to, no_claim=no_claim, why=rule.why
            )
        if rule.limit is not None and is_on:
            requirement = replace(
                requirement, limit=rule.limit, limit_why=rule.why, ruled_limit=True
            )
        elif not rule.role:
            requirement = replace(requirement, limit_why=rule.why)
    if requirement.role != "off" and is_previous(config, scope.model):
        return replace(requirement, role="report", why=PREVIOUS)
    return requirement


def _is_no_claim(check: Check | None, up_to: float | None) -> bool:
    if up_to is None or check is None or math.isinf(up_to):
        return up_to is not None and math.isinf(up_to)
    return up_to <= check.range[0] if check.is_floor else up_to >= check.range[1]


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
