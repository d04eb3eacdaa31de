"""The replies that were paid for, by a hash of their request. No key, prompt or image is kept.

A name can come to stand for other weights. So without a `version`, a reply serves until a run that
used it finishes. It is then retired: only an offline replay reads it, until it is asked afresh.
"""

import atexit
import json
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from threading import Event
from uuid import uuid4

from filelock import FileLock, Timeout

from fairtest.core.cache import content_key, subfolder
from fairtest.core.errors import InputError
from fairtest.models.base import Run
from fairtest.models.hosted.database import FOLDER, transaction
from fairtest.models.hosted.reply import Reply
from fairtest.models.hosted.retry import StoppedError

FILE_NAME = "replies.sqlite3"
UNFINISHED_FOLDER = f"{FOLDER}/unfinished-v1"
"""For the outputs of costly python: models, which are retired as replies are."""
# The statements that make each format out of the one before.
UPGRADES = (
    [
        """CREATE TABLE replies (
            key TEXT PRIMARY KEY,
            text TEXT NOT NULL,
            ending TEXT NOT NULL,
            version TEXT,
            sent TEXT NOT NULL,
            received TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
        )"""
    ],
    [
        "ALTER TABLE replies ADD prompt_tokens INTEGER",
        "ALTER TABLE replies ADD paid_by TEXT",
        "ALTER TABLE replies ADD ends_with TEXT",
        "ALTER TABLE replies ADD retired INTEGER NOT NULL DEFAULT 0",
    ],
)
FORMAT = len(UPGRADES)


def finish_run(cache: Path, run_id: str) -> None:
    """Retire the replies without a `version` that a run has used, now that it has finished."""
    for mark in (cache / UNFINISHED_FOLDER).glob(f"*.{content_key(run_id)}"):
        for file in mark.parent.glob(f"{mark.stem}.*"):
            file.unlink(missing_ok=True)
    if (path := cache / FOLDER / FILE_NAME).exists():
        with transaction(path, write=False) as database:
            query = "SELECT 1 FROM replies WHERE ends_with = ?"
            used = (
                _format(path, database) == FORMAT and database.execute(query, (run_id,)).fetchone()
            )
        if used:
            with transaction(path, write=True) as database:
                database.execute("UPDATE replies SET retired = 1 WHERE ends_with = ?", (run_id,))


class ProcessRun:
    """Outside the plugin the run is the process, which finishes if it exits without an error."""

    def __init__(self) -> None:
        self.id = uuid4().hex
        self.caches: set[Path] = set()
        self.interrupted = False
        atexit.register(self._finish)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """If the block raises, the run is unfinished, even where the error is caught."""
        try:
            yield
        except BaseException:
            self.interrupted = True
            raise
        self.interrupted = False

    def _finish(self) -> None:
        crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
        for cache in () if crashed or self.interrupted else self.caches:
            with suppress(InputError):
                finish_run(cache, self.id)


PROCESS = ProcessRun()


def ending_run(cache: Path, run: Run) -> str:
    """The id of the run whose end retires what `run` uses."""
    if run.ends_itself:
        return run.id
    PROCESS.caches.add(cache.absolute())
    return PROCESS.id


def unfinished_file(cache: Path, key: str, run_id: str) -> Path:
    """A file that lasts until a run that used it finishes."""
    folder = subfolder(cache, UNFINISHED_FOLDER)
    (folder / f"{key}.{content_key(run_id)}").touch()
    return folder / f"{key}.sqlite"


class ReplyCache:
    def __init__(self, cache: Path, run: Run, *, versioned: bool) -> None:
        self._cache = cache.absolute()
        self._path = self._cache / FOLDER / FILE_NAME
        self._offline = run.offline
        self.run_id = ending_run(cache, run)
        self._only_reads = run.offline or run.plan
        self._ends_with = None if versioned or self._only_reads else self.run_id

    def read(self, keys: Iterable[str]) -> dict[str, Reply]:
        """The stored replies that may serve this run."""
        if not self._path.exists():
            return {}
        with transaction(self._path, write=False) as database:
            if not _format(self._path, database):
                return {}
            database.row_factory = sqlite3.Row
            query = "SELECT * FROM replies WHERE key = ?"
            rows = [dict(row) for key in keys for row in database.execute(query, (key,))]
        rows = [row for row in rows if self._offline or not row.get("retired")]
        if self._ends_with:
            inherited = [row["key"] for row in rows if row.get("ends_with") != self._ends_with]
            self._update("ends_with = ? WHERE key = ?", [(self._ends_with, k) for k in inherited])
        return {
            row["key"]: Reply(
                text=row["text"],
                ending=row["ending"],
                version=row["version"],
                sent=json.loads(row["sent"]),
                prompt_tokens=row.get("prompt_tokens"),
                reused_from=None
                if row.get("paid_by") == self.run_id
                else datetime.fromisoformat(row["received"]).date(),
            )
            for row in rows
        }

    def create(self) -> None:
        """Make sure, before anything is paid for, that it can be stored."""
        subfolder(self._cache, f"{FOLDER}/claims")
        subfolder(self._cache, FOLDER)
        with transaction(self._path, write=True) as database:
            self._upgrade(database)

    def write(self, key: str, reply: Reply) -> None:
        row = (key, reply.text, reply.ending, reply.version, json.dumps(reply.sent))
        with transaction(self._path, write=True) as database:
            database.execute(
                "INSERT OR REPLACE INTO replies "
                "(key, text, ending, version, sent, prompt_tokens, paid_by, ends_with) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, reply.prompt_tokens, self.run_id, self._ends_with),
            )

    def retire(self, keys: list[str]) -> None:
        """Have these asked afresh by the next run, even under a `version`."""
        if not self._only_reads:
            self._update("retired = 1 WHERE key = ?", [(key,) for key in keys])

    def retire_unfinished(self, versions: Iterable[str | None]) -> None:
        """Retire what the server's `versions` told runs that did not finish."""
        if not self._only_reads:
            query = "retired = 1 WHERE ends_with IS NOT NULL AND paid_by IS NOT ? AND version IS ?"
            self._update(query, [(self.run_id, version) for version in versions])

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

    def _update(self, change: str, parameters: Sequence[tuple[object, ...]]) -> None:
        if parameters:
            with transaction(self._path, write=True) as database:
                self._upgrade(database)
                database.executemany(f"UPDATE replies SET {change}", parameters)

    def _upgrade(self, database: sqlite3.Connection) -> None:
        for statements in UPGRADES[_format(self._path, database) :]:
            for statement in statements:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {FORMAT}")


def _format(path: Path, database: sqlite3.Connection) -> int:
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(
            f"The reply cache {path} has format {found}, from a newer fairtest; this one reads "
            f"up to format {FORMAT}. Upgrade fairtest, or set FAIRTEST_CACHE to another folder."
        )
    return found
