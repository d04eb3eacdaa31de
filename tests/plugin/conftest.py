import json
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest

# Planted results, so that these tests are about the gate and not about statistics.
PREAMBLE = """\
import os
import pytest
import fairtest

def planted(estimate, low, high, check="youden_gap", **more):
    fields = {"model": "m", "label": "effusion", "by": "view", **more}
    return fairtest.Result(check=check, estimate=estimate, low=low, high=high, **fields)

def fair(**more):
    return planted(0.02, 0.0, 0.05, **more)

def biased(**more):
    groups = {"PA": {"youden_j": 0.69}, "AP": {"youden_j": 0.52}}
    words = {"title": "Youden J", "summary": "PA 0.69, AP 0.52", "quantity": "gap"}
    return planted(0.17, 0.13, 0.21, groups=groups, **words, **more)

def unclear(estimate=0.08, **more):
    return planted(estimate, 0.0, 0.22, **more)

@pytest.mark.fairness
def test_always_fair():
    assert fair(check="tpr_gap").within(0.1)
"""


class Gate:
    """Runs a small suite in a project of its own, and reads what the run left."""

    def __init__(self, pytester, arguments=()):
        self.pytester, self.arguments = pytester, arguments
        self.apart = False
        """True for a run that must have a process of its own."""
        self.folder = pytester.path / "fairtest-report"

    def write(self, tests="", config=None, preamble=PREAMBLE):
        (self.pytester.path / "suites").mkdir(exist_ok=True)
        suite = self.pytester.path / "suites" / "test_gate.py"
        suite.write_text(preamble + "\n" + textwrap.dedent(tests))
        (self.pytester.path / "fairtest.toml").write_text(textwrap.dedent(config or ""))

    def run(self, *arguments):
        run = (
            self.pytester.runpytest_subprocess if self.apart else self.pytester.runpytest_inprocess
        )
        paths = (
            [] if any(argument.startswith("suites/test") for argument in arguments) else ["suites"]
        )
        return run(*paths, "-p", "no:hypothesispytest", *self.arguments, *arguments)

    def audit(self, tests="", *arguments, config=None):
        self.write(tests, config)
        return self.run(*arguments)

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    def tests_with(self, outcome):
        return {
            t["id"].rpartition("::test_")[2]
            for t in self.results["tests"]
            if t["outcome"] == outcome
        }

    def assert_blocked(self, run, reason):
        assert run.ret == 1
        assert self.results["gate"] == "blocked"
        assert any(reason in text for text in self.results["reasons"]), self.results["reasons"]
        # The terminal words a finding for a clinician, and any other reason as it is stored.
        is_finding = any(reason in f["message"] for f in self.results["checks"] if f["blocks"])
        assert is_finding or reason in run.stdout.str()
        assert (self.folder / "report.html").exists()

    def assert_passed(self, run):
        assert run.ret == 0
        assert self.results["gate"] == "passed"


@pytest.fixture(autouse=True)
def rewritten_suites_are_read_again(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.fixture(params=[(), ("-n", "1")], ids=["serial", "xdist"])
def gate(request, pytester):
    return Gate(pytester, request.param)


@pytest.fixture
def serial(pytester):
    return Gate(pytester)


STUDY = """\
[statistics]
resamples = 200
[dataset]
table = "test.csv"
groups = ["sex", "site"]
[labels.effusion]
[models.candidate]
scores = { effusion = "score" }
threshold = 0.5
"""


class Study(Gate):
    """A project with starter files and a table, in which `biased` misses cases at site B."""

    def __init__(self, pytester):
        super().__init__(pytester)
        row = np.arange(4000)
        truth, site = row % 2, row // 2 % 2
        score = 0.25 + 0.5 * (truth ^ (row // 8 % 10 == 0)) + row / 1e5
        columns = {"sex": np.array(["F", "M"])[row // 4 % 2], "site": np.array(["A", "B"])[site]}
        biased = np.where((site == 1) & (row // 8 % 10 > 5), 0.2, score)
        columns |= {"effusion": truth, "edema": truth, "score": score, "biased": biased}
        pd.DataFrame(columns).to_csv(pytester.path / "test.csv", index=False)

    def audit(self, more="", *arguments, column="score"):
        config = STUDY.replace('"score"', f'"{column}"') + textwrap.dedent(more)
        (self.pytester.path / "fairtest.toml").write_text(config)
        return self.run(*arguments)

    def add(self, name, source):
        (self.pytester.path / name).write_text(textwrap.dedent(source))

    def finding(self, check, by, model="candidate"):
        found = self.results["checks"]
        (one,) = (f for f in found if (f["check"], f["by"], f["model"]) == (check, by, model))
        return one


@pytest.fixture
def study(project):
    return Study(project)


@pytest.fixture
def released_study(released_project):
    return Study(released_project)
