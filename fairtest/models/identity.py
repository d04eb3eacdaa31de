"""A hash of all that a Python object is made of, so that a changed model misses the cache."""

import inspect
import sys
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from fairtest.cache import content_key

# torch's own bookkeeping, which does not change what a module in eval mode computes.
IGNORED_ATTRIBUTES = {"training"}


class _UnknowableError(Exception):
    """A part of the object cannot be looked into."""


def identity(*objects: object) -> str | None:
    """A hash of the objects' weights, attributes and source files; None if a part is opaque."""
    try:
        return _Hasher().of(objects)
    except (_UnknowableError, RecursionError, ValueError):  # the last: an unset closure
        return None


class _Hasher:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}
        self._sources: dict[str, str] = {}

    def of(self, value: Any) -> str:
        return content_key(*self._parts(value))

    def _parts(self, value: Any) -> list[object]:
        if value is None or isinstance(value, int | float | str | bytes | np.generic | Enum):
            return [repr(value)]
        if isinstance(value, tuple | list):
            return [self.of(item) for item in value]
        if isinstance(value, set | frozenset):
            return [sorted(self.of(item) for item in value)]
        if id(value) in self._seen:
            return ["seen", self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value  # kept alive, so that its id stays its own
        if isinstance(value, dict):
            return [self.of(item) for item in value.items()]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value]
        if isinstance(value, type | ModuleType | FunctionType | MethodType | partial):
            return self._code(value)
        if isinstance(value, BuiltinFunctionType) and value.__module__:
            return [value.__module__, value.__qualname__]
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return _tensor(value, torch)
        if torch and isinstance(value, torch.dtype | torch.device):
            return [str(value)]
        # A path stands for a file, whose content may have changed.
        if isinstance(value, PurePath) or not hasattr(value, "__dict__"):
            raise _UnknowableError
        state = {key: item for key, item in vars(value).items() if key not in IGNORED_ATTRIBUTES}
        return [self.of(type(value)), self.of(state)]

    def _code(self, code: Any) -> list[object]:
        if isinstance(code, partial):
            return [self.of((code.func, code.args, code.keywords))]
        if isinstance(code, MethodType):
            return [self.of((code.__func__, code.__self__))]
        if isinstance(code, ModuleType):
            return [code.__name__, self._source(code)]
        if isinstance(code, FunctionType):
            captured = [cell.cell_contents for cell in code.__closure__ or ()]
            bound = self.of((captured, code.__defaults__, code.__kwdefaults__))
            return [code.__qualname__, code.__code__.co_firstlineno, self._source(code), bound]
        if code.__module__ == "builtins":
            return [code.__qualname__]
        return [code.__qualname__, self._source(code), self.of(code.__bases__)]

    def _source(self, code: Any) -> str:
        try:
            file = inspect.getsourcefile(code) or ""
            if file not in self._sources:
                self._sources[file] = content_key(Path(file).read_bytes())
        except (OSError, TypeError):  # compiled, or typed into a notebook
            raise _UnknowableError from None
        return self._sources[file]


def _tensor(tensor: Any, torch: Any) -> list[object]:
    if tensor.is_quantized or tensor.is_meta or tensor.layout != torch.strided:
        raise _UnknowableError
    raw = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
    return [str(tensor.dtype), list(tensor.shape), raw]
