"""Keeps Python's garbage collector from walking pandas and SciPy again and again.

An audit holds few objects of its own, and those walks took a fifth of a small one's time.
"""

import gc
import os

import pytest


class _Resume:
    def __init__(self) -> None:
        self._is_done = False

    def __call__(self) -> None:
        if not self._is_done:
            self._is_done = True
            gc.freeze()
            gc.enable()

    def pytest_collection_finish(self) -> None:
        self()

    def pytest_runtest_logstart(self) -> None:
        self()  # xdist's controller collects nothing


def pause_during_imports(config: pytest.Config) -> None:
    """Stop the collector until the tests start, and then hide from it all that exists by then."""
    if not gc.isenabled() or "PYTEST_CURRENT_TEST" in os.environ:
        return
    gc.unfreeze()  # what an earlier run of this process left
    gc.disable()
    resume = _Resume()
    config.add_cleanup(resume)
    config.pluginmanager.register(resume)
