"""`fairtest monitor`."""

from argparse import Namespace
from datetime import date
from pathlib import Path

from fairtest.config import read_config
from fairtest.core.errors import InputError
from fairtest.gate.monitor.run import monitor
from fairtest.gate.power.own_checks import own_checks_known
from fairtest.report.monitoring import monitoring_document

FILES = ("monitor.json", "summary.md", "report.html")


def run(options: Namespace) -> int:
    """1 on an alarm, and otherwise 0."""
    folder: Path = options.output
    if (folder / "results.json").exists():
        raise InputError(f"{folder} holds an audit's report. Name another folder with --output.")
    # A run that stops must not leave an earlier "No alarm" that looks current.
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    config = read_config(options.config, checks_to_come=True)
    with own_checks_known(config):
        found = monitor(config, options.table, options.model, date.today())
    document = monitoring_document(found)
    folder.mkdir(parents=True, exist_ok=True)
    texts = (found.model_dump_json(), document.markdown(), document.html())
    for name, text in zip(FILES, texts, strict=True):
        (folder / name).write_text(text, encoding="utf-8")
    print(document.text(), f"Report: {folder.absolute() / FILES[-1]}", sep="\n")
    return int(bool(found.alarms))
