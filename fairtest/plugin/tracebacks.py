"""An error and its place, with none of the values that pytest would print.

Arguments, locals and an exception's own words may all hold a patient's text, an id or a key.
"""

from contextlib import suppress
from pathlib import Path
from traceback import walk_tb

from fairtest.core.errors import FairtestError

RUNNERS = ("_pytest", "pluggy", "importlib", "contextlib", "fairtest.plugin")
NOT_SHOWN = "Its message is not shown, since it may hold patients' data."
HIDDEN = f"{NOT_SHOWN} To see it, add --pdb."
HIDDEN_WARNING = f"{NOT_SHOWN} To see it, add -s -p no:warnings."


def without_values(error: BaseException) -> str:
    frames = list(walk_tb(error.__traceback__))
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    places = [
        f"  {_short(frame.f_code.co_filename)}:{line} in {frame.f_code.co_name}"
        for (frame, line), module in zip(frames, modules, strict=True)
        if not module.startswith(RUNNERS)
    ]
    kind = type(error).__name__
    if isinstance(error, FairtestError) or modules[-1:] == ["fairtest.core.result"]:
        return "\n".join([f"{kind}: {error}", *places])
    # Python fills in these names itself, from code.
    is_named = isinstance(error, NameError | ImportError | AttributeError)
    name = getattr(error, "name", None) if is_named and frames else None
    is_code = isinstance(error, ImportError) or (name and name in frames[-1][0].f_code.co_names)
    return "\n".join([f"{kind}: {name}" if name and is_code else kind, *places, HIDDEN])


def _short(file: str) -> str:
    with suppress(ValueError):
        return Path(file).relative_to(Path.cwd()).as_posix()
    return file
