"""The `fairtest` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from fairtest.cli import plan as plan_command
from fairtest.core.errors import InputError

PASSED, BLOCKED, INTERRUPTED, MISTAKE = 0, 1, 2, 4
REPORT = Path("fairtest-report")
_DEFAULT = "default: %(default)s"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(MISTAKE, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="fairtest", description="Audits run with `pytest suites/`.")
    parser.add_argument("--version", action="version", version=version("pytest-fairtest"))
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write the suites, and draft a config from a table")
    init.add_argument("table", nargs="*", type=Path, help="your predictions, manifest or metadata")

    plan = commands.add_parser("plan", help="forecast what the data can certify, before a verdict")
    plan_command.add_arguments(plan)

    report = commands.add_parser("report", help="render one report, and exit as its gate does")
    report.add_argument("results", nargs="+", type=Path, help="results.json, or several to merge")
    report.add_argument("-v", "--verbose", action="store_true", help="print each group's figures")
    report.add_argument("--model-card", action="store_true", help="also write model-card.md")

    mend = commands.add_parser("mend", help="try changes that may turn a blocked gate green")
    mend.add_argument(
        "--write", action="store_true", help="make the change, if the gate accepts it"
    )
    mend.add_argument("pytest", nargs="*", help="pytest's arguments, after -- (default: suites/)")

    monitor = commands.add_parser("monitor", help="check a dated table of production outputs")
    monitor.add_argument("table", nargs="*", type=Path, help="default: the config's")

    history = commands.add_parser("history", help="show each group's values over releases")
    history.add_argument("results", nargs="+", type=Path, help="results.json files, oldest first")

    for command in (mend, monitor):
        command.add_argument(
            "--config", type=Path, default="fairtest.toml", metavar="FILE", help=_DEFAULT
        )
        command.add_argument(
            "--model", action="append", default=[], metavar="NAME", help="default: every model"
        )
    for command, folder in ((report, REPORT), (history, REPORT), (monitor, REPORT / "monitor")):
        command.add_argument("--output", type=Path, default=folder, metavar="DIR", help=_DEFAULT)

    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):  # a column's name may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if options.command == "init":
            return _init(options.table)
        if options.command == "report":
            return _report(options.results, options.output, options.verbose, options.model_card)
        code: int = import_module(f"fairtest.cli.{options.command}").run(options)
        return code
    except KeyboardInterrupt:
        return INTERRUPTED
    except InputError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"Cannot write {error.filename or 'the output'}: {error.strerror}.", file=sys.stderr)
    return MISTAKE


def _init(tables: list[Path]) -> int:
    from fairtest.cli.init import init

    print(*init(Path.cwd(), *tables), sep="\n")
    return PASSED


def _report(paths: list[Path], folder: Path, verbose: bool, model_card: bool) -> int:
    from fairtest.gate.loading import read_results
    from fairtest.gate.merging import merge
    from fairtest.report.files import write_model_card
    from fairtest.report.reasons import explained
    from fairtest.report.terminal import is_report_of, publish, withdraw

    if not any(is_report_of(path, folder) for path in paths):
        withdraw(folder)
    elif paths[1:]:
        raise InputError(
            f"The merged results would overwrite {folder / 'results.json'}, which is one of the "
            "parts. Name another folder with --output."
        )
    results = explained(merge([read_results(path) for path in paths]))
    print(*(text for text, _ in publish(results, folder.absolute(), verbose=verbose)), sep="\n")
    if model_card:
        print(f"Model card: {write_model_card(results, folder.absolute())}")
    return PASSED if results.gate == "passed" else BLOCKED
