"""The one retry policy, and the judgement that a service is down."""

import random
from collections.abc import Callable
from threading import Event, Lock

from fairtest.models.hosted.failures import Kind, RequestError
from fairtest.models.hosted.reply import Reply

FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0
LONGEST_RETRY_AFTER = 60.0
MOST_TIMEOUTS = 3
GIVEN_UP_IN_A_ROW_WHEN_DOWN = 3
TRANSIENT = (Kind.RATE_LIMIT, Kind.UNAVAILABLE, Kind.NO_CONNECTION, Kind.TIMEOUT, Kind.BROKEN_REPLY)


class StoppedError(Exception):
    """Ends a request's thread because another has met an error, or the user pressed Ctrl-C."""


class ServiceDownError(Exception):
    """Several requests used up their retries, with no reply in between."""

    def __init__(self, last: RequestError) -> None:
        self.last = last


def delay(failures: int, retry_after: float | None) -> float:
    """Seconds to wait after this many failures. Jitter keeps threads from returning together."""
    backoff = min(FIRST_DELAY * 2.0 ** (failures - 1), LONGEST_DELAY) * random.uniform(0.5, 1)
    return max(backoff, min(retry_after or 0, LONGEST_RETRY_AFTER))


class Retrier:
    """Retries the requests to one model, from any number of threads."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._lock = Lock()
        self._replies = 0
        self._given_up_in_a_row = 0

    def persist(self, send: Callable[[], Reply], stop: Event) -> Reply | None:
        """The reply, or None once the retries are used up. Raises what no retry can mend."""
        failures = timeouts = 0
        replies_seen = self._replies
        while not stop.is_set():
            try:
                reply = send()
            except RequestError as error:
                if error.kind not in TRANSIENT:
                    raise
                # A rate limit that lets others through is a queue, and waiting in it is no failure.
                queued = error.kind is Kind.RATE_LIMIT and self._replies > replies_seen
                replies_seen = self._replies
                failures += not queued
                timeouts += error.kind is Kind.TIMEOUT
                if failures > self._retries or timeouts == MOST_TIMEOUTS:
                    self._give_up(error)
                    return None
                stop.wait(delay(failures, error.retry_after))
            else:
                with self._lock:
                    self._replies += 1
                    self._given_up_in_a_row = 0
                return reply
        raise StoppedError

    def _give_up(self, error: RequestError) -> None:
        with self._lock:
            self._given_up_in_a_row += 1
            if self._given_up_in_a_row >= GIVEN_UP_IN_A_ROW_WHEN_DOWN:
                raise ServiceDownError(error)
