"""A local model's outputs on disk, one for each input, saved batch by batch."""

import io
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from fairtest.config.hosted import HostedConfig
from fairtest.core.cache import Arrays, content_key, subfolder
from fairtest.core.errors import ModelError
from fairtest.core.progress import progress
from fairtest.data import Item, item_digest
from fairtest.models.base import Run
from fairtest.models.costly import Done, Job, side_by_side
from fairtest.models.hosted.reply_cache import ending_run, unfinished_file
from fairtest.models.hosted.spot_check import has_changed, sample_of
from fairtest.models.prompts.messages import Part
from fairtest.models.prompts.prompt import Prompt

OUTPUTS_FOLDER = "outputs-v2"
RUN_PREFIX = "run-"
RUN_LIFETIME_SECONDS = 2 * 24 * 3600
THIS_PROCESS = uuid4().hex

Output = NDArray[Any]
Compute = Callable[[list[int]], Sequence[Output] | Output]
"""Takes positions in the list of keys, and gives an output for each."""


class _Entry(NamedTuple):
    output: Output
    run: str
    day: str


class OutputCache:
    """The outputs of one model.

    They outlive the run only if `pin` gives what they depend on: a version or a checkpoint's hash.
    Otherwise the run's workers share them, and without a `run_id` none are kept.
    """

    def __init__(
        self,
        cache: Path,
        name: str,
        run_id: str | None,
        pin: Callable[[], object] = lambda: None,
        *,
        spot_checks: int = 0,
    ) -> None:
        """`spot_checks` pinned outputs are computed again; if one differs, all are thrown away."""
        self.pin = pin
        self.reused_from: date | None = None
        """The day of the oldest output that it gave from an earlier run."""
        self._cache, self._name, self._run_id = cache, name, run_id
        self._spot_checks = spot_checks
        self._limits: HostedConfig | None = None
        self._resumes: tuple[str, object] | None = None
        self._rechecked, self._is_stale, self._offline = 0, False, False

    def treat_as_costly(self, limits: HostedConfig, run: Run | None, identity: object) -> None:
        """Compute side by side and with retries, and keep the outputs until a run finishes.

        An unfinished run's outputs serve a model of the same `identity`, after a spot check.
        """
        self._limits, self._offline = limits, bool(run and run.offline)
        self._resumes = (ending_run(self._cache, run), identity) if run else None

    @property
    def is_costly(self) -> bool:
        return self._limits is not None

    def retried(self, call: Callable[[Job], Done]) -> Callable[[Job], Done]:
        """`call`, with the retries of a costly model."""
        if not (limits := self._limits):
            return call

        def persist(job: Job) -> Done:
            (done,) = side_by_side(call, [job], limits)
            return done

        return persist

    def outputs(
        self,
        task: object,
        keys: Sequence[str],
        compute: Compute,
        *,
        batch_size: int = 1,
        description: str = "",
    ) -> list[Output]:
        """The output for each key. Those not yet stored are computed, in order and once each."""
        position = {key: at for at, key in enumerate(keys)}
        pin, run = self.pin(), self._run_id or THIS_PROCESS
        file = self._file(task, pin)
        # Locked while computing: a worker that wants the same outputs waits, and then reads them.
        lock = FileLock(file.with_suffix(".lock")) if file else nullcontext()
        with lock, ExitStack() as stack:
            database, stored = _open(file, list(position))
            stack.callback(database.close)
            if pin is None and not self._resumes:  # No run outlives a power cut.
                database.execute("PRAGMA synchronous = OFF")

            def computed(wanted: list[str]) -> Iterator[dict[str, Output]]:
                batches = [wanted[at : at + batch_size] for at in range(0, len(wanted), batch_size)]

                def of(batch: list[str]) -> dict[str, Output]:
                    return dict(zip(batch, compute([position[key] for key in batch]), strict=True))

                return side_by_side(of, batches, self._limits) if self._limits else map(of, batches)

            doubted = {key: each.output for key, each in stored.items() if each.run != self._run_id}
            if self._offline:
                if len(stored) < len(position):
                    raise ModelError(
                        f"The cache lacks outputs of the costly model {self._name!r}, and "
                        "--fairtest-offline calls none. Give it a `version`, and run once without."
                    )
            elif doubted and self._has_changed(
                doubted, computed, batch_size, pinned=pin is not None
            ):
                with database:
                    database.execute("DELETE FROM outputs")
                if self.reused_from and pin is None:
                    raise ModelError(
                        f"The model {self._name!r} no longer gives the outputs that an earlier run "
                        "left in the cache, and some of those were used already. Run again."
                    )
                stored = {}
            days = [date.fromisoformat(entry.day) for entry in stored.values() if entry.run != run]
            self.reused_from = min(filter(None, [self.reused_from, *days]), default=None)
            found = {key: entry.output for key, entry in stored.items()}
            missing = [key for key in position if key not in found]
            with progress(description, len(missing) if description else 0) as advance:
                for new in computed(missing):
                    _write(database, new, run)
                    found |= new
                    advance(len(new))
        return [found[key] for key in keys]

    def arrays(self, task: object, compute: Callable[[], Arrays]) -> Arrays:
        """Named arrays that are computed together, such as a head's weights."""

        def packed(_: list[int]) -> list[Output]:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **compute())
            return [np.frombuffer(archive.getvalue(), np.uint8)]

        [archive] = self.outputs(task, ["arrays"], packed)
        with np.load(io.BytesIO(archive.tobytes()), allow_pickle=False) as stored:
            return dict(stored)

    def _has_changed(
        self,
        kept: dict[str, Output],
        computed: Callable[[list[str]], Iterator[dict[str, Output]]],
        batch_size: int,
        *,
        pinned: bool,
    ) -> bool:
        def answers(outputs: dict[str, Output]) -> list[Output]:
            # A prompt's output has a line for each of its queries.
            found = [outputs[key] for key in sample]
            return [line for each in found for line in (each if each.ndim > 1 else [each])]

        def ask() -> list[Output]:
            return answers({key: new[key] for new in computed(sample) for key in new})

        if pinned:
            sample = list(kept)[: min(self._spot_checks, batch_size)]
            return not all(map(_same, ask(), answers(kept)))
        first = next(iter(kept.values()))
        sample = sample_of(list(kept), len(first) if first.ndim > 1 else 1, self._rechecked)
        self._rechecked += len(answers(kept))
        self._is_stale = self._is_stale or has_changed(answers(kept), ask, _same)
        return self._is_stale

    def _file(self, task: object, pin: object) -> Path | None:
        if pin is None and self._run_id is None:
            return None
        if pin is None and self._resumes:
            run_id, identity = self._resumes
            return unfinished_file(self._cache, content_key(self._name, identity, task), run_id)
        folder = subfolder(self._cache, OUTPUTS_FOLDER)
        if pin is not None:
            return folder / f"{content_key(pin, task)}.sqlite"
        for file in folder.glob(f"{RUN_PREFIX}*.sqlite"):
            with suppress(OSError):  # another worker is tidying too
                if time.time() - file.stat().st_mtime > RUN_LIFETIME_SECONDS:
                    file.unlink()
                    file.with_suffix(".lock").unlink()
        return folder / f"{RUN_PREFIX}{content_key(self._run_id, self._name, task)}.sqlite"


