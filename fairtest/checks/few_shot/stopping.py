"""When an adaptive study may stop, and what an audit does not pay for."""

from dataclasses import dataclass
from typing import Self

from fairtest.checks.context import CheckContext
from fairtest.config.requirement import Requirement, requirement_of
from fairtest.core.measurement import Scope


@dataclass(frozen=True)
class StoppingRule:
    """A study stops at a pass or a fail against the config's limit.

    Being within a screened finding's `up_to` is no reason to stop: more answers may yet fail it.
    """

    requirement: Requirement

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        scope = Scope(context.check, context.model.name, context.label, context.by)
        return cls(requirement_of(context.dataset.config, scope))

    @property
    def limit(self) -> float | None:
        return self.requirement.limit

    def may_give_up(self, high: float) -> bool:
        """Whether a study that cannot settle its limit has nothing left to gain.

        A screened finding must still meet its bound, and a default bound narrows with each answer.
        """
        needs = self.requirement
        is_bounded = needs.no_claim or (needs.up_to is not None and high <= needs.up_to)
        return needs.role != "screen" or is_bounded
