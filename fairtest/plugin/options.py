"""The command line."""

import re
from argparse import ArgumentTypeError, Namespace
from dataclasses import dataclass
from pathlib import Path

import pytest

CONFIG_NAME = "fairtest.toml"
REPORT_FOLDER = "fairtest-report"
LISTINGS = (
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
    "markers",
    "help",
    "version",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fairtest", "fairtest: the fairness gate").addoption
    add(
        "--fairtest-model",
        dest="fairtest_models",
        action="append",
        metavar="NAME",
        help="a model to audit; repeatable (default: every model in the config)",
    )
    add("--fairtest-config", metavar="FILE", help=f"the config (default: {CONFIG_NAME})")
    add("--fairtest-report", metavar="DIR", help=f"the report's folder (default: {REPORT_FOLDER})")
    add("--fairtest-baseline", metavar="FILE", help="the last release's results.json, to compare")
    add(
        "--fairtest-plan",
        action="store_true",
        help="print what the audit could decide and would cost, with -v one request; "
        "audit nothing, and exit 1",
    )
    add(
        "--fairtest-partial",
        action="store_true",
        help="let a run that was narrowed, as by -k or a file's name, pass on what it ran",
    )
    add(
        "--fairtest-cases",
        metavar="FILE",
        help="write every case's output as JSON Lines; it may hold patients' data",
    )
    add("--fairtest-offline", action="store_true", help="replay cached replies; call no provider")
    add(
        "--fairtest-shard",
        metavar="K/N",
        type=_shard,
        help="run part K of N; `fairtest report` merges the parts and decides",
    )


@dataclass(frozen=True)
class Options:
    models: list[str]
    config: Path | None
    report: Path
    baseline: Path | None
    cases: Path | None
    plan: bool
    partial: bool
    offline: bool
    shard: tuple[int, int] | None
    any_given: bool
    is_worker: bool
    only_lists: bool
    """pytest was asked to list tests or fixtures, not to run any."""


def read_options(config: pytest.Config, option: Namespace) -> Options:
    here = config.invocation_params.dir
    return Options(
        models=list(dict.fromkeys(option.fairtest_models or [])),
        # An empty value, as from an unset CI variable, is an error and not the default.
        config=None if option.fairtest_config is None else here / option.fairtest_config,
        report=here / (option.fairtest_report or REPORT_FOLDER),
        baseline=None if option.fairtest_baseline is None else here / option.fairtest_baseline,
        cases=here / option.fairtest_cases if option.fairtest_cases else None,
        plan=option.fairtest_plan,
        partial=option.fairtest_partial,
        offline=option.fairtest_offline,
        shard=option.fairtest_shard,
        any_given=any(v for name, v in vars(option).items() if name.startswith("fairtest_")),
        is_worker=hasattr(config, "workerinput"),
        only_lists=any(getattr(option, name, False) for name in LISTINGS),
    )


def find_config(config: pytest.Config) -> Path | None:
    """fairtest.toml in the working folder, or else the nearest above the tests."""
    here = config.invocation_params.dir
    folders = [here]
    for argument in config.args:
        path = (here / argument.partition("::")[0]).resolve()
        folders += [path, *path.parents]
    return next((f / CONFIG_NAME for f in folders if (f / CONFIG_NAME).exists()), None)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"{text!r} is not K/N with K from 1 to N, such as 2/3")
    return int(match[1]), int(match[2])
