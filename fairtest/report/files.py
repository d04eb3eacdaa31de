"""Writes the report folder, and reads results.json back."""

import json
import os
import re
from pathlib import Path

from pydantic import ValidationError

from fairtest.errors import InputError
from fairtest.report import markdown, page, spreadsheets
from fairtest.report.results import FORMAT, Results

RESULTS = "results.json"
PAGE = "report.html"
SUMMARY = "summary.md"
TABLES = "report-tables"


def write_report(results: Results, folder: Path) -> None:
    """Replace the report in `folder`. Whatever fails, no page of an earlier run is left."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in [folder / PAGE, folder / SUMMARY, *(folder / TABLES).glob("*.csv")]:
        earlier.unlink(missing_ok=True)
    try:
        stored = as_json(results)
        _write(folder / RESULTS, stored)
    except BaseException:
        (folder / RESULTS).unlink(missing_ok=True)
        raise
    _write(folder / SUMMARY, markdown.summary(results))
    _write(folder / PAGE, page.render(results, stored))
    for name, text in spreadsheets.files(results).items():
        (folder / TABLES).mkdir(exist_ok=True)
        _write(folder / TABLES / name, text)


def as_json(results: Results) -> str:
    """Strict JSON, indented, with each list of numbers on one line."""
    indented = results.model_dump_json(indent=2)
    # JSON strings hold no raw line break, so this cannot touch one.
    return re.sub(r"\n +(?=[-\d]|null)", " ", indented) + "\n"


def read_results(path: Path | str) -> Results:
    """The results in a results.json, or in the one of a report folder."""
    file = Path(path)
    if file.is_dir():
        file /= RESULTS
    expected = f"Give the {RESULTS} that an audit wrote to its report folder."
    try:
        stored = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. {expected}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not JSON, or is cut short. {expected}") from None
    version = stored.get("format") if isinstance(stored, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(
            f"{file} is in format {version}, and this fairtest reads format {FORMAT}. "
            "Upgrade fairtest."
        )
    if version != FORMAT or not {"gate", "checks"} <= stored.keys():
        raise InputError(f"{file} does not hold fairtest's results. {expected}")
    try:
        return Results.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{file} does not follow format {FORMAT} at {where}: {first['msg']}. If a newer "
            "fairtest wrote it, upgrade; if it was edited, use the original."
        ) from None


def _write(path: Path, text: str) -> None:
    """All or nothing. Not through tempfile, whose files only their owner may read."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(text.encode())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
