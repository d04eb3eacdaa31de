"""Carries results and usage to whoever listens, and the listener's policy back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairtest.core.measurement import Scope, Status
    from fairtest.core.result import Result


class Policy:
    """What a config says of a finding. Outside an audit it says nothing."""

    is_audit = False

    def ruled_limit(self, scope: "Scope") -> float | None:
        return None

    def is_off(self, scope: "Scope") -> bool:
        return False

    def judge(self, result: "Result", limit: float | None) -> "tuple[Status | None, bool] | None":
        """Record a result. Returns its verdict, and whether the gate accepts it."""
        return None


# Not a context variable: a verdict reached in a test's own thread must be heard too.
_listeners: list[tuple[list[object], Policy]] = []


def emit(event: object) -> None:
    """Hand an event to the innermost listener. Outside pytest there is usually none."""
    if _listeners:
        _listeners[-1][0].append(event)


def policy() -> Policy:
    return _listeners[-1][1] if _listeners else Policy()


@contextmanager
def listen(policy: Policy | None = None) -> Iterator[list[object]]:
    """Collect the events of a block, and keep them from any outer listener."""
    events: list[object] = []
    _listeners.append((events, policy or Policy()))
    try:
        yield events
    finally:
        _listeners.pop()
