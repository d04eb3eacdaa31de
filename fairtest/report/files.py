"""Writes the report folder, and reads results.json back."""

import os
import re
from pathlib import Path

from fairtest.core.errors import InputError
from fairtest.gate.loading import RESULTS
from fairtest.gate.results import Results
from fairtest.report import markdown, page, spreadsheets
from fairtest.report.model_card import model_card

PAGE = "report.html"
SUMMARY = "summary.md"
MODEL_CARD = "model-card.md"
TABLES = "report-tables"


def write_report(results: Results, folder: Path) -> None:
    """Replace the report in `folder`. Whatever fails, no page of an earlier run is left."""
    try:
        _replace(results, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {folder}: {error.strerror or error}. "
            "Make room there, or name another folder with --fairtest-report."
        ) from None


def write_model_card(results: Results, folder: Path) -> Path:
    """Add it to the report in `folder`. The next report there removes it."""
    _write(folder / MODEL_CARD, model_card(results))
    return folder / MODEL_CARD


def _replace(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in [
        folder / PAGE,
        folder / SUMMARY,
        folder / MODEL_CARD,
        *(folder / TABLES).glob("*.csv"),
    ]:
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


def _write(path: Path, text: str) -> None:
    """All or nothing. Not through tempfile, whose files only their owner may read."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(text.encode())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
