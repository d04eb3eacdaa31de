"""The package as users get it: built, installed without extras, and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.slow


def run(*command, cwd=None):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def succeed(*command, cwd=None):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_audits_the_demo_and_a_users_file(tmp_path, request):
    succeed(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # by way of the sdist
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"fairtest"}
    assert "fairtest/py.typed" in names

    scripts = tmp_path / "venv" / "bin"
    succeed(sys.executable, "-m", "venv", tmp_path / "venv")
    succeed(scripts / "pip", "install", "--no-compile", wheel)
    assert run(scripts / "python", "-c", "import torch").returncode == 1

    project = tmp_path / "project"
    project.mkdir()
    succeed(scripts / "fairtest", "init", cwd=project)
    assert "GATE PASSED" in succeed(scripts / "pytest", "suites/", "--model=demo:fair", cwd=project)

    reference_data = request.getfixturevalue("reference_data")
    shutil.copy(reference_data / "nih-chest-xray" / "chexnet_predictions.csv", project)
    succeed(scripts / "fairtest", "init", "chexnet_predictions.csv", cwd=project)
    assert run(scripts / "pytest", "suites/", cwd=project).returncode == 1
    findings = json.loads((project / "fairtest-report" / "results.json").read_text())["checks"]
    gaps = {(f["label"], f["by"]): f["estimate"] for f in findings if f["check"] == "youden_gap"}
    assert gaps["effusion", "sex"] == pytest.approx(0.0237, abs=5e-5)
    assert gaps["effusion", "view"] == pytest.approx(0.1712, abs=5e-5)
