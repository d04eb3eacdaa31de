"""Calls a costly python: model as a hosted one is called: side by side, and with retries."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import count
from threading import Event
from typing import TypeVar

from fairtest.config.hosted import HostedConfig
from fairtest.core.errors import ModelError
from fairtest.models.hosted.reply_cache import PROCESS
from fairtest.models.hosted.retry import delay

Job = TypeVar("Job")
Done = TypeVar("Done")


def side_by_side(
    call: Callable[[Job], Done], jobs: Sequence[Job], limits: HostedConfig
) -> Iterator[Done]:
    """Each job's result as it comes. After an error, the calls under way are still yielded."""
    stop = Event()

    def persist(job: Job) -> list[Done]:
        for failures in count(1):
            if stop.is_set():
                break
            try:
                return [call(job)]
            except ModelError:  # whatever the user's code raised
                if failures > limits.retries:
                    raise
            stop.wait(delay(failures, None))
        return []

    first_error = None
    with PROCESS.sending(), ThreadPoolExecutor(limits.concurrency) as pool:
        try:
            for done in as_completed([pool.submit(persist, job) for job in jobs]):
                if error := done.exception():
                    stop.set()
                    first_error = first_error or error
                else:
                    yield from done.result()
        finally:
            stop.set()
        if first_error:
            raise first_error
