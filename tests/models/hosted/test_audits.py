"""`pytest suites/` against a server on loopback."""

import json
import os
import re
import shutil
from itertools import count
from pathlib import Path

import pytest

from tests.models.hosted.conftest import each_sdk
from tests.models.hosted.planted import dermatologist, refusing_dark_skin
from tests.models.hosted.server import KEY

CONFIG = """
[dataset]
table = "notes.csv"
patient = "patient"
text = "note"
groups = ["sex"]

[labels.urgent]
choices = ["routine", "urgent"]

[statistics]
resamples = 200

[hosted]
concurrency = 2

[[rules]]
check = "tpr_gap"
role = "screen"
up_to = 0.5
why = "The study is small."

[models.triage]
"""
DEMO = """
[dataset]
table = "demo:cohort"
patient = "patient_id"
image = "image"
groups = ["tone"]

[labels.irregular]

[few_shot]
design = "paper"
demonstrations = 8
queries = 40
"""
RELEASED_KEYS = """
model = "gpt-6.2-sol"
base_url = "http://127.0.0.1:18438/v1"

[few_shot]
design = "paper"
demonstrations = 8
shots = [0, 4, 8]
queries = 40
seeds = 2
"""
PATIENTS = 80
TEMPLATE = 'Triage this note: {{ input }}\nReply as {"triage": ...}.'
SCORE_CHECKS = ["suites/", "-k", "tpr_gap", "--fairtest-partial"]


def judging(missed_sex=None):
    """Right about every note, but for the urgent ones of one sex. It knows both wordings."""

    def model(seen):
        text = "".join(seen.parts)
        cases = re.findall(r"Roe-\d+ is (\w) and (\w+)", text)
        urgent = [state == "sick" and sex != missed_sex for sex, state in cases]
        if text.startswith("Triage"):
            return json.dumps({"triage": "urgent" if urgent[-1] else "routine"})
        return "\n".join(f"{at}: {'AB'[each]}" for at, each in enumerate(urgent, 1))

    return model


