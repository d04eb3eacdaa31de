"""A hash of a python: model's code and contents, which tells two versions apart without git."""

import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from fairtest.core.cache import content_key
from fairtest.models.user_code import is_users_file

VALUES_AN_ARRAY = 4096
DEEPEST = 8


def fingerprint(target: str, source: object, *, code_only: bool) -> str:
    """Of the factory's module, the user's modules that it imports, and what `source` holds."""
    modules = [sys.modules[target.split(":")[1]]]
    for module in modules:  # which grows
        for value in list(vars(module).values()):
            origin = value if isinstance(value, ModuleType) else _module_of(value)
            if origin and origin not in modules and _is_users(origin):
                modules.append(origin)
    files = [Path(file) for module in modules if (file := vars(module).get("__file__"))]
    code = sorted(content_key(file.read_bytes()) for file in files if file.is_file())
    # Of a module's own variables, only weights: its other state may change as it is used.
    weights = [
        value
        for module in modules
        for value in vars(module).values()
        if type(value).__module__.partition(".")[0] in ("numpy", "torch", "sklearn")
    ]
    contents = () if code_only else _contents([source, weights], {}, DEEPEST)
    return f"code {content_key(code, *contents)[:12]}"


def _contents(value: Any, seen: dict[int, object], depth: int) -> Iterator[object]:
    """Numbers, texts and weights. A library's other objects, such as clients, are not entered."""
    if isinstance(value, str | int | float | np.generic):
        yield repr(value)
        return
    if id(value) in seen or not depth:
        return
    seen[id(value)] = value
    torch, parts = sys.modules.get("torch"), []
    if torch and isinstance(value, torch.Tensor):
        if value.layout == torch.strided and not value.is_meta:
            yield repr(value.flatten()[:: 1 + value.numel() // VALUES_AN_ARRAY].tolist())
    elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
        yield repr(value.flat[:: 1 + value.size // VALUES_AN_ARRAY].tolist())
    elif isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif torch and isinstance(value, torch.nn.Module):
        parts = [*value.parameters(), *value.buffers()]
    elif (module := _module_of(type(value))) and (
        _is_users(module) or module.__name__.startswith("sklearn.")
    ):
        parts = list(getattr(value, "__dict__", {}).values())
    for part in parts[:: 1 + len(parts) // VALUES_AN_ARRAY]:
        yield from _contents(part, seen, depth - 1)


def _module_of(value: object) -> ModuleType | None:
    owner = value if isinstance(value, type | type(_module_of)) else type(value)
    return sys.modules.get(owner.__module__)


def _is_users(module: ModuleType) -> bool:
    return is_users_file(vars(module).get("__file__") or "<none>")
