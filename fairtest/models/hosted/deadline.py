"""A limit on a whole call. An SDK's time-out starts anew with each byte that arrives."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

from fairtest.models.hosted.failures import timed_out

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._under_way: set[Future[Any]] = set()

    def call(self, function: Callable[[], T]) -> T:
        """The function's result, or a time-out. A late call is left to its daemon thread."""
        outcome: Future[T] = Future()

        def run() -> None:
            with suppress(InvalidStateError):
                try:
                    outcome.set_result(function())
                except BaseException as error:
                    outcome.set_exception(error)

        self._under_way.add(outcome)
        Thread(target=run, daemon=True).start()
        done, _ = wait([outcome], self._seconds)
        self._under_way.discard(outcome)
        if not done:
            raise timed_out()
        return outcome.result()

    def expire(self) -> None:
        """End every wait now."""
        for outcome in self._under_way.copy():
            with suppress(InvalidStateError):
                outcome.set_exception(timed_out())
