"""The file of --fairtest-cases: JSON Lines, one for each case and condition.

It may hold patients' data, so none of it passes through pytest's reports. Each process writes
parts into a folder beside the file, and the controller joins them when the run ends.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairtest.core.errors import InputError

FORMAT = 1
_LINE = json.JSONEncoder(ensure_ascii=True, allow_nan=False)


@dataclass(frozen=True)
class CaseFile:
    path: Path
    run_id: str
    """The same in all workers of a run."""

    @property
    def _parts(self) -> Path:
        return self.path.with_name(f".{self.path.name}.{self.run_id}")

    def begin(self, report_folder: Path) -> None:
        """In the controller: refuse an unsafe place, and remove an earlier run's cases."""
        if self.path.resolve().is_relative_to(report_folder.resolve()):
            raise InputError(
                "The cases may hold patients' data, so they cannot go in the report's folder. "
                "Give --fairtest-cases a file outside it."
            )
        with self._explained():
            if self.path.exists() and not self._is_ours():
                raise InputError(
                    f"{self.path} exists and is not a file of cases, so it is not replaced. Give "
                    "--fairtest-cases another name, such as cases.jsonl."
                )
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(b"")

    def add(self, cases: Iterable[Mapping[str, object]]) -> None:
        """Parts are named by content, so what several tests record alike is written once."""
        text = "".join(_LINE.encode({"format": FORMAT, **case}) + "\n" for case in cases).encode()
        with self._explained():
            self._parts.mkdir(mode=0o700, exist_ok=True)
            (self._parts / hashlib.sha256(text).hexdigest()).write_bytes(text)

    def finish(self) -> None:
        """In the controller, after the last test."""
        try:
            with self._explained(), self.path.open("wb") as joined:
                for part in sorted(self._parts.glob("*")):
                    with part.open("rb") as lines:
                        shutil.copyfileobj(lines, joined)
        finally:
            shutil.rmtree(self._parts, ignore_errors=True)

    def _is_ours(self) -> bool:
        with self.path.open("rb") as file:
            start = file.read(32)
        return not start or (start.startswith(b'{"format": ') and b'"row": ' in start)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write the cases to {self.path}: {error.strerror}. Give --fairtest-cases "
                "another file."
            ) from None


_open: list[CaseFile | None] = [None]


def current() -> CaseFile | None:
    return _open[-1]


@contextmanager
def writing_cases(file: CaseFile | None) -> Iterator[None]:
    """Send the cases that checks record in this block to `file`, or with None nowhere."""
    _open.append(file)
    try:
        yield
    finally:
        _open.pop()
