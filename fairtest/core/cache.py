"""The cache folder, and the keys of what it holds."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError

Arrays = dict[str, NDArray[Any]]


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
