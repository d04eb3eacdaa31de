"""Carries results, verdicts and usage from the code that makes them to whoever listens."""

from collections.abc import Iterator
from contextlib import contextmanager

# Not a context variable: a verdict reached in a test's own thread must be heard too.
_listeners: list[list[object]] = []


def emit(event: object) -> None:
    """Hand an event to the innermost listener. Outside pytest there is usually none."""
    if _listeners:
        _listeners[-1].append(event)


@contextmanager
def listen() -> Iterator[list[object]]:
    """Collect the events of a block, and keep them from any outer listener."""
    events: list[object] = []
    _listeners.append(events)
    try:
        yield events
    finally:
        _listeners.pop()
