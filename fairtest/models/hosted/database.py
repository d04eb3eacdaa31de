"""SQLite files that threads and xdist workers share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fairtest.core.errors import InputError

FOLDER = "hosted"
SECONDS_TO_WAIT_FOR_A_LOCK = 60


@contextmanager
def transaction(path: Path, *, write: bool, durable: bool = True) -> Iterator[sqlite3.Connection]:
    """A connection of its own for each transaction, so that no thread shares one."""
    try:
        connection = sqlite3.connect(path, SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None)
        with closing(connection), connection:
            if not durable:
                connection.execute("PRAGMA synchronous = OFF")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"Cannot use {path}: {error}. If the file is damaged, move it away, and it is made "
            "anew. To keep the cache elsewhere, set FAIRTEST_CACHE."
        ) from None
