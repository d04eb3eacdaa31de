"""A mistake gives one paragraph with the valid choices, no traceback, and exit status 4."""

import json

import pytest

GOOD = """\
[dataset]
table = "test.csv"
groups = ["sex"]
[labels.effusion]
[models.candidate]
scores = { effusion = "score" }
"""


@pytest.fixture
def small(project):
    rows = [f"{'FM'[i % 2]},{i // 2 % 2},{i // 2 % 2 + i / 5000}" for i in range(2000)]
    project.makefile(".csv", test="\n".join(["sex,effusion,score", *rows]))
    project.makefile(".toml", fairtest=GOOD)
    return project


@pytest.mark.parametrize(
    ("config", "arguments", "words"),
    [
        (GOOD + "[limits]\nyouden_gp = 0.1", [], "Did you mean 'youden_gap'? Valid choices:"),
        (GOOD + "[limits]\nyouden_gp = 0.1", ["-n", "1"], "Did you mean 'youden_gap'?"),
        (GOOD.replace('"sex"', '"sx"'), [], "sex, effusion, score"),
        (GOOD.replace('"score"', '"scor"'), ["-n", "1"], "sex, effusion, score"),
        (GOOD, ["--model=candidat"], "Valid choices: candidate, demo:fair"),
        (GOOD, ["--fairtest-config=absent.toml"], "Cannot read the config"),
        (GOOD, ["--fairtest-baseline=absent.json"], "absent.json"),
        (GOOD.partition("[models")[0], [], "nothing to audit"),
        (GOOD.replace('groups = ["sex"]', ""), [], "no attribute to compare"),
    ],
    ids=[
        "key",
        "key-xdist",
        "group",
        "score-xdist",
        "model",
        "config",
        "baseline",
        "no-model",
        "no-group",
    ],
)
def test_a_mistake_is_one_paragraph(small, config, arguments, words):
    small.makefile(".toml", fairtest=config)
    run = small.runpytest_inprocess("suites", "--junitxml=junit.xml", *arguments)
    output = run.stdout.str() + run.stderr.str()
    assert run.ret == 4
    assert output.count(words) == 1
    assert words not in (small.path / "junit.xml").read_text()  # it may name files
    assert "Traceback" not in output
    assert "Error" not in output
    assert (
        json.loads((small.path / "fairtest-report/results.json").read_text())["gate"] == "blocked"
    )


def test_the_config_is_found_from_another_folder_and_ids_are_readable(small, monkeypatch):
    (small.path / "conftest.py").rename(small.path / "suites" / "conftest.py")
    monkeypatch.chdir("suites")
    run = small.runpytest_inprocess("-v")
    assert run.ret == 0
    run.stdout.fnmatch_lines(["*test_youden_gap?candidate-effusion-sex? PASSED*"])
    assert "DEMONSTRATION" not in run.stdout.str()
    assert "PARTIAL" not in run.stdout.str()
    assert "auc_gap" not in run.stdout.str()
    run.stdout.fnmatch_lines(["*collected 8 items"])


def test_a_limit_switches_an_optional_check_on(small):
    small.makefile(".toml", fairtest=GOOD + "[limits]\nauc_gap = 0.05")
    run = small.runpytest_inprocess("suites", "--collect-only", "-q")
    run.stdout.fnmatch_lines(["*test_gap?auc_gap-candidate-effusion-sex?"])
    assert not (small.path / "fairtest-report").exists()


def test_a_misnamed_config_stops_the_run(small):
    (small.path / "fairtest.toml").rename(small.path / "fairtests.toml")
    for arguments in ([], ["--model=candidate"], ["--model=gpt-4o", "--model=demo:fair"]):
        run = small.runpytest_inprocess("suites", *arguments)
        assert run.ret == 4
        assert run.stdout.str().count("`fairtest init TABLE`") == 1
