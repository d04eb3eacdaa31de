"""`fairtest history`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from fairtest.gate.loading import RESULTS, read_results
from fairtest.report.history import history_document

PAGE = "history.html"


def run(options: Namespace) -> int:
    paths = list(dict.fromkeys(options.results))
    document = history_document(dict(zip(_names(paths), map(read_results, paths), strict=True)))
    page: Path = options.output / PAGE
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(document.html(), encoding="utf-8")
    print(document.text(), f"Page: {page.absolute()}", sep="\n")
    return 0


def _names(paths: Sequence[Path]) -> list[str]:
    """By file, or by folder for a results.json; by whole path where those repeat."""
    short = [
        path.absolute().parent.name if path.name == RESULTS else path.name.removesuffix(".json")
        for path in paths
    ]
    return short if len(set(short)) == len(short) else [*map(str, paths)]
