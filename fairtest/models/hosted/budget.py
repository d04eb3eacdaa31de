"""One budget for all the models and workers of a run.

The most that a request can cost is set aside before it is sent, and settled when it returns.
"""

import time
from contextlib import AbstractContextManager
from pathlib import Path
from sqlite3 import Connection
from threading import Event

from fairtest.models.hosted.database import FOLDER, transaction
from fairtest.models.hosted.retry import StoppedError

FILE_NAME = "spending-v1.sqlite3"
SECONDS_KEPT = 7 * 24 * 3600
SCHEMA = """
CREATE TABLE IF NOT EXISTS charges (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    dollars REAL NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0,
    made REAL NOT NULL
)
"""


class OverBudgetError(Exception):
    def __init__(self, spent: float, needed: float) -> None:
        self.spent = spent
        self.needed = needed


class Budget:
    def __init__(self, cache: Path, run_id: str, dollars: float, timeout: float) -> None:
        self._path = cache / FOLDER / FILE_NAME
        self._run_id = run_id
        self._timeout = timeout
        self.dollars = dollars

    def spent(self) -> float:
        """What the run has paid so far. Call this first: it makes the file."""
        with self._ledger() as database:
            database.execute(SCHEMA)
            database.execute("DELETE FROM charges WHERE made < ?", (time.time() - SECONDS_KEPT,))
            query = "SELECT TOTAL(dollars) FROM charges WHERE run = ? AND settled"
            return float(database.execute(query, (self._run_id,)).fetchone()[0])

    def reserve(self, dollars: float, stop: Event) -> int:
        """Set money aside, waiting if need be for requests under way to hand theirs back."""
        while True:
            with self._ledger() as database:
                # A killed worker never settles, so an old reservation counts as spent.
                taken, spent = database.execute(
                    "SELECT TOTAL(dollars), TOTAL(dollars * (settled OR made < ?)) "
                    "FROM charges WHERE run = ?",
                    (time.time() - 2 * self._timeout, self._run_id),
                ).fetchone()
                if not dollars or taken + dollars <= self.dollars:
                    added = database.execute(
                        "INSERT INTO charges (run, dollars, made) VALUES (?, ?, ?)",
                        (self._run_id, dollars, time.time()),
                    )
                    return added.lastrowid or 0
            if spent + dollars > self.dollars:
                raise OverBudgetError(spent, dollars)
            if stop.wait(0.1):
                raise StoppedError

    def settle(self, reservation: int, dollars: float) -> None:
        with self._ledger() as database:
            database.execute(
                "UPDATE charges SET dollars = ?, settled = 1 WHERE id = ?", (dollars, reservation)
            )

    def _ledger(self) -> AbstractContextManager[Connection]:
        # No run outlives a power cut, so its ledger need not wait for the disk.
        return transaction(self._path, write=True, durable=False)
