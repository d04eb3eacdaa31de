"""Each tutorial runs, and shows what its README says. Its script checks every exit status."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
SHOWN = {
    "classifier": [
        r"Nothing was written",
        r"16 more of every 100",
        r"F = 0\.4, M = 0\.5",
        r"\(-98\).*\(\+231\)",
        r"tpr_decline +retrained",
    ],
    "encoder": [r"fail +embedding_shift +raw", r"pass +embedding_shift +normalised"],
    "hosted": [r"needs? to be seen today", r"fail +tpr_gap", r"breathlessness.*\"No\""],
    "monitoring": [r"No alarm", r"tpr_gap.*south", r"ALARM"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(run.parent.name for run in EXAMPLES.glob("*/run.sh")))
def test_tutorial(name, tmp_path):
    before = set(EXAMPLES.rglob("*"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        ["bash", EXAMPLES / name / "run.sh"],
        cwd=EXAMPLES.parent,
        env=os.environ | {"PATH": path, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert [shown for shown in SHOWN[name] if not re.search(shown, run.stdout)] == [], run.stdout
    assert set(EXAMPLES.rglob("*")) == before
