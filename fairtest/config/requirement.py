"""The one lookup from a finding to its limit, its role and its bound."""

import math

from fairtest.config import Config
from fairtest.config.gate import Role, Rule
from fairtest.config.models import encoder_of
from fairtest.core.check import CHECKS, Check
from fairtest.core.measurement import Scope
from fairtest.core.stored import Number, Stored

BASELINE = "the baseline"
"""The `previous` of a decline since the results that --fairtest-baseline names."""
PREVIOUS = "It is an earlier release, which is shown and not gated."


class Requirement(Stored):
    """What the config asks of one finding."""

    limit: Number = None
    role: Role = "certify"
    up_to: Number = None
    """For a screened finding, the wider bound within which its whole interval must lie."""
    no_claim: bool = False
    """True if a rule's `up_to` rules nothing out. The finding can still fail."""
    estimate_must_pass: bool = False
    """True if the estimate must be within the limit too, as `inconclusive = "estimate"` asks."""
    why: str | None = None
    """The reason for the role."""
    limit_why: str | None = None
    ruled_limit: bool = False
    """True if a rule set the limit. It then holds over the one that a test names."""
    is_previous: bool = False
    """True if the model is an earlier release."""

    @property
    def gates(self) -> bool:
        return self.role in ("certify", "screen")


def requirement_of(config: Config, scope: Scope) -> Requirement:
    """Later rules win, for the role and for the limit apart."""
    check, policy = CHECKS.get(scope.check), config.gate.inconclusive
    is_decline = scope.previous is not None or (check is not None and check.form == "decline")
    limit = _limit(config, check, scope.label) if check else None
    if limit is None and scope.previous == BASELINE:
        limit = config.gate.regression_margin
    found = Requirement(
        limit=limit,
        role="screen" if is_decline or policy != "block" else "certify",
        estimate_must_pass=policy == "estimate" and not is_decline,
    )
    rules = [rule for rule in config.rules if matches(config, rule, scope)]
    # Only a rule that names a check switches it on.
    is_on = limit is not None or any(rule.check and rule.limit is not None for rule in rules)
    for rule in rules:
        if rule.role:
            found = _with_role(found, rule, check)
        if rule.limit is not None and is_on:
            update = {"limit": rule.limit, "limit_why": rule.why, "ruled_limit": True}
            found = found.model_copy(update=update)
        elif not rule.role:
            found = found.model_copy(update={"limit_why": rule.why})
    if is_previous(config, scope.model):
        shown = found if found.role == "off" else _with_role(found, _SHOWN, check)
        return shown.model_copy(update={"is_previous": True})
    return found


_SHOWN = Rule(role="report", why=PREVIOUS)


def _with_role(found: Requirement, rule: Rule, check: Check | None) -> Requirement:
    up_to = rule.up_to
    low, high = check.range if check else (-math.inf, math.inf)
    is_floor = check is not None and check.is_floor
    no_claim = up_to is not None and (
        math.isinf(up_to) or (up_to <= low if is_floor else up_to >= high)
    )
    role = {"role": rule.role, "up_to": up_to, "no_claim": no_claim, "why": rule.why}
    return Requirement(**dict(found) | role | {"estimate_must_pass": False})


def _limit(config: Config, check: Check, label: str | None) -> float | None:
    kind = config.labels[label].kind if label in config.labels else "binary"
    has_default = not check.limit_is_for or kind in check.limit_is_for
    return config.limits[check.name] if has_default or check.name in config.given_limits else None


def matches(config: Config, rule: Rule, scope: Scope) -> bool:
    """A rule that names an encoder holds for its heads too."""
    return (
        (rule.check is None or scope.check in rule.check)
        and (rule.label is None or scope.label in rule.label)
        and (rule.by is None or scope.by in rule.by)
        and (rule.model is None or not _names(config, scope.model).isdisjoint(rule.model))
    )


def is_previous(config: Config, model: str | None) -> bool:
    return not _names(config, model).isdisjoint(config.gate.previous)


def _names(config: Config, model: str | None) -> set[str | None]:
    return {model, model and encoder_of(model, config.models)}
