"""Loads fairtest's fixtures and adds --model. It works at a project's root or in suites/."""

from argparse import ArgumentError
from contextlib import suppress
from pathlib import Path
from runpy import run_path

import pytest

# By path, since the project may have a module of its own that is called `fixtures`.
_FILE = Path("fixtures", "fairtest_fixtures.py")
_root = next(folder for folder in Path(__file__).parents if (folder / _FILE).exists())
globals().update({k: v for k, v in run_path(str(_root / _FILE)).items() if not k.startswith("_")})


def pytest_addoption(parser: pytest.Parser) -> None:
    # A project that has its own --model keeps it, and uses --fairtest-model.
    with suppress(ArgumentError, ValueError):
        parser.getgroup("fairtest").addoption(
            "--model",
            dest="fairtest_models",
            action="append",
            metavar="NAME",
            help="the same as --fairtest-model",
        )
