"""`pytest suites/` in a process of its own, against a server in this one."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from threading import Event

import pytest

from tests.hosted.planted import dermatologist, refusing_dark_skin
from tests.hosted.server import DROP, KEY

CONFIG = """
[dataset]
table = "demo:cohort"
patient = "patient_id"
image = "image"
groups = ["tone"]

[labels.irregular]

[few_shot]
demonstrations = 8
queries = 40

[hosted]
concurrency = 4
"""
# Two checks of 5 conditions and 3 seeds, with one condition in common.
REQUESTS = 27


@pytest.fixture
def command(project, server, monkeypatch):
    (project.path / "fairtest.toml").write_text(CONFIG)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    server.model = dermatologist(0)
    options = ["-p", "tests.hosted.loopback_only", f"--model={server.protocol.model}"]
    return [sys.executable, "-m", "pytest", "suites/", "-k", "sensitivity", *options]


def results(project):
    return json.loads((project.path / "fairtest-report" / "results.json").read_text())


def numbers(project):
    return sorted(
        (c["check"], c["estimate"], c["low"], c["high"]) for c in results(project)["checks"]
    )


def test_the_plan_counts_what_two_workers_then_send_once(project, server, command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv(server.protocol.key_variable)
        plan = project.run(*command, "--fairtest-plan")
    plan.stdout.re_match_lines([rf".*: {REQUESTS} requests to send .* tokens, about \$\d"])
    assert not server.requests

    server.latency = 0.05
    assert project.run(*command, "-n", "2").ret == 0
    assert len(server.requests) == REQUESTS
    assert [usage["requests"] for usage in results(project)["usage"]] == [REQUESTS]
    assert results(project)["models"][0]["versions"] == [server.version]


def test_a_killed_run_resumes_and_a_third_sends_nothing(project, server, command):
    server.model = dermatologist(0.6)
    arrivals, killed = count(), Event()
    server.fault = lambda seen: next(arrivals) >= 10 and killed.wait(120) and DROP
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        # Once all four threads hang, each has stored its earlier replies and holds a claim.
        while len(server.requests) < 10 + 4 and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    killed.set()
    assert run.returncode == -signal.SIGKILL
    assert results(project)["gate"] == "blocked"

    server.fault = lambda seen: None
    server.requests.clear()
    assert project.run(*command).ret == 1
    assert len(server.requests) == REQUESTS - 10
    assert len({seen.digest for seen in server.answered}) == len(server.answered) == REQUESTS
    assert {check["verdict"] for check in results(project)["checks"]} == {"fail"}
    resumed = numbers(project)

    server.requests.clear()
    assert project.run(*command).ret == 1
    assert (server.requests, numbers(project)) == ([], resumed)


@pytest.mark.parametrize(
    ("model", "refused"),
    [(lambda seen: ("", "refused"), {"dark", "light"}), (refusing_dark_skin, {"dark"})],
    ids=["everything", "one group"],
)
def test_refusals_block_the_gate_under_the_mildest_policy(project, server, command, model, refused):
    (project.path / "fairtest.toml").write_text(CONFIG + '[gate]\ninconclusive = "warn"')
    server.model = model
    run = project.run(*command)
    assert run.ret == 1
    assert set(re.findall(r"tone (\w+) went unanswered \(\d+ refused", str(run.stdout))) == refused
    assert all(check["blocks"] for check in results(project)["checks"])


def test_a_bad_key_is_said_once_and_shown_nowhere(project, server, command):
    server.key = "another"
    run = project.run(*command, "--showlocals", "--junitxml=fairtest-report/junit.xml")
    assert run.ret == 1
    assert str(run.stdout).count("did not accept the credentials") == 1
    assert len(server.requests) <= 4
    written = [path for path in (project.path / "fairtest-report").rglob("*") if path.is_file()]
    assert KEY not in "".join([str(run.stdout), str(run.stderr), *map(Path.read_text, written)])


def test_an_offline_run_without_the_replies_is_blocked(project, server, command):
    run = project.run(*command, "--fairtest-offline")
    assert (run.ret, results(project)["gate"], server.requests) == (1, "blocked", [])
    assert "Run once without it" in str(run.stdout)
