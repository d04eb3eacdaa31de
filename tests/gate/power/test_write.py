"""`fairtest plan --write`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from benchmarks.plan_cohorts import rescored, settings, synthetic
from benchmarks.plan_pass_rates import Case, measure
from fairtest.cli.main import main
from fairtest.cli.planning import plan_for
from fairtest.config import Config
from fairtest.config.section import parse
from fairtest.gate.power.findings import forecast_of
from tests.gate.power.conftest import MODEL, STUDY, synthetic_table


def certified(planner):
    return {scope for scope, role in planner.roles().items() if role == "certify"}


def test_it_certifies_what_it_can_and_changes_nothing_else(planner):
    before = planner.set_up().config.read_bytes()
    assert planner.run() == 0
    assert "`fairtest plan --write` adds rules" in planner.output
    assert planner.config.read_bytes() == before

    assert planner.run("--write") == 0
    after, forecast = planner.config.read_bytes(), planner.forecast()
    assert after.startswith(before)
    assert all(rule["why"] and "limit" not in rule for rule in planner.rules)
    assert certified(planner) == {("tpr_gap", "common"), ("fpr_gap", "common"), ("fpr_gap", "rare")}
    assert forecast.chance() >= 0.8
    screened = [each.finding for each in forecast.outlooks if each.finding.role == "screen"]
    assert max(forecast.chance({each.scope: "certify"}) for each in screened) < 0.8

    assert planner.run("--write") == 0
    assert planner.output.endswith("Nothing was written: no role needs to change.\n")
    assert planner.config.read_bytes() == after


def test_it_says_when_the_data_has_outgrown_its_rules(planner):
    planner.set_up().run("--write")
    synthetic_table(6000).to_csv("test.csv", index=False)
    assert planner.run("--write") == 0
    assert "Rules leave 1 finding uncertified that this data could certify" in planner.output


def test_it_writes_nothing_if_nothing_can_be_certified(planner):
    before = planner.set_up("", synthetic_table(200)).config.read_bytes()
    assert planner.run("--write") == 1
    assert "can certify nothing" in planner.output
    assert planner.config.read_bytes() == before


def test_the_users_own_roles_and_limits_stand(planner):
    planner.set_up("""
        [[rules]]
        check = "youden_gap"
        label = "common"
        limit = 0.2
        [[rules]]
        check = "tpr_gap"
        label = "rare"
        role = "off"
    """)
    assert planner.run("--write") == 0
    roles = planner.roles()
    assert (roles["youden_gap", "common"], roles["tpr_gap", "rare"]) == ("certify", "off")
    assert roles["youden_gap", "rare"] == "screen"


def test_a_finding_that_the_user_insists_on_is_not_screened(planner):
    planner.set_up('[[rules]]\nlabel = "rare"\nrole = "certify"')
    assert planner.run("--write") == 1
    assert "The config's own rules hold 2 findings" in planner.output
    assert len(planner.rules) == 1


def test_the_worst_slice_is_screened_since_it_would_block_a_fair_model(planner):
    planner.set_up("[limits]\nworst_slice = 0.1", synthetic_table(60_000))
    assert planner.run() == 0
    assert "`fairtest plan --write` adds rules to certify 6 findings and screen 2" in planner.output
    assert planner.run("--write") == planner.run("--write") == 0
    (rule,) = planner.rules
    assert (rule["check"], rule["role"]) == ("worst_slice", "screen")


def test_what_cannot_be_measured_is_only_reported_and_says_why(planner):
    table = synthetic_table()
    table.loc[300:, "rare"] = 0
    assert planner.set_up("", table).run("--write") == 0
    (rule,) = (each for each in planner.rules if each["role"] == "report")
    assert (rule["label"], rule["check"]) == ("rare", ["youden_gap", "tpr_gap"])
    assert "too few positive patients: 6" in rule["why"]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_the_file_keeps_its_encoding_and_odd_names_stay_text(planner, encoding, ending):
    name = 'Röntgen "x"'
    config = STUDY.replace("labels.rare", f"labels.'{name}'") + "# no line break"
    planner.set_up("", synthetic_table().rename(columns={"rare": name}))
    planner.config.write_bytes(config.replace("\n", ending).encode(encoding))
    assert planner.run("--write") == 0
    assert planner.roles()["tpr_gap", name] == "screen"
    text = planner.config.read_bytes().decode(encoding)
    assert text.count(ending) == text.count("\n")


def test_rules_in_an_array_are_left_alone(planner):
    config = 'rules = [{ check = "fpr_gap", limit = 0.2 }]\n' + STUDY + MODEL
    assert planner.set_up(config=config).run("--write") == 4
    assert "[[rules]] table" in planner.output
    assert planner.config.read_text() == config


def test_a_fair_model_then_passes_as_often_as_was_forecast():
    found = measure(
        Case(
            "small",
            settings(["disease"], ["sex"]) | {"statistics": {"resamples": 200}},
            lambda rng: synthetic(rng, 2000, {"disease": 0.5}),
            plans=1,
            rescore=lambda rng, table: rescored(rng, table, ["disease"]),
            audits=40,
        )
    )
    assert found.unplanned < 0.7 < 0.8 <= found.passed
    assert found.forecast == pytest.approx(found.passed, abs=0.1)


def test_a_run_that_only_inconclusives_block_points_to_the_plan(released_project):
    synthetic_table().to_csv("test.csv", index=False)
    released_project.makefile(".toml", fairtest=STUDY + MODEL)
    blocked = released_project.runpytest_inprocess("suites")
    assert blocked.ret == 1
    blocked.stdout.fnmatch_lines(["GATE BLOCKED", "*Only inconclusives block: `fairtest plan`*"])
    assert main(["plan", "--write"]) == 0
    assert released_project.runpytest_inprocess("suites").ret == 0


def test_chexnet_goes_from_its_file_to_a_decision_in_three_commands(pytester, reference_data):
    table = reference_data / "nih-chest-xray" / "chexnet_predictions.csv"
    assert main(["init", str(table)]) == main(["plan", "--write"]) == 0
    assert pytester.runpytest_inprocess("suites").ret == 1
    results = json.loads((pytester.path / "fairtest-report" / "results.json").read_text())
    findings = {(each["check"], each["label"], each["by"]): each for each in results["checks"]}
    assert {scope: each["verdict"] for scope, each in findings.items() if each["blocks"]} == {
        ("youden_gap", "effusion", "view"): "fail",
        ("fpr_gap", "effusion", "view"): "fail",
        # A real gap of about 0.09, which a fair model would not have.
        ("fpr_gap", "effusion", "age"): "inconclusive",
    }
    assert findings["tpr_gap", "effusion", "view"]["role"] == "certify"
    rare = findings["tpr_gap", "pneumothorax", "sex"]
    assert rare["role"] == "screen"
    total = rare["advice"].partition(",000 patients in all")[0].split()[-1]
    assert 12 <= int(total) <= 22


def test_a_floors_chance_is_that_of_a_later_release_with_its_own_mean():
    rows, spread, room = 2000, 0.09, 0.008
    dice = np.random.default_rng(0).normal(0.5, spread, 2 * rows)
    table = pd.DataFrame({"patient_id": range(2 * rows), "sex": ["F", "M"] * rows, "dice": dice})
    model = {"candidate": {"per_case": {"dice": "dice"}}}
    limits = {"worst_dice": float(dice.mean() - room)}
    config = parse(Config, settings([], ["sex"], models=model, limits=limits), "the test")
    outlooks = forecast_of(config, plan_for(config, []), table=table).outlooks
    (floor,) = (each for each in outlooks if each.finding.scope.check == "worst_dice")
    # Each group strays alone. Its bound is 1.96 errors down, and 0.24 more for an unseen tail.
    expected = norm.cdf(room / (spread / rows**0.5) - 2.2) ** 2
    assert floor.chance == pytest.approx(expected, abs=0.03)
