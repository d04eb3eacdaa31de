"""A local model's outputs on disk, one for each input, saved batch by batch."""

import io
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from fairtest.cache import content_key, subfolder
from fairtest.errors import InputError
from fairtest.progress import progress

OUTPUTS_FOLDER = "outputs-v1"
RUN_PREFIX = "run-"
RUN_LIFETIME_SECONDS = 2 * 24 * 3600

Output = NDArray[Any]
Compute = Callable[[list[int]], Sequence[Output] | Output]
"""Takes positions in the list of keys, and gives an output for each."""


class OutputCache:
    """The outputs of one model. With `file=None` none are kept."""

    def __init__(self, file: Path | None, spot_checks: int = 0) -> None:
        self._file = file
        self._spot_checks = spot_checks

    @classmethod
    def lasting(cls, cache: Path, *identity: object, spot_checks: int = 0) -> "OutputCache":
        """For a model that `identity` pins down.

        `spot_checks` stored outputs are computed again, and if one differs all are thrown away.
        """
        return cls(_folder(cache) / f"{content_key(*identity)}.sqlite", spot_checks)

    @classmethod
    def of_run(cls, cache: Path, run_id: str, *name: object) -> "OutputCache":
        """For a model that may have changed since the last run: only this run's workers share."""
        folder = _folder(cache)
        for file in folder.glob(f"{RUN_PREFIX}*.sqlite"):
            with suppress(OSError):  # another worker is tidying too
                if time.time() - file.stat().st_mtime > RUN_LIFETIME_SECONDS:
                    file.unlink()
                    file.with_suffix(".lock").unlink()
        return cls(folder / f"{RUN_PREFIX}{content_key(run_id, *name)}.sqlite")

    def outputs(
        self,
        keys: Sequence[str],
        compute: Compute,
        *,
        batch_size: int,
        description: str = "",
    ) -> list[Output]:
        """The output for each key. Those not yet stored are computed, in order and once each."""
        position = {key: at for at, key in enumerate(keys)}
        # Locked while computing: a worker that wants the same outputs waits, and then reads them.
        lock = FileLock(self._file.with_suffix(".lock")) if self._file else nullcontext()
        with lock, ExitStack() as stack:
            database, found = self._open(list(position))
            stack.callback(database.close)
            sample = list(found)[: min(self._spot_checks, batch_size)]
            if sample:
                fresh = compute([position[key] for key in sample])
                if not all(map(_same, fresh, [found[key] for key in sample])):
                    with database:
                        database.execute("DELETE FROM outputs")
                    found = {}
            missing = [key for key in position if key not in found]
            with progress(description, len(missing) if description else 0) as advance:
                for start in range(0, len(missing), batch_size):
                    batch = missing[start : start + batch_size]
                    new = dict(zip(batch, compute([position[key] for key in batch]), strict=True))
                    _write(database, new)
                    found |= new
                    advance(len(batch))
        return [found[key] for key in keys]

    def _open(self, keys: list[str]) -> tuple[sqlite3.Connection, dict[str, Output]]:
        if self._file is None:
            return _read("", keys)  # SQLite's name for a temporary file
        try:
            return _read(self._file, keys)
        except (sqlite3.DatabaseError, ValueError, EOFError) as error:
            if isinstance(error, sqlite3.OperationalError):  # a full disk, say
                raise
            self._file.unlink()  # damaged, and all that it held can be computed again
            return _read(self._file, keys)


def _folder(cache: Path) -> Path:
    try:
        return subfolder(cache, OUTPUTS_FOLDER)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache folder {cache}: {error.strerror}. "
            "Set FAIRTEST_CACHE to a folder that can be written."
        ) from None


def _read(file: Path | str, keys: list[str]) -> tuple[sqlite3.Connection, dict[str, Output]]:
    """The open database, and the outputs that it has for these keys."""
    found = {}
    with ExitStack() as on_error:
        database = on_error.enter_context(closing(sqlite3.connect(file)))
        database.execute("CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, npy BLOB)")
        for key in keys:
            row = database.execute("SELECT npy FROM outputs WHERE key = ?", (key,)).fetchone()
            if row:
                found[key] = np.load(io.BytesIO(row[0]), allow_pickle=False)
        on_error.pop_all()
    return database, found


def _write(database: sqlite3.Connection, outputs: dict[str, Output]) -> None:
    with database:
        for key, output in outputs.items():
            npy = io.BytesIO()
            np.save(npy, output, allow_pickle=False)
            database.execute("REPLACE INTO outputs VALUES (?, ?)", (key, npy.getvalue()))


def _same(fresh: Output, stored: Output) -> bool:
    """Equal but for the rounding that another batch size brings."""
    if stored.dtype.kind != "f":
        return np.array_equal(fresh, stored)
    tolerance = 1e-4 * float(np.abs(stored).max())
    return fresh.shape == stored.shape and np.allclose(fresh, stored, rtol=0, atol=tolerance)
