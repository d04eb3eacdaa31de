"""The whole `pytest suites/` on CheXNet, against the imports that it cannot do without.

The goal is against the bare packages. SciPy and pydantic load their parts lazily, so the parts that
an audit uses are timed too. Times are CPU seconds, with bytecode cached as an install leaves it.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.cohorts import chexnet_file
from benchmarks.simulation import print_table
from fairtest.scaffold import init

GOAL, RUNS = 2.5, 7
PARTS = "import pytest, pandas, scipy.sparse, scipy.special, jinja2; from pydantic import BaseModel"
BARE = "import pytest, pandas, scipy, pydantic, jinja2"


def seconds(arguments: list[str], folder: str, status: int) -> float:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *arguments]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode != status:
        raise SystemExit(run.stdout + run.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    commands = [(["-m", "pytest", "suites"], 1), (["-c", PARTS], 0), (["-c", BARE], 0)]
    with TemporaryDirectory() as folder:
        init(Path(folder), chexnet_file())
        rounds = [[seconds(each, folder, status) for each, status in commands] for _ in range(RUNS)]
    audit, parts, bare = map(median, zip(*rounds, strict=True))
    baselines = {"The parts that an audit uses": parts, "The bare packages": bare}
    print(f"The audit takes {audit:.2f} s.\n")
    rows = [[name, f"{taken:.2f}", f"{audit / taken:.1f}"] for name, taken in baselines.items()]
    print_table(["Imports", "Seconds", "Ratio"], rows)
    if audit > GOAL * bare:
        raise SystemExit(f"Short of the goal, {GOAL}.")


if __name__ == "__main__":
    main()
