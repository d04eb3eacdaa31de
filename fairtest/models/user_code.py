"""Finds and calls a user's code, and tells what it raises without quoting it."""

import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from fairtest.config import Config
from fairtest.config.hosted import HostedOptions
from fairtest.core.errors import FairtestError, InputError, ModelError, NotApplicableError, unknown
from fairtest.models.prompts.prompt import Retriever

PACKAGE = Path(__file__).parent.parent
LIBRARIES = ("<", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


@contextmanager
def discreetly(doing: str, kind: type[FairtestError] = ModelError) -> Iterator[None]:
    """Turn what the user's code raises into its type and place: its message may quote an input."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, FairtestError) and _is_ours(frames[-1]):
            raise
        found = f"{doing} raised {type(error).__name__}{_place(error, frames)}"
        if isinstance(error, NotApplicableError):
            raise NotApplicableError(found) from None
        if isinstance(error, ModuleNotFoundError) and error.name:
            raise InputError(f"{found}. Install the module {error.name!r}.") from None
        raise (InputError if isinstance(error, InputError) else kind)(
            f"{found}. Its message is not shown, since it may quote a patient's data. "
            "Call that code yourself to see it."
        ) from None


def import_function(target: str, config: Config) -> Callable[..., Any]:
    """The function or class that python:module:name stands for."""
    module_name, _, name = target.removeprefix("python:").partition(":")
    if not all(part.isidentifier() for part in [*module_name.split("."), name]):
        raise InputError(
            f"{target!r} is not of the form python:module:function. For the function build() in "
            "the file nets/chest.py, write python:nets.chest:build."
        )
    module = _import(module_name, target, config)
    if not hasattr(module, name):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise unknown("function", name, own, f"the module {module_name}")
    function: Callable[..., Any] = getattr(module, name)
    if not callable(function) or (hasattr(function, "forward") and not inspect.isclass(function)):
        raise InputError(
            f"{target} is a {type(function).__name__}, not a function. Name a function or a class."
        )
    return function


def call_factory(target: str, options: dict[str, Any], config: Config) -> object:
    """What the factory returns, given `options` as its keyword arguments."""
    factory = import_function(target, config)
    try:
        with suppress(ValueError):  # compiled code has no signature
            inspect.signature(factory, follow_wrapped=False).bind(**options)
    except TypeError as error:
        raise InputError(f"The `options` do not fit {target}: {error}.") from None
    with discreetly(f"Calling {target}", InputError):
        return factory(**options)


def examples_of(keys: HostedOptions, config: Config) -> Path | Retriever | None:
    """The model's own table of examples or its retriever, if the keys give one."""
    given = keys.examples
    if isinstance(given, str) and not given.startswith("python:"):
        return config.path(given)
    pick = import_function(given, config) if isinstance(given, str) else given
    return pick and discreetly("The function in `examples`")(pick)


def parser_of(keys: HostedOptions, config: Config) -> Callable[..., object] | None:
    """The user's function that reads a reply, if the keys give one."""
    return import_function(keys.parser, config) if isinstance(keys.parser, str) else keys.parser


def _import(module_name: str, target: str, config: Config) -> Any:
    # They stay on the path, since a model may import its neighbours later.
    for folder in map(str, (Path.cwd(), config.folder)):
        if folder in sys.path:
            sys.path.remove(folder)
        sys.path.insert(0, folder)
    invalidate_caches()
    with discreetly(f"Importing {module_name} for {target}", InputError):
        try:
            return import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
    raise InputError(
        f"{target}: there is no module {module_name!r}. Put {module_name.replace('.', '/')}.py "
        "beside the config or in the working directory, or install its package."
    )


def is_users_file(name: str) -> bool:
    return not name.startswith(LIBRARIES) and not Path(name).is_relative_to(PACKAGE)


def _is_ours(frame: traceback.FrameSummary) -> bool:
    return Path(frame.filename).is_relative_to(PACKAGE)


def _place(error: BaseException, frames: traceback.StackSummary) -> str:
    """The innermost line of the user's own files, else of the library that they called."""
    if isinstance(error, SyntaxError) and (error.filename or "").endswith(".py"):
        return f" ({Path(str(error.filename)).name}, line {error.lineno})"
    theirs = [frame for frame in frames[1:] if not _is_ours(frame)]
    own = [frame for frame in theirs if is_users_file(frame.filename)] or theirs
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
