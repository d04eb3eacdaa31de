"""The replies that were paid for, by a hash of their request. No key, prompt or image is kept."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from fairtest.cache import subfolder
from fairtest.errors import InputError
from fairtest.models.hosted.database import FOLDER, transaction
from fairtest.models.hosted.reply import Reply
from fairtest.models.hosted.retry import StoppedError

FILE_NAME = "replies.sqlite3"
FORMAT = 1
SCHEMA = """
CREATE TABLE replies (
    key TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    ending TEXT NOT NULL,
    version TEXT,
    sent TEXT NOT NULL,
    received TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)
"""


class ReplyCache:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._path = cache / FOLDER / FILE_NAME

    def read(self, keys: Iterable[str]) -> dict[str, Reply]:
        """The replies that are stored for these keys."""
        if not self._path.exists():
            return {}
        query = "SELECT key, text, ending, version, sent FROM replies WHERE key = ?"
        with transaction(self._path, write=False) as database:
            if not self._has_table(database):
                return {}
            rows = [row for key in keys for row in database.execute(query, (key,))]
        return {
            key: Reply(text=text, ending=ending, version=version, sent=json.loads(sent))
            for key, text, ending, version, sent in rows
        }

    def create(self) -> None:
        """Make sure, before anything is paid for, that it can be stored."""
        try:
            subfolder(self._cache, f"{FOLDER}/claims")
            subfolder(self._cache, FOLDER)
        except OSError as error:
            raise InputError(
                f"Cannot write to the cache {self._cache}: {error.strerror}. "
                "Set FAIRTEST_CACHE to a folder that you can write to."
            ) from None
        with transaction(self._path, write=True) as database:
            if not self._has_table(database):
                database.execute(SCHEMA)
            database.execute(f"PRAGMA user_version = {FORMAT}")

    def write(self, key: str, reply: Reply) -> None:
        row = (key, reply.text, reply.ending, reply.version, json.dumps(reply.sent))
        with transaction(self._path, write=True) as database:
            database.execute(
                "INSERT OR IGNORE INTO replies (key, text, ending, version, sent) "
                "VALUES (?, ?, ?, ?, ?)",
                row,
            )

    @contextmanager
    def claim(self, key: str, stop: Event) -> Iterator[None]:
        """Be the only one to send a request. The system frees the claim of a killed process."""
        # Keys that begin alike share a file, which bounds the number of files.
        lock = FileLock(self._path.parent / "claims" / key[:4])
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                if stop.is_set():
                    raise StoppedError from None
        try:
            yield
        finally:
            lock.release()

    def _has_table(self, database: sqlite3.Connection) -> bool:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise InputError(
                f"The reply cache {self._path} has format {found}, from a newer fairtest; this one "
                f"reads format {FORMAT}. Upgrade fairtest, or set FAIRTEST_CACHE to another folder."
            )
        return bool(found)
