"""Keeps Python's garbage collector from walking pandas and SciPy again and again.

An audit holds few objects of its own, and those walks took a fifth of a small one's time.
"""

import gc

import pytest

ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom(config: pytest.Config) -> None:
    usual = gc.get_threshold()

    def restore() -> None:
        gc.set_threshold(*usual)
        gc.freeze()  # or pytest, and then Python, walk them all on the way out

    gc.unfreeze()  # what an earlier run of this process left
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    config.add_cleanup(restore)
