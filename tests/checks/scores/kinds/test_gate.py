"""From a config to the exit code, under today's starter files and the released ones."""

import pytest

from tests.checks.scores.kinds.samples import cases, missing_melanoma
from tests.plugin.conftest import Gate

START = '[statistics]\nresamples = 200\n[dataset]\ntable = "test.csv"\ngroups = ["group"]\n'
CLASSES = '[labels.lesion]\nkind = "classes"\n[models.new]\nscores = "called"\n'
NUMBER = '[labels.age]\nkind = "number"\n[models.new]\nscores = "estimated"\n'
PER_CASE = """\
[models.new.per_case]
dice = "Dice"
distance = { column = "hd", higher_is_better = false }
"""
SELECTION = '[models.new]\nscores = "score"\nthreshold = 0.5\n[limits]\nselection_rate_gap = 0.1\n'


def audit(project, config, table=None):
    (cases(2400) if table is None else table).to_csv(project.path / "test.csv", index=False)
    (project.path / "fairtest.toml").write_text(START + config)
    gate = Gate(project)
    return gate, gate.run("--tb=no")


def verdicts(gate):
    return {each["check"]: each["verdict"] for each in gate.results["checks"]}


def test_a_fair_classifier_passes_its_default_checks(project):
    gate, run = audit(project, CLASSES)
    gate.assert_passed(run)
    assert set(verdicts(gate)) == {"youden_gap", "tpr_gap", "fpr_gap", "balanced_accuracy_gap"}
    assert "Confusion table" in (gate.folder / "report.html").read_text()


def test_one_missed_class_blocks_and_is_named(project):
    gate, run = audit(project, CLASSES, missing_melanoma(cases(2400), 0.25))
    gate.assert_blocked(run, "class MEL")
    assert verdicts(gate)["tpr_gap"] == "fail"


def test_a_number_asks_for_a_limit(project):
    gate, run = audit(project, NUMBER)
    gate.assert_blocked(run, "mae_gap has no limit for age")


def test_a_number_gets_gaps_ceilings_and_declines(project):
    table = cases(2400).assign(old=lambda x: x.estimated)
    table["estimated"] += 3 * (table["group"] == "b")
    limits = "mae_gap = 3\nmean_error_gap = 2\nworst_mean_error = 2\nmean_error_decline = 2\n"
    previous = '[models.old]\nscores = "old"\n[gate]\nprevious = "old"\n'
    gate, run = audit(project, f"{NUMBER}{previous}[limits]\n{limits}", table)
    assert run.ret == 1
    assert {f["check"]: f["verdict"] for f in gate.results["checks"] if f["model"] == "new"} == {
        "mae_gap": "pass",
        "mean_error_gap": "fail",
        "worst_mean_error": "fail",
        "mean_error_decline": "fail",
    }
    assert "Distribution of errors" in (gate.folder / "report.html").read_text()


def test_a_per_case_value_without_a_limit_blocks_beside_one_that_passes(project):
    gate, run = audit(project, PER_CASE + "[limits]\ndice_gap = 0.02\n")
    gate.assert_blocked(run, "distance_gap has no limit")
    assert verdicts(gate) == {"dice_gap": "pass"}


def test_a_users_per_case_value_works_in_limits_rules_require_and_waivers(project):
    config = """\
[limits]
worst_dice = 0.85
distance_gap = 1
[gate]
require = ["distance_gap"]
[[rules]]
check = "worst_distance"
limit = 2
[[waivers]]
check = "worst_distance"
reason = "Thick slices."
expires = 2999-01-01
"""
    gate, run = audit(project, PER_CASE + config)
    gate.assert_passed(run)
    assert verdicts(gate) == {
        "worst_dice": "pass",
        "distance_gap": "pass",
        "worst_distance": "fail",
    }


@pytest.mark.parametrize(
    "config",
    [
        CLASSES,
        NUMBER + "[limits]\nmae_gap = 1\n",
        PER_CASE + "[limits]\ndice_gap = 0.02\ndistance_gap = 1\n",
    ],
    ids=["classes", "number", "per case"],
)
def test_the_released_suites_stop_where_they_lack_a_test(released_project, config):
    gate, run = audit(released_project, config)
    gate.assert_blocked(run, "which no test judged")


def test_the_released_suites_judge_a_selection_rate_with_no_label(released_project):
    gate, run = audit(released_project, SELECTION)
    gate.assert_passed(run)
    assert verdicts(gate) == {"selection_rate_gap": "pass"}


def test_a_previous_release_asks_for_a_limit_on_a_decline(project):
    previous = '[models.old]\nscores = "estimated"\n[gate]\nprevious = "old"\n'
    gate, run = audit(project, f"{NUMBER}{previous}[limits]\nmae_gap = 1\n")
    gate.assert_blocked(run, "mae_decline has no limit")
