"""What `fairtest plan` found: the gate's power as it stands, and under the bounds it proposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from fairtest.config import Config
from fairtest.config.requirement import matches, requirement_of
from fairtest.core.measurement import Scope
from fairtest.core.power import PowerStudy
from fairtest.gate.power.gate import FindingPower, GatePower
from fairtest.gate.results import Plan


@dataclass(frozen=True, repr=False)
class StudyPlan:
    study: PowerStudy
    now: GatePower
    proposed: GatePower
    afresh: GatePower
    """As proposed, if there had been no earlier plan."""
    scopes: Sequence[Scope]
    """Of all the findings of the models that were planned."""
    free: frozenset[Scope]
    """The findings to which no rule of the user's gives a role."""
    blocked: Sequence[FindingPower]
    """Those that block however fair the model is."""
    without_limit: Sequence[Scope]
    """Numbers and per-case values have no default limit, and block until they get one."""

    @classmethod
    def of(cls, study: PowerStudy, plan: Plan, config: Config, users: Config) -> Self:
        """`users` is `config` without the rules of an earlier plan, whose bounds never loosen."""

        def findings(under: Config) -> list[FindingPower]:
            found = study.estimates.items()
            every = (FindingPower(scope, requirement_of(under, scope), e) for scope, e in found)
            return [each for each in every if each.requirement.gates]

        def gate(each: Sequence[FindingPower]) -> GatePower:
            passable = [f for f in each if not f.estimate.obstacle]
            return GatePower(passable)

        now, afresh = findings(config), findings(users)
        ruling = [rule for rule in users.rules if rule.role]
        free = frozenset(
            scope
            for scope in (*study.estimates, *study.unknown)
            if not any(matches(config, rule, scope) for rule in ruling)
        )
        caps = {e.scope: e.requirement.up_to for e in now if e.scope in free}
        blocked = [each for each in afresh if each.estimate.obstacle]
        proposed = gate(afresh).with_bounds(free)
        scopes, open_ = [e.scope for e in plan.findings], [e.scope for e in plan.without_limit]
        return cls(study, gate(now), proposed.capped(caps), proposed, scopes, free, blocked, open_)
