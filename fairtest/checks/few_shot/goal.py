"""What an adaptive study must settle before it may stop."""

from dataclasses import dataclass
from typing import Self

from fairtest.checks.context import CheckContext
from fairtest.config.requirement import requirement_of
from fairtest.core.measurement import Scope


@dataclass(frozen=True)
class Goal:
    limit: float | None
    screened: bool

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        scope = Scope(context.check, context.model.name, context.label, context.by)
        terms = requirement_of(context.dataset.config, scope)
        return cls(terms.limit, terms.role == "screen")

    def surest(self, estimate: float, best: float) -> float:
        """What must be beyond the limit for a stop, given the interval's `best` end.

        A screened fail must survive Holm's correction, or stopping on it would let it through.
        Twice the interval's reach does, among a thousand findings.
        """
        return best - (estimate - best) * self.screened
