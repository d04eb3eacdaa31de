"""A program that was written against release 1a8be50 keeps working."""

import json
from pathlib import Path

import pytest

from fairtest.cli.main import main
from fairtest.config import make_config
from tests.released.surface import config_keys, signatures

PIN = json.loads((Path(__file__).parent / "1a8be50.json").read_text())
OPTIONS = ["model", "config", "report", "baseline", "plan", "offline", "shard"]


def test_every_released_call_still_binds():
    now = signatures()
    assert PIN["signatures"].keys() <= now.keys()
    for name, released in PIN["signatures"].items():
        positional = [p[0] for p in released if p[1] == "POSITIONAL_OR_KEYWORD"]
        assert [p[0] for p in now[name]][: len(positional)] == positional, name
        present = {parameter: rest for parameter, *rest in now[name]}
        for parameter, kind, default in released:
            new_kind, new_default = present.pop(parameter)
            assert new_kind == kind, (name, parameter)
            assert default in (None, new_default), (name, parameter)
        assert all(default or "VAR" in kind for kind, default in present.values()), name


def test_every_released_key_keeps_its_default():
    now, limits = config_keys(), make_config({}).limits
    for key, default in PIN["config"].items():
        table, _, name = key.partition(".")
        assert (repr(getattr(limits, name)) if table == "limits" else now[key]) == default, key


def test_every_released_option_is_there(released_project, capsys):
    shown = released_project.runpytest("--help").stdout.str()
    assert all(f"--fairtest-{option}" in shown for option in OPTIONS)
    assert "--model=NAME" in shown
    with pytest.raises(SystemExit):
        main(["report", "--help"])
    assert "--output" in capsys.readouterr().out.split()


@pytest.mark.parametrize(("model", "status"), [("demo:fair", 0), ("demo:biased", 1)])
def test_the_released_starter_files_audit_the_demo(released_project, model, status):
    assert released_project.runpytest_inprocess("suites", f"--model={model}").ret == status
    results = json.loads((released_project.path / "fairtest-report/results.json").read_text())
    assert results["partial"] is None
    failed = {finding["check"] for finding in results["checks"] if finding["verdict"] == "fail"}
    assert len(failed) >= 5 if status else not failed
