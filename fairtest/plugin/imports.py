"""Keeps pytest and Python's garbage collector from slowing down an audit's imports."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import pytest

_PACKAGE = Path(__file__).parent.parent


class _AsInstalled:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # By its place too, since a user's tests may be in a folder of the same name.
        if fullname.startswith("fairtest.") and any(
            Path(folder).is_relative_to(_PACKAGE) for folder in path or ()
        ):
            return PathFinder.find_spec(fullname, path, target)
        return None


def skip_assertion_rewriting(config: pytest.Config) -> None:
    """pytest would compile each module of a plugin's package anew, in every fresh environment."""
    finder = _AsInstalled()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder))


class CollectorPause:
    """Stops the collector until the first test starts, then hides from it all that exists.

    Or it would walk pandas and SciPy again and again while they load.
    """

    _is_over = False  # for the whole process, so that a run within a test leaves it alone

    def __init__(self) -> None:
        self._is_paused = False

    def begin(self) -> None:
        if gc.isenabled() and not CollectorPause._is_over:
            gc.disable()
            self._is_paused = True

    def end(self) -> None:
        CollectorPause._is_over = True
        if self._is_paused:
            self._is_paused = False
            gc.freeze()
            gc.enable()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._is_paused and session.items:
            import_module("fairtest.stats.resampling")  # SciPy, which the first check would load

    def pytest_runtest_logstart(self) -> None:
        self.end()
