"""python:module:factory, the function that builds a user's model."""

import inspect
import sys
import traceback
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from fairtest.config import Config
from fairtest.errors import FairtestError, InputError, unknown


def call_factory(target: str, options: dict[str, Any], config: Config) -> object:
    """What the factory returns, given `options` as its keyword arguments."""
    module_name, _, factory_name = target.removeprefix("python:").partition(":")
    if not all(part.isidentifier() for part in [*module_name.split("."), factory_name]):
        raise InputError(
            f"{target!r} is not of the form python:module:factory. For the function build() in "
            "the file nets/chest.py, write python:nets.chest:build."
        )
    module = _import(module_name, target, config)
    if not hasattr(module, factory_name):
        own = [
            name
            for name, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise unknown("factory", factory_name, own, f"the module {module_name}")
    factory = getattr(module, factory_name)
    if not callable(factory) or (hasattr(factory, "forward") and not inspect.isclass(factory)):
        raise InputError(
            f"{target} is a {type(factory).__name__}, not a function. "
            "Name a function or a class that returns the model when it is called."
        )
    try:
        return factory(**options)
    except FairtestError:
        raise
    except (Exception, SystemExit) as error:
        raise _failure(f"Calling {target}", error) from error


def _import(module_name: str, target: str, config: Config) -> Any:
    # They stay on the path, since a model may import its neighbours later.
    for folder in map(str, (Path.cwd(), config.folder)):
        if folder in sys.path:
            sys.path.remove(folder)
        sys.path.insert(0, folder)
    invalidate_caches()
    try:
        return import_module(module_name)
    except (Exception, SystemExit) as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent and f"{module_name}.".startswith(f"{absent}."):
            raise InputError(
                f"{target}: there is no module {module_name!r}. Put "
                f"{module_name.replace('.', '/')}.py beside the config or in the working "
                "directory, or install its package."
            ) from None
        raise _failure(f"Importing {module_name} for {target}", error) from error


def _failure(doing: str, error: BaseException) -> InputError:
    """One paragraph, with the innermost line of the user's code."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [f for f in frames if not f.filename.startswith(("<", sys.prefix, sys.base_prefix))]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    reason = " ".join(str(error).split()).rstrip(".")
    return InputError(f"{doing} raised {type(error).__name__}: {reason}{place}.")
