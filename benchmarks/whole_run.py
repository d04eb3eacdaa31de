"""The whole `pytest suites/` on CheXNet, against the imports that it cannot do without.

It is timed in a new environment with a plain install of this checkout, and in the present one.
In an install's first run, pytest compiles its plugins and the suites.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cohorts import chexnet_file
from benchmarks.simulation import print_table
from fairtest.cli.init import init

GOAL, ROUNDS = 4, 11
IMPORTS = "import pytest, pandas, scipy, pydantic, jinja2"
OUTCOME = "18 findings: 2 failed"  # a run that broke off exits with 1 too
CHECKOUT = Path(__file__).parent.parent


def seconds(command: list[str], folder: Path, status: int, keeps_bytecode: bool) -> np.ndarray:
    """By the clock, and of the processor."""

    def now() -> np.ndarray:
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return np.array([time.perf_counter(), used])

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "" if keeps_bytecode else "1"}
    before = now()
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode != status or (status and OUTCOME not in run.stdout):
        raise SystemExit(run.stdout + run.stderr)
    return now() - before


def ratios(python: str, project: Path, *, keeps_bytecode: bool) -> np.ndarray:
    """The two take turns, so that a busy spell of the machine slows both."""
    rounds = [
        seconds([python, "-m", "pytest", "suites"], project, 1, keeps_bytecode)
        / seconds([python, "-c", IMPORTS], project, 0, keeps_bytecode)
        for _ in range(ROUNDS)
    ]
    return np.median(rounds, axis=0)


def main() -> None:
    with TemporaryDirectory() as folder:
        project, plain = Path(folder, "project"), str(Path(folder, "venv", "bin", "python"))
        project.mkdir()
        init(project, chexnet_file())
        subprocess.run([sys.executable, "-m", "venv", Path(folder, "venv")], check=True)
        subprocess.run([plain, "-m", "pip", "install", CHECKOUT], check=True, capture_output=True)
        first = ratios(plain, project, keeps_bytecode=False)
        later = {
            "A plain install, later runs": ratios(plain, project, keeps_bytecode=True),
            "This environment, later runs": ratios(sys.executable, project, keeps_bytecode=True),
        }
    found = {"A plain install, first run": first} | later
    rows = [[name, *(f"{ratio:.2f}" for ratio in each)] for name, each in found.items()]
    print_table(["Times the imports", "By the clock", "In CPU time"], rows)
    if np.max([*later.values()]) > GOAL:
        raise SystemExit(f"Short of the goal, {GOAL}.")


if __name__ == "__main__":
    main()
