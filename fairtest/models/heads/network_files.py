"""A network's training on disk, so that it resumes after any epoch and is done only once."""

import hashlib
from collections.abc import Callable
from datetime import date
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from fairtest.config.models import Training


class Progress(BaseModel):
    run: str
    day: date
    """Of the run that began the training."""
    epoch: int
    best_epoch: int
    best_loss: float
    weights: str
    """A hash of the best epoch's file."""
    state: str
    """A hash of the last epoch's file."""

    def is_over(self, settings: Training) -> bool:
        return self.epoch >= settings.epochs or self.epoch - self.best_epoch >= settings.patience


class NetworkFiles:
    """Files go by their hashes, and progress.json names them last: a crash leaves the old whole."""

    def __init__(self, folder: Path, run_id: str) -> None:
        folder.mkdir(exist_ok=True)
        self.lock = FileLock(folder / "lock")
        self.run_id = run_id
        self._folder = folder

    def path(self, digest: str) -> Path:
        return self._folder / f"{digest}.safetensors"

    def progress(self) -> Progress | None:
        """None if there is none, or if its files are damaged."""
        try:
            found = Progress.model_validate_json((self._folder / "progress.json").read_bytes())
            whole = all(_hash(self.path(name)) == name for name in (found.weights, found.state))
        except (FileNotFoundError, ValidationError):
            return None
        return found if whole else None

    def add(self, write: Callable[[Path], None]) -> str:
        """Keep the file that `write` makes, and give its hash."""
        unfinished = self._folder / "unfinished"
        write(unfinished)
        digest = _hash(unfinished)
        unfinished.replace(self.path(digest))
        return digest

    def record(self, progress: Progress) -> None:
        unfinished = self._folder / "unfinished"
        unfinished.write_text(progress.model_dump_json())
        unfinished.replace(self._folder / "progress.json")
        for file in self._folder.glob("*.safetensors"):
            if file.stem not in (progress.weights, progress.state):
                file.unlink()


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
