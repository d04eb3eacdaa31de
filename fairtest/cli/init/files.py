"""Copies suites/, fixtures/ and conftest.py into a project, around what it has already."""

from pathlib import Path

from fairtest.core.errors import InputError

CONFTEST = "conftest.py"


def write_starter_files(folder: Path) -> list[str]:
    """Write the files that are missing, and say what was written and what was kept."""
    source = _starter_folder()
    conftest = _place_for_conftest(folder)
    suites = conftest.parent if conftest.parent != folder else folder / "suites"
    places = {path: _place_for_suite(suites, path.name) for path in source.glob("suites/*.py")}
    places |= {path: folder / "fixtures" / path.name for path in source.glob("fixtures/*.py")}
    places[source / CONFTEST] = conftest
    for parent in {folder / "suites", *(place.parent for place in places.values())}:
        if parent.exists() and not parent.is_dir():
            raise InputError(f"{parent} is a file, and fairtest needs a folder there. Rename it.")

    written: list[str] = []
    kept: list[str] = []
    for original, place in sorted(places.items()):
        is_new = write_new(place, original.read_bytes())
        (written if is_new else kept).append(place.relative_to(folder).as_posix())
    lines = [f"Wrote {', '.join(written)}."] if written else []
    if kept:
        lines.append(f"Kept {', '.join(kept)}.")
    if conftest.parent != folder and conftest.relative_to(folder).as_posix() in written:
        lines.append(
            "This project has a conftest.py of its own, so fairtest's is beside the suites. "
            "Where --model is taken or unknown, use --fairtest-model."
        )
    return lines


def write_new(path: Path, content: bytes) -> bool:
    """Create a file. False if there is one already, which is left alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _starter_folder() -> Path:
    package = Path(__file__).parents[2]
    # An editable install has no starter/: the files are at the root of the checkout.
    return package / "starter" if (package / "starter").is_dir() else package.parent


def _place_for_conftest(folder: Path) -> Path:
    """The outermost place where it neither hides the project's fixtures nor is hidden by them."""
    root, suites, apart = (folder / place / CONFTEST for place in ("", "suites", "suites/fairness"))
    for place in (root, suites, apart):
        if _mentions(place, b"fairtest_fixtures"):
            return place
    if suites.exists():
        return apart
    # At the root it would take --model before a conftest.py further down could.
    others = (path for depth in range(3) for path in folder.glob("[!.]*/" * depth + CONFTEST))
    return suites if any(others) else root


def _place_for_suite(suites: Path, name: str) -> Path:
    """An unrelated test of the same name must not stand in for a part of the gate."""
    place = suites / name
    if place.exists() and not _mentions(place, b"fairtest"):
        return suites / name.replace("test_", "test_fairtest_", 1)
    return place


def _mentions(path: Path, word: bytes) -> bool:
    return path.is_file() and word in path.read_bytes()
