"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtest.config import make_config

ROOT = Path(__file__).parent.parent
LISTED = [*sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
PAGES = [ROOT / "README.md", *LISTED, ROOT / "configs" / "README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def write_synthetic_predictions(folder):
    random = np.random.default_rng(0)
    effusion = random.integers(2, size=12_000)
    columns = {
        "patient_id": np.arange(effusion.size),
        "sex": random.choice(["F", "M"], effusion.size),
        "age": random.integers(20, 90, effusion.size),
        "effusion": effusion,
        "score": 1 / (1 + np.exp(1 - 2 * effusion - random.normal(size=effusion.size))),
    }
    pd.DataFrame(columns).to_csv(folder / "predictions.csv", index=False)


@pages_with("toml")
def test_configs_are_valid(page):
    for block in blocks(page, "toml"):
        values = tomllib.loads(block)
        assert len(make_config(values).model_fields_set) == len(values)


@pages_with("python")
def test_python_examples_run(page, project):
    write_synthetic_predictions(project.path)
    code = "\n\n".join(blocks(page, "python"))
    example = project.makepyfile(**{"suites/test_example": code})
    if "def test_" in code:
        audit = ["--model=demo:fair", "--fairtest-partial"] if "mark.fairness" in code else []
        run = project.runpytest_subprocess(example, *audit)
    else:
        run = project.runpython(example)
    assert run.ret == 0


@pages_with("console")
def test_commands_run(page, tmp_path):
    write_synthetic_predictions(tmp_path)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert commands
    for command in commands:
        run = subprocess.run(
            shlex.split(command, comments=True),
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in LISTED if page.relative_to(ROOT).as_posix() not in readme] == []


def test_the_tests_and_benchmarks_that_pages_name_exist():
    text = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"\btests/[\w/*.-]*\w", text))
    named |= {f"benchmarks/{name}*" for name in re.findall(r"\bbenchmarks\.(\w+)", text)}
    assert named
    assert [path for path in named if not any(ROOT.glob(path))] == []
