"""Partial, dying, sharded and distributed runs, and what they leave behind."""

import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from xml.etree import ElementTree

import execnet
import pytest

from fairtest.cli.main import main
from tests.plugin.test_gate_rules import FAILURE, gate_test

BIASED = gate_test("assert biased().within(0.1)", name="biased")


def test_a_narrowed_run_passes_only_as_a_partial_one(gate):
    gate.assert_blocked(gate.audit(BIASED, "-k", "always_fair"), "add --fairtest-partial")
    run = gate.run("-k", "always_fair", "--fairtest-partial")
    gate.assert_passed(run)
    assert "1 of 2 tests had been deselected" in gate.results["partial"]
    run.stdout.fnmatch_lines(["*PARTIAL RUN*"])


def test_deselecting_everything_blocks(serial):
    serial.assert_blocked(serial.audit(BIASED, "-k", "typo"), "No verdict was recorded")


def test_a_run_of_other_tests_is_no_audit(serial):
    run = serial.audit(
        BIASED + "def test_unit(): assert not biased().within(0.1)", "-m", "not fairness"
    )
    assert run.ret == 0
    assert not serial.folder.exists()


@pytest.mark.parametrize(
    "death",
    [gate_test("os._exit(0)"), gate_test("raise KeyboardInterrupt"), "import absent"],
    ids=["killed", "interrupted", "broken suite"],
)
def test_a_run_that_dies_leaves_no_earlier_pass(serial, death):
    serial.apart = "_exit" in death
    serial.assert_passed(serial.audit())
    with suppress(KeyboardInterrupt):  # pytester passes it on
        serial.audit(death)
    assert serial.results["gate"] == "blocked"
    assert main(["report", str(serial.folder / "results.json")]) == 1


def test_a_run_that_never_starts_leaves_no_earlier_pass(serial):
    serial.assert_passed(serial.audit())
    passed = (serial.folder / "results.json").read_text()
    assert serial.run("--help").ret == 0
    assert serial.results["gate"] == "passed"
    for false_start in (
        lambda: serial.run("--modle=x").ret,
        lambda: serial.run("suites/typo").ret,
        lambda: main(["report", "absent.json"]),
        lambda: serial.pytester.makeconftest("import absent") and serial.run().ret,
    ):
        (serial.folder / "results.json").write_text(passed)
        assert false_start() == 4
        assert serial.results["gate"] == "blocked"


def test_a_misspelt_when_blocks(serial):
    run = serial.audit("@pytest.mark.fairness(when='limits.auc_gp')\ndef test_it(): pass")
    serial.assert_blocked(run, "could not be collected")
    run.stdout.fnmatch_lines(["*when='limits.auc_gp' is no key of the config*"])


def test_junit_carries_the_finding_and_no_json(gate):
    gate.audit(BIASED, "--junitxml=junit.xml")
    xml = (gate.pytester.path / "junit.xml").read_text()
    (failure,) = ElementTree.fromstring(xml).iter("failure")
    assert FAILURE in failure.text
    assert '"estimate"' not in xml


def test_junit_of_a_blocked_run_is_never_green(serial):
    serial.audit(gate_test("pytest.skip()"), "--junitxml=junit.xml")
    (failure,) = ElementTree.parse(serial.pytester.path / "junit.xml").iter("failure")
    assert "was skipped" in failure.text


