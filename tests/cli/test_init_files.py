import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.cli import init as scaffold

OWN_CONFTEST = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--model", default="mine")

@pytest.fixture
def model(request):
    return request.config.getoption("--model")
"""
OWN_TEST = "def test_own(model):\n    assert model == 'mine'\n"
STRICT = """
[tool.pytest.ini_options]
testpaths = ["tests"]
addopts = "--strict-markers --strict-config --import-mode=importlib"
filterwarnings = ["error"]
"""
PROJECTS = {
    "conftest and fixtures": {
        "conftest.py": OWN_CONFTEST,
        "fixtures/__init__.py": "ANSWER = 42\n",
        "tests/test_own.py": f"from fixtures import ANSWER\n{OWN_TEST}",
    },
    "strict settings": {
        "pyproject.toml": STRICT,
        "tests/conftest.py": OWN_CONFTEST,
        "tests/test_own.py": OWN_TEST,
    },
    "suites of its own": {
        "suites/conftest.py": OWN_CONFTEST,
        "suites/test_own.py": OWN_TEST,
    },
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def fair_table(folder):
    truth = np.resize([0, 1], 1000)
    one = pd.DataFrame({"effusion": truth, "score": truth + np.linspace(0, 1.2, len(truth))})
    pd.concat([one.assign(sex="F"), one.assign(sex="M")]).to_csv(folder / "predictions.csv")
    return folder / "predictions.csv"


def test_an_empty_folder_is_told_how_to_run_the_demo(pytester):
    *_, suites, model = scaffold.init(pytester.path, None)[-1].split()
    run = pytester.runpytest_inprocess(suites, model, "-k", "youden_gap", "--fairtest-partial")
    assert run.ret == 0
    run.stdout.fnmatch_lines(["*DEMONSTRATION*"])


@pytest.mark.parametrize("files", [{}, *PROJECTS.values()], ids=["empty", *PROJECTS])
def test_nothing_is_overwritten_and_a_second_run_changes_nothing(tmp_path, files):
    fill(tmp_path, files)
    table = fair_table(tmp_path)
    before = contents(tmp_path)
    scaffold.init(tmp_path, table)
    assert contents(tmp_path).items() > before.items()
    for name, content in contents(tmp_path).items():
        (tmp_path / name).write_bytes(content + b"# edited\n")
    edited = contents(tmp_path)
    assert not any("Wrote" in line for line in scaffold.init(tmp_path, table))
    assert contents(tmp_path) == edited


@pytest.mark.parametrize("name", PROJECTS)
def test_the_gate_and_a_project_s_own_tests_run_side_by_side(pytester, name):
    fill(pytester.path, PROJECTS[name])
    scaffold.init(pytester.path, fair_table(pytester.path))
    # In this process, pytest would warn of plugins that are imported already.
    start = pytester.runpytest_subprocess if "strict" in name else pytester.runpytest_inprocess
    run = start(*sorted({"suites", *(p.parent for p in own(pytester))}, key=str))
    assert run.ret == 0
    results = json.loads((pytester.path / "fairtest-report/results.json").read_text())
    assert [check["verdict"] for check in results["checks"]].count("pass") == 3


def own(pytester):
    return list(pytester.path.glob("*/test_own.py"))


def test_a_released_project_gets_the_missing_suites_and_keeps_its_own(released_project):
    before = contents(released_project.path)
    scaffold.init(released_project.path, None)
    after = contents(released_project.path)
    assert after.items() > before.items()
    starter = Path(__file__).parents[2].glob("suites/*.py")
    assert after.keys() - before.keys() == {f"suites/{s.name}" for s in starter} - before.keys()


def test_an_unrelated_test_of_the_same_name_does_not_displace_a_suite(tmp_path):
    fill(tmp_path, {"suites/test_subgroups.py": "def test_algebra(): ...\n"})
    scaffold.init(tmp_path, None)
    assert "youden_gap" in (tmp_path / "suites/test_fairtest_subgroups.py").read_text()


def test_a_missing_table_leaves_the_folder_as_it_was(tmp_path):
    with pytest.raises(fairtest.InputError, match=r"absent\.csv"):
        scaffold.init(tmp_path, tmp_path / "absent.csv")
    assert not list(tmp_path.iterdir())


def test_a_file_in_a_folder_s_place_is_named(tmp_path):
    (tmp_path / "fixtures").touch()
    with pytest.raises(fairtest.InputError, match="fixtures is a file"):
        scaffold.init(tmp_path, None)
    assert list(contents(tmp_path)) == ["fixtures"]
