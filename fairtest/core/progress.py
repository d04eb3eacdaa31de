"""Progress: a bar on a terminal, and elsewhere a line now and then."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TextIO

# pytest captures stderr while a test runs, so the plugin puts the real terminal here.
terminal: TextIO | None = None

SECONDS_BETWEEN_LINES = 30.0


class _Lines:
    """One clock for the process, so that many short tasks in a row are not silent either."""

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._lock = Lock()

    def task(self, description: str, total: int) -> Callable[[int], None]:
        start, done = time.monotonic(), 0

        def advance(steps: int) -> None:
            nonlocal done
            with self._lock:
                now, done = time.monotonic(), done + steps
                if done and now - self._last >= SECONDS_BETWEEN_LINES:
                    self._last = now
                    minutes = (now - start) * (total - done) / done / 60
                    left = f", about {minutes:,.0f} min left" if minutes >= 1 else ""
                    say(f"fairtest: {description}: {done:,} of {total:,}{left}")

        return advance


_LINES = _Lines()


def say(line: str) -> None:
    """Tell whoever is waiting, now: what pytest captures is shown only afterwards."""
    print(f"\n{line}", file=terminal or sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by a number of steps. It is thread-safe."""
    stream = terminal or sys.stderr
    if not total or os.environ.get("CI") or not stream.isatty():
        yield _LINES.task(description, total) if total else lambda steps: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with ExitStack() as stack:
        if terminal:
            # Draw below pytest's line of dots, and go back to its end afterwards.
            stream.write("\x1bD\x1b[A\x1b7\n")
            stack.callback(stream.flush)
            stack.callback(stream.write, "\x1b8")
        bar = stack.enter_context(
            Progress(
                console=Console(file=stream),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
        )
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)