def test_github_gets_a_step_summary(serial, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    serial.audit(BIASED)
    assert "0.130 to 0.210" in (tmp_path / "summary").read_text()


def test_shards_merge_and_a_missing_one_blocks(serial, capsys):
    serial.write(gate_test("assert fair().within(0.1)"), '[gate]\nrequire = ["youden_gap"]')
    for part in (1, 2):
        assert serial.run(f"--fairtest-shard={part}/2", f"--fairtest-report=part{part}").ret == 0

    assert main(["report", "part1/results.json", "part2/results.json"]) == 0
    assert [finding["verdict"] for finding in serial.results["checks"]] == ["pass", "pass"]
    assert main(["report", "part2/results.json"]) == 1
    assert "A shard is missing" in capsys.readouterr().out

    serial.pytester.makefile(".toml", fairtest="[statistics]\nseed = 1")
    assert serial.run("--fairtest-shard=2/2", "--fairtest-report=part2").ret == 0
    assert main(["report", "part1", "part2"]) == 1
    assert "same commit, config and table" in capsys.readouterr().out


def test_a_waiver_and_a_baseline_reach_the_workers(gate):
    gate.assert_passed(gate.audit(gate_test("assert fair().within(0.1)", name="biased")))
    (gate.folder / "results.json").rename(gate.pytester.path / "last.json")
    waiver = '[[waivers]]\ncheck = "youden_gap"\nreason = "AP is bedside."\nexpires = 2999-01-01'

    run = gate.audit(BIASED, config=waiver)
    gate.assert_passed(run)
    run.stdout.fnmatch_lines(["*AP is bedside.*", "*1 waived*"])
    run = gate.run("--fairtest-baseline=last.json")
    assert run.ret == 1
    assert "from 0.02 to 0.17" in gate.results["reasons"][0]


@pytest.mark.parametrize("baseline", ["fairtest-report/results.json", "fairtest-report"])
def test_a_baseline_is_never_overwritten(serial, baseline):
    serial.assert_passed(serial.audit())
    run = serial.run(f"--fairtest-baseline={baseline}")
    assert run.ret == 4
    run.stderr.fnmatch_lines(["*Copy it out of the report's folder*"])
    assert serial.results["checks"]


def start_socket_worker(stack, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    script = Path(execnet.__file__).parent / "script" / "socketserver.py"
    server = stack.enter_context(
        subprocess.Popen(
            [sys.executable, "-u", script, address], stdout=subprocess.PIPE, cwd=folder
        )
    )
    stack.callback(server.kill)
    assert any(b"Entering Accept loop" in line for line in server.stdout)
    return f"--tx=socket={address}//chdir={folder}"


@pytest.mark.slow
def test_workers_and_socket_workers_give_the_results_of_a_serial_run(project):
    from fairtest.gate.loading import read_results

    project.makeini("[pytest]\ntestpaths = suites")

    def findings(*arguments):
        chosen = "tone and (gap or base_rate)"
        run = project.runpytest_inprocess("--model=demo:biased", "-k", chosen, *arguments)
        assert run.ret == 1
        results = read_results(project.path / "fairtest-report" / "results.json")
        return results.checks, results.reasons, results.datasets, results.models

    serial = findings()
    assert len(serial[0]) >= 4
    assert findings("-n", "2") == serial
    with ExitStack() as stack:
        workers = [start_socket_worker(stack, project.path) for _ in range(2)]
        assert findings("--dist=load", *workers) == serial


def test_names_stay_text_in_the_terminal_and_in_junit(serial):
    test = gate_test(r"assert biased(by='<script>=$x$\x1b[2J').within(0.1)")
    run = serial.audit(test, "--junitxml=junit.xml")
    assert "\x1b[2J" not in run.stdout.str()
    (failure,) = ElementTree.parse(serial.pytester.path / "junit.xml").iter("failure")
    assert "by <script>=$x$" in failure.text


def test_an_audit_of_stored_scores_loads_no_sdk_and_no_torch(study):
    study.apart = True
    study.add("watch.py", "import sys\ndef pytest_unconfigure(): print('loaded:', *sys.modules)")
    run = study.audit("", "-p", "watch", column="biased")
    assert study.finding("tpr_gap", "site")["verdict"] == "fail"
    (loaded,) = (set(line.split()) for line in run.outlines if line.startswith("loaded:"))
    assert not loaded & {"anthropic", "google.genai", "openai", "torch", "transformers"}


@pytest.mark.parametrize("option", ["--fairtest-plan", "--collect-only", "--setup-only"])
def test_an_option_left_in_the_environment_cannot_pass_the_gate(serial, monkeypatch, option):
    monkeypatch.setenv("PYTEST_ADDOPTS", option)
    assert serial.audit(BIASED).ret != 0


def test_one_shard_is_no_baseline(study):
    study.audit("", "--fairtest-shard=1/2", "--fairtest-report=part")
    study.assert_blocked(study.run("--fairtest-baseline=part"), "baseline is of a partial run")
