"""A progress bar that shows on a terminal and stays out of logs."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

# pytest captures stderr while a test runs, so the plugin puts the real terminal here.
terminal: TextIO | None = None


def say(line: str) -> None:
    """Tell whoever is waiting, now: what pytest captures is shown only afterwards."""
    print(f"\n{line}", file=terminal or sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by a number of steps. It is thread-safe."""
    stream = terminal or sys.stderr
    if not total or os.environ.get("CI") or not stream.isatty():
        yield lambda steps: None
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
