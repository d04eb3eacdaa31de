"""Carries results, verdicts and usage to whoever listens, and the listener's rules back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairtest.core.measurement import Scope


class Referee:
    """What a config's rules say of a finding. Outside an audit they say nothing."""

    is_audit = False

    def ruled_limit(self, scope: "Scope") -> float | None:
        return None

    def is_off(self, scope: "Scope") -> bool:
        return False


# Not a context variable: a verdict reached in a test's own thread must be heard too.
_listeners: list[tuple[list[object], Referee]] = []


def emit(event: object) -> None:
    """Hand an event to the innermost listener. Outside pytest there is usually none."""
    if _listeners:
        _listeners[-1][0].append(event)


def referee() -> Referee:
    return _listeners[-1][1] if _listeners else Referee()


@contextmanager
def listen(referee: Referee | None = None) -> Iterator[list[object]]:
    """Collect the events of a block, and keep them from any outer listener."""
    events: list[object] = []
    _listeners.append((events, referee or Referee()))
    try:
        yield events
    finally:
        _listeners.pop()