def prompt_key(prompt: Prompt, queries: Sequence[Item] = (), repeat: int = 0) -> str:
    shown = [(item_digest(each.item), int(each.answer)) for each in prompt.demonstrations]
    asked = [*map(item_digest, queries)]
    return content_key(prompt.label, prompt.question, prompt.choices, shown, asked, repeat)


def message_key(parts: Sequence[Part], repeat: int = 0) -> str:
    """Of a template's message, which may be the same for several labels."""
    return content_key([*map(item_digest, parts)], repeat)


def _open(file: Path | None, keys: list[str]) -> tuple[sqlite3.Connection, dict[str, _Entry]]:
    if file is None:
        return _read("", keys)  # SQLite's name for a temporary file
    try:
        return _read(file, keys)
    except (sqlite3.DatabaseError, ValueError, EOFError) as error:
        if isinstance(error, sqlite3.OperationalError):  # a full disk, say
            raise
        file.unlink()  # damaged, and all that it held can be computed again
        return _read(file, keys)


def _read(file: Path | str, keys: list[str]) -> tuple[sqlite3.Connection, dict[str, _Entry]]:
    """The open database, and what it has for these keys."""
    found = {}
    with ExitStack() as on_error:
        database = on_error.enter_context(closing(sqlite3.connect(file)))
        database.execute("CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, npy, run, day)")
        for key in keys:
            query = database.execute("SELECT npy, run, day FROM outputs WHERE key = ?", (key,))
            if row := query.fetchone():
                found[key] = _Entry(np.load(io.BytesIO(row[0]), allow_pickle=False), *row[1:])
        on_error.pop_all()
    return database, found


def _write(database: sqlite3.Connection, outputs: dict[str, Output], run: str) -> None:
    with database:
        for key, output in outputs.items():
            npy = io.BytesIO()
            np.save(npy, output, allow_pickle=False)
            row = (key, npy.getvalue(), run, date.today().isoformat())
            database.execute("REPLACE INTO outputs VALUES (?, ?, ?, ?)", row)


def _same(fresh: Output, stored: Output) -> bool:
    """Equal but for the rounding that another batch size brings."""
    if stored.dtype.kind != "f" or fresh.dtype.kind != "f":
        return np.array_equal(fresh, stored)
    tolerance = 1e-4 * float(np.abs(stored).max())
    return fresh.shape == stored.shape and np.allclose(fresh, stored, rtol=0, atol=tolerance)