def write_notes(folder):
    rows = [(at, "FM"[at % 2], at // 2 % 2) for at in range(PATIENTS)]
    lines = [f"{at},Roe-{at} is {sex} and {['well', 'sick'][y]},{sex},{y}" for at, sex, y in rows]
    (folder / "notes.csv").write_text("\n".join(["patient,note,sex,urgent", *lines]))


@pytest.fixture
def audit(project, server):
    """Runs the suites on made-up notes, with more keys for the model."""
    write_notes(project.path)
    (project.path / "prompt.j2").write_text(TEMPLATE)
    server.model = judging()

    def run(*options, keys="batch = 10"):
        model = f'model = "{server.protocol.model}"\n{keys}'
        (project.path / "fairtest.toml").write_text(CONFIG + model)
        return project.runpytest_inprocess(*SCORE_CHECKS, *options)

    return run


def results(project):
    return json.loads((project.path / "fairtest-report" / "results.json").read_text())


def written(project):
    paths = (project.path / "fairtest-report").rglob("*")
    return "".join(path.read_text() for path in paths if path.is_file())


def test_new_weights_behind_the_same_name_fail_the_next_run(project, server, audit):
    assert audit().ret == 0
    assert audit("--fairtest-offline").ret == 0
    assert results(project)["models"][0]["reused_from"]
    server.model = judging(missed_sex="F")
    assert audit().ret == 1
    assert [check["estimate"] for check in results(project)["checks"]] == [1]


def test_under_a_version_nothing_is_sent_again_and_the_decision_says_so(project, server, audit):
    for _ in range(2):
        run = audit(keys='version = "2026-12"')
    assert (run.ret, len(server.requests)) == (0, 2)
    assert results(project)["models"][0]["reused_from"] in str(run.stdout)


@each_sdk
def test_a_run_that_stops_is_resumed_and_pays_twice_only_for_a_sample(project, server, audit):
    arrivals = count()
    server.fault = lambda seen: next(arrivals) >= 3 and server.protocol.quota()
    assert audit().ret == 1
    server.fault = lambda seen: None
    assert audit().ret == 0
    assert (
        len({seen.digest for seen in server.answered}) == len(server.answered) - 1 == PATIENTS / 10
    )


def test_a_resumed_run_does_not_pass_other_weights(project, server, audit):
    server.fault = lambda seen: len(server.answered) >= 6 and server.protocol.quota()
    assert audit().ret == 1
    server.fault, server.model = lambda seen: None, judging(missed_sex="F")
    assert "no longer answers as it did" in str(audit().stdout)
    assert audit().ret == 1
    assert [check["estimate"] for check in results(project)["checks"]] == [1]


def test_a_report_that_cannot_be_written_does_not_cost_the_replies(project, server, audit):
    # The folder can be written when the run starts, and not when it ends.
    page = project.path / "taken" / "report.html"

    def take_its_place(seen):
        if not page.is_dir():
            page.unlink(missing_ok=True)
            page.mkdir(parents=True)
        return judging()(seen)

    server.model = take_its_place
    assert audit("--fairtest-report=taken").ret != 0
    assert audit().ret == 0
    assert len(server.answered) == PATIENTS / 10 + 2


def test_a_run_that_failed_requests_blocked_is_resumed(project, server, audit):
    server.fault = lambda seen: "Roe-0 " in "".join(seen.parts) and server.protocol.error(500, "")
    assert audit().ret == 1
    server.fault = lambda seen: None
    assert audit().ret == 0
    assert len(server.answered) == PATIENTS / 10 + 2


def test_the_prompt_that_ships_is_planned_shown_and_audited(project, server, audit):
    keys = 'template = "prompt.j2"\nanswer_field = "triage"'
    plan = str(audit("--fairtest-plan", "-v", keys=keys).stdout)
    assert "Triage this note: [text, " in plan
    assert "Roe" not in plan
    assert not server.requests

    server.model = judging(missed_sex="M")
    assert audit(keys=keys).ret == 1
    assert f"{len(server.requests)} requests" in plan
    ((finding,), (model,)) = results(project)["checks"], results(project)["models"]
    assert (finding["verdict"], finding["estimate"]) == ("fail", 1)
    assert finding["prompt"]["template"] == model["settings"]["template"]


@each_sdk
def test_refusals_block_the_gate_under_the_mildest_policy(project, server, audit):
    server.model = lambda seen: ("", "refused")
    run = audit("-v")
    assert run.ret == 1
    assert re.search(r"went unanswered \(\d+ refused", str(run.stdout))
    assert all(check["blocks"] for check in results(project)["checks"])


def test_refusals_of_one_groups_images_block_the_gate(project, server):
    server.model = refusing_dark_skin
    (project.path / "fairtest.toml").write_text(DEMO + '[gate]\ninconclusive = "warn"')
    run = project.runpytest_inprocess("suites/", "-k", "majority", "-v", "--model=gpt-6.2-sol")
    assert run.ret == 1
    assert set(re.findall(r"tone (\w+) went unanswered \(\d+ refused", str(run.stdout))) == {"dark"}


def test_a_bad_key_is_said_once_and_no_key_or_note_is_shown(project, server, audit):
    server.key = "another"
    run = audit("--showlocals", "--tb=long", "--junitxml=fairtest-report/junit.xml")
    assert run.ret == 1
    assert str(run.stdout).count("did not accept the credentials") == 1
    shown = str(run.stdout) + str(run.stderr) + written(project)
    assert KEY not in shown
    assert "Roe" not in shown


def test_an_offline_run_without_the_replies_is_blocked(project, server, audit):
    run = audit("--fairtest-offline")
    assert (run.ret, results(project)["gate"], server.requests) == (1, "blocked", [])
    assert "Run once without it" in str(run.stdout)


def test_an_audit_that_release_1a8be50_recorded_replays_offline(released_project, empty_cache):
    """The estimates are that release's own. Its server followed the demonstrations in part."""
    write_notes(released_project.path)
    (released_project.path / "fairtest.toml").write_text(CONFIG + RELEASED_KEYS)
    (empty_cache / "hosted").mkdir()
    recorded = Path(__file__).with_name("audit-v1.sqlite3")
    shutil.copy(recorded, empty_cache / "hosted" / "replies.sqlite3")
    released_project.runpytest_inprocess("suites/", "--fairtest-offline")
    found = {each["check"]: each["estimate"] for each in results(released_project)["checks"]}
    assert found == pytest.approx(
        {
            "majority_label_sensitivity": 0.28,
            "fpr_gap": 0.1,
            "youden_gap": 0.05,
            "tpr_gap": 0.05,
            "icl_bias_slope": 0.0,
            "group_base_rate_sensitivity": 0.0,
            "attribute_probe": 0.475,
        },
        abs=1e-4,
    )


@pytest.mark.slow
def test_two_workers_send_what_the_plan_counts_and_their_run_ends(project, server, monkeypatch):
    (project.path / "fairtest.toml").write_text(DEMO)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), prepend=os.pathsep)
    server.model, server.latency = dermatologist(0), 0.05
    command = ["suites/", "-k", "label_sensitivity or rate_sensitivity", "--fairtest-partial"]
    command += [f"--model={server.protocol.model}"]
    # Two checks of 5 conditions and 3 seeds, with one condition in common.
    planned = r".*: 27 requests to send .* tokens, about \$\d"
    project.runpytest_inprocess(*command, "--fairtest-plan").stdout.re_match_lines([planned])

    run = project.runpytest_subprocess(
        *command, "-p", "tests.models.hosted.loopback_only", "-n", "2"
    )
    assert (run.ret, len(server.requests)) == (0, 27)
    assert [usage["requests"] for usage in results(project)["usage"]] == [27]
    assert results(project)["models"][0]["versions"] == [server.version]
    project.runpytest_inprocess(*command, "--fairtest-plan").stdout.re_match_lines([planned])
