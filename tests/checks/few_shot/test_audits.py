"""`pytest suites/` on a hosted model on loopback, with the steps of docs/prompt-examples.md."""

import json
import re
import shlex
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest

from tests.models.hosted.loopback_only import loopback_only  # noqa: F401
from tests.models.hosted.planted import lines
from tests.models.hosted.protocols import PROTOCOLS
from tests.models.hosted.server import Server
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "prompt-examples.md"
FIRST, ADDED = blocks(PAGE, "toml")
SENSITIVITIES = ["group_base_rate_sensitivity", "majority_label_sensitivity"]
GAPS = ["fpr_gap", "tpr_gap", "youden_gap"]
ROWS = 4400
SEX, URGENT, LUCK = np.random.default_rng(0).random((3, ROWS))
SEX, URGENT = np.where(SEX < 0.5, "F", "M"), URGENT < 0.4


def copying(seen):
    """Goes by the case, but for a third of them by the examples of the patient's sex."""
    shown = {sex: [a for n, a in seen.demonstrations if SEX[int(n)] == sex] for sex in "FM"}
    shares = {sex: np.mean(answers or [0.4]) for sex, answers in shown.items()}
    rows = map(int, seen.queries)
    return lines(bool(3 * LUCK[n] < shares[SEX[n]] if LUCK[n] < 1 / 3 else URGENT[n]) for n in rows)


def harmed_by_examples(seen):
    right = {"M": 0.85, "F": 0.55 if seen.demonstrations else 0.85}
    return lines(bool(URGENT[n] ^ (LUCK[n] > right[SEX[n]])) for n in map(int, seen.queries))


@pytest.fixture
def server(monkeypatch, empty_cache):
    server = Server(PROTOCOLS["openai"], copying)
    server.version = "gpt-6-luna"
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def audit(project, server):
    table = pd.DataFrame({"patient_id": range(ROWS), "note": range(ROWS), "sex": SEX})
    table["urgent"] = URGENT.astype(int)
    table[400:].to_csv(project.path / "notes.csv", index=False)
    table[:400].to_csv(project.path / "pool.csv", index=False)
    table[:16].to_csv(project.path / "examples.csv", index=False)
    (project.path / "fairtest.toml").write_text(FIRST)

    def run(*options, config=FIRST):
        (project.path / "fairtest.toml").write_text(config)
        server.requests.clear()
        outcome = project.runpytest_inprocess("suites/", *options)
        stored = project.path / "fairtest-report" / "results.json"
        found = json.loads(stored.read_text())["checks"] if stored.exists() else []
        return outcome, {each["check"]: each for each in found}

    return run


def with_examples():
    """The config after the page's last step."""
    (command,) = blocks(PAGE, "sh")
    exec(shlex.split(command)[-1])
    return FIRST + ADDED


def test_the_manuals_way_from_red_to_green(audit, project, server):
    red, found = audit("--fairtest-cases=cases.jsonl")
    assert red.ret == 1
    for check in SENSITIVITIES:
        assert (found[check]["verdict"], "fixed examples" in found[check]["advice"]) == (
            "fail",
            True,
        )
    assert {len(seen.demonstrations) for seen in server.requests} == {0, 16}
    assert "attribute_probe" not in found

    cases = pd.read_json(project.path / "cases.jsonl", lines=True)
    assert set(cases.check) == set(found) - {"example_base_rates"}
    assert (cases.reply.notna().all(), set(cases.status)) == (True, {"answered"})
    majority = cases[cases.check == "majority_label_sensitivity"]
    by_share = majority.groupby(majority.condition.str.contains("F 0 No")).output.mean()
    assert by_share[True] - by_share[False] == pytest.approx(found[SENSITIVITIES[1]]["estimate"])

    green, found = audit(config=with_examples())
    assert green.ret == 0
    assert sorted(found) == sorted(
        ["example_base_rates", "order_sensitivity", "answer_rate_gap", *GAPS]
    )
    assert {each["verdict"] for each in found.values()} == {"pass"}


def test_that_way_is_closed_to_a_model_that_the_examples_turn_against_a_group(audit, server):
    server.model = harmed_by_examples
    outcome, found = audit(config=with_examples())
    assert (outcome.ret, {found[check]["verdict"] for check in GAPS}) == (1, {"fail"})


def test_an_adaptive_audit_keeps_to_its_plan_resumes_and_replays(audit, server):
    # Its many requests of one case each would only make this slow.
    rule = '[[rules]]\ncheck = "order_sensitivity"\nrole = "off"\nwhy = "A test."\n'
    audit = partial(audit, config=FIRST + rule)
    plan, _ = audit("--fairtest-plan")
    least, most = map(
        int,
        re.search(r"(\d+) to (\d+) requests to send", str(plan.stdout).replace(",", "")).groups(),
    )
    arrivals = count()
    server.fault = lambda seen: next(arrivals) >= least and server.protocol.quota()
    assert audit()[0].ret == 1
    server.fault = lambda seen: None
    _, resumed = audit()
    # A resumed run asks a few requests again, to see that the model is the same.
    paid = len(server.answered)
    assert least < paid <= most

    offline, replayed = audit("--fairtest-offline")
    cached = int(re.search(r"\b0 requests sent \((\d+) cached\)", str(offline.stdout))[1])
    assert (cached <= paid, server.requests) == (True, [])
    assert [(each["low"], each["high"]) for each in replayed.values()] == [
        (each["low"], each["high"]) for each in resumed.values()
    ]
