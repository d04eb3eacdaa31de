"""When an adaptive study may stop, and what an audit does not pay for."""

from dataclasses import dataclass
from typing import Self

from fairtest.checks.context import CheckContext
from fairtest.config.requirement import Requirement, requirement_of
from fairtest.core import recording
from fairtest.core.errors import NotApplicableError
from fairtest.core.measurement import Scope

ALLOWS_FOR_STAGES = "The intervals allow for every interim analysis."


@dataclass(frozen=True)
class StoppingRule:
    """A study stops at a pass or a fail against the config's limit.

    Being within a screened finding's `up_to` is no reason to stop: more answers may yet fail it.
    """

    requirement: Requirement
    only_informs: bool
    """True where answers are costly and cannot affect the gate."""

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        scope = Scope(context.check, context.model.name, context.label, context.by)
        requirement = requirement_of(context.dataset.config, scope)
        return cls(requirement, _saves_cost(context) and requirement.role == "report")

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


def skip_if_idle(context: CheckContext, *, needs_limit: bool = False) -> None:
    """In an audit, do not pay for answers that cannot affect the gate, unless the config asks."""
    stopping, config = StoppingRule.of(context), context.dataset.config
    has_no_limit = needs_limit and _saves_cost(context) and stopping.limit is None
    if (stopping.only_informs or has_no_limit) and context.check not in config.gate.require:
        raise NotApplicableError(
            "it cannot affect the gate, and the model's answers are costly. To ask it all the "
            'same, set design = "paper" under [few_shot]'
        )


def _saves_cost(context: CheckContext) -> bool:
    is_adaptive = context.dataset.config.few_shot.design == "adaptive"
    return recording.policy().is_audit and context.model.costly and is_adaptive
