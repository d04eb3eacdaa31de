"""The cache folder, and arrays that are computed once however many workers ask for them."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from fairtest.core.errors import InputError

Arrays = dict[str, NDArray[Any]]

ARRAYS_FOLDER = "arrays-v1"


def content_key(*parts: object) -> str:
    """A SHA-256 of arrays, bytes and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            data = f"{part.dtype}{part.shape}".encode() + part.tobytes()
        elif isinstance(part, bytes):
            data = part
        else:
            data = json.dumps(part, sort_keys=True).encode()
        digest.update(len(data).to_bytes(8, "big"))
        digest.update(data)
    return digest.hexdigest()


def subfolder(cache: Path, name: str) -> Path:
    """A folder of the cache, made if need be and kept out of git."""
    folder = cache / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (ignore := folder / ".gitignore").exists():
            ignore.write_text("*\n")
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache folder {cache}: {error.strerror}. "
            "Set FAIRTEST_CACHE to a folder that can be written."
        ) from None
    return folder


def computed_once(cache: Path, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`. The first process to ask computes them; the others wait."""
    path = subfolder(cache, ARRAYS_FOLDER) / f"{key}.npz"
    with FileLock(path.with_suffix(".lock")):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return dict(stored)
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            pass  # not there yet, or damaged
        arrays = compute()
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as target:
            np.savez(target, allow_pickle=False, **arrays)
        unfinished.replace(path)
        return arrays
