"""`fairtest plan --write`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from benchmarks.plan import Case, pass_rates, rescored, settings, synthetic
from fairtest.cli.main import main
from fairtest.cli.planning import study_plan
from fairtest.config import make_config
from tests.gate.power.conftest import MODEL, STUDY, synthetic_table

OTHER = MODEL.replace("candidate", "other")


def bounds(planner):
    return {scope: planner.required(*scope).up_to for scope in planner.findings()}


def test_it_bounds_what_it_cannot_certify_and_changes_nothing_else(planner):
    before = planner.set_up().config.read_bytes()
    assert planner.run() == 0
    assert "`fairtest plan --write` writes rules" in planner.output
    assert planner.config.read_bytes() == before

    assert planner.run("--write") == 0
    after = planner.config.read_bytes()
    assert after.startswith(before)
    assert all(rule["role"] == "screen" and "limit" not in rule for rule in planner.rules)
    assert planner.required("fpr_gap", "common").role == "certify"
    # 48 positive patients a group: the mean upper end and one or two deviations.
    assert 0.25 < planner.required("tpr_gap", "rare").up_to < 0.40
    assert 0.80 <= planner.plan().now.power() < 0.87

    assert planner.run("--write") == 0
    assert "Nothing was written" in planner.output
    assert planner.config.read_bytes() == after


def test_a_rerun_tightens_its_own_rules_and_never_loosens_them(planner):
    planner.set_up().run("--write")
    first = bounds(planner)
    with planner.config.open("a") as file:
        file.write("\n# Our product.\n[product]\nname = 'x'\n")
    synthetic_table(9600).to_csv("test.csv", index=False)
    assert planner.run("--write") == 0
    second = bounds(planner)
    assert second["tpr_gap", "rare"] == pytest.approx(first["tpr_gap", "rare"] / 2, rel=0.2)
    assert planner.required("youden_gap", "common").role == "certify"
    assert len(planner.rules) == 2
    assert "# Our product.\n[product]" in planner.config.read_text()

    synthetic_table(2400).to_csv("test.csv", index=False)
    assert planner.run("--write") == 1
    assert "never loosens" in planner.output
    assert bounds(planner)["tpr_gap", "rare"] == second["tpr_gap", "rare"]


def test_a_bound_that_the_user_has_changed_is_the_users(planner):
    planner.set_up().run("--write")
    planned = planner.required("tpr_gap", "rare").up_to
    text = planner.config.read_text()
    planner.config.write_text(text.replace(f"up_to = {planned}", "up_to = 0.5"))
    assert planner.run("--write") == 0
    assert planner.required("tpr_gap", "rare").up_to == 0.5


def test_it_replaces_the_unbounded_rules_of_the_last_release(planner):
    planner.set_up("""
        [[rules]]
        label = "rare"
        role = "report"
        why = "This data cannot measure it. F has too few positive patients: 6, where 10 are."
    """)
    assert planner.run("--write") == 0
    assert {rule["role"] for rule in planner.rules} == {"screen"}
    assert planner.required("tpr_gap", "rare").up_to < 0.4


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
    assert planner.required("youden_gap", "common").role == "certify"
    assert planner.required("tpr_gap", "rare").role == "off"
    assert planner.required("youden_gap", "rare").role == "screen"


def test_a_finding_that_the_user_insists_on_is_not_screened(planner):
    planner.set_up('[[rules]]\nlabel = "rare"\nrole = "certify"')
    assert planner.run("--write") == 1
    assert "Your own rules ask for more" in planner.output
    assert planner.required("tpr_gap", "rare").role == "certify"


def test_its_rules_cover_only_the_models_that_it_planned(planner):
    planner.set_up(OTHER)
    assert planner.run("--write", "--model", "candidate") == 0
    assert planner.required("tpr_gap", "rare", "other").role == "certify"
    first = bounds(planner)
    assert planner.run("--write", "--model", "other") == 0
    assert planner.required("tpr_gap", "rare", "other").role == "screen"
    assert bounds(planner) == first


def test_a_rule_for_an_encoder_does_not_override_the_users_rule_for_its_head(planner):
    table = synthetic_table().assign(mode=np.random.default_rng(1).normal(size=2400))
    rule = '[[rules]]\nmodel = "candidate+linear"\ncheck = "tpr_gap"\nrole = "report"\n'
    planner.set_up('embeddings = ["mode"]\nheads = ["linear"]\n' + rule, table).run("--write")
    assert planner.required("tpr_gap", "rare").role == "screen"
    assert planner.required("tpr_gap", "rare", "candidate+linear").role == "report"
    own, head = (
        planner.required("youden_gap", "rare", m) for m in ("candidate", "candidate+linear")
    )
    assert head.up_to > own.up_to  # It is judged on 30% of the rows.


def test_a_group_too_small_to_bound_gets_no_claim_and_can_still_fail(pytester):
    table = synthetic_table(4000)
    table["rare"] = ((table.sex == "M") & (table.index < 800) | (table.index < 18)).astype(int)
    table["rare_score"] = table.common_score - 1.68 * table.common + 4 * table.rare
    table.to_csv("test.csv", index=False)
    assert main(["init", "test.csv"]) in (0, 4)
    pytester.makefile(".toml", fairtest=STUDY + MODEL + "[limits]\nworst_tpr = 0.6")
    assert main(["plan", "--write"]) == 0
    config = (pytester.path / "fairtest.toml").read_text()
    assert "up_to = 1" in config
    assert "up_to = 0.0\n" in config
    assert "no claim: F had under 10 positive patients" in config
    assert pytester.runpytest_inprocess("suites").ret == 0

    table.loc[(table.sex == "F") & (table.rare == 1), "rare_score"] = -9
    table.to_csv("test.csv", index=False)
    assert pytester.runpytest_inprocess("suites").ret == 1


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_the_file_keeps_its_encoding_and_odd_names_stay_text(planner, encoding, ending):
    name = 'Röntgen "x"'
    config = STUDY.replace("labels.rare", f"labels.'{name}'") + "# no line break"
    for rows in (2400, 4800):
        synthetic_table(rows).rename(columns={"rare": name}).to_csv("test.csv", index=False)
        if not planner.config.exists():
            planner.config.write_bytes(config.replace("\n", ending).encode(encoding))
        assert planner.run("--write") == 0
        assert "The rules in fairtest.toml now" in planner.output
    assert planner.required("tpr_gap", name).role == "screen"
    text = planner.config.read_bytes().decode(encoding)
    assert text.startswith(config.replace("\n", ending))
    assert text.count(ending) == text.count("\n")


def test_rules_in_an_array_are_left_alone(planner):
    config = 'rules = [{ check = "fpr_gap", limit = 0.2 }]\n' + STUDY + MODEL
    assert planner.set_up(config=config).run("--write") == 4
    assert "[[rules]] table" in planner.output
    assert planner.config.read_text() == config


def test_a_fair_model_then_passes_as_often_as_the_plan_said():
    found = pass_rates(
        Case(
            "small",
            settings(["disease"], ["sex"]),
            lambda rng: synthetic(rng, 1000, {"disease": 0.3}),
            plans=1,
            audits=60,
            rescore=lambda rng, table: rescored(rng, table, ["disease"]),
        )
    )
    assert found.passed >= 0.8
    assert found.promised == pytest.approx(found.passed, abs=0.1)


def test_chexnet_goes_from_its_file_to_a_decision_in_three_commands(pytester, reference_data):
    table = reference_data / "nih-chest-xray" / "chexnet_predictions.csv"
    assert main(["init", str(table)]) == main(["plan", "--write"]) == 0
    assert pytester.runpytest_inprocess("suites").ret == 1
    results = json.loads((pytester.path / "fairtest-report" / "results.json").read_text())
    findings = {(each["check"], each["label"], each["by"]): each for each in results["checks"]}
    assert findings["youden_gap", "effusion", "view"]["verdict"] == "fail"
    assert 0.2 < findings["tpr_gap", "pneumothorax", "sex"]["up_to"] < 0.3


def test_a_floors_chance_is_that_of_a_later_release_with_its_own_mean():
    rows, spread, room = 2000, 0.09, 0.008
    dice = np.random.default_rng(0).normal(0.5, spread, 2 * rows)
    table = pd.DataFrame({"patient_id": range(2 * rows), "sex": ["F", "M"] * rows, "dice": dice})
    model = {"candidate": {"per_case": {"dice": "dice"}}}
    limits = {"worst_dice": float(dice.mean() - room)}
    config = make_config(settings([], ["sex"], models=model, limits=limits))
    (floor,) = study_plan(config, table=table).now.findings
    # Each group strays alone. Its bound is 1.96 errors down, and 0.24 more for an unseen tail.
    expected = norm.cdf(room / (spread / rows**0.5) - 2.2) ** 2
    assert floor.chance_to_certify == pytest.approx(expected, abs=0.03)


def test_a_measure_with_no_end_to_its_range_gets_an_infinite_bound_for_no_claim(planner):
    table = synthetic_table(600).assign(age=50, sex=["X"] * 4 + ["F", "M"] * 298)
    table["age"] += table.index % 31
    table["estimated"] = table.age + table.common_score
    config = STUDY.partition("[labels")[0] + '[labels.age]\nkind = "number"\n'
    planner.set_up('[models.candidate]\nscores = "estimated"\n[limits]\nmae_gap = 1', table, config)
    assert planner.run("--write") == planner.run("--write") == 0
    assert "Nothing was written" in planner.output
    assert [rule["up_to"] for rule in planner.rules] == [np.inf]
