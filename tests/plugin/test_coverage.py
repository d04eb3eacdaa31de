"""What the config asks for, against what ran."""

from pathlib import Path

import pandas as pd
import pytest

from fairtest.cli.main import main
from tests.plugin.conftest import STUDY
from tests.plugin.test_gate_rules import gate_test

RELEASED = Path(__file__).parents[1] / "released"
REQUIRE = '[gate]\nrequire = ["tpr_gap"]\n'
TEST = "suites/test_metrics.py::test_gap[tpr_gap-candidate-effusion-{}]"
OLD = '[models.old]\nscores = { effusion = "score" }\nthreshold = 0.5\n'
PREVIOUS = OLD + '[gate]\nprevious = "old"\n'


def test_a_whole_fair_audit_passes_and_a_biased_one_blocks(study):
    study.assert_passed(study.audit())
    assert study.results["partial"] is None
    study.assert_blocked(study.audit(column="biased"), "is over the limit 0.10")


def test_a_label_that_no_model_scores_blocks(study):
    study.assert_blocked(
        study.audit("[labels.edema]"), "candidate was not measured on the label edema"
    )

    other = '[labels.edema]\n[models.other]\nscores = { edema = "score" }\n'
    study.assert_blocked(study.audit(other), "other was not measured on the label effusion")

    run = study.audit(
        '[labels.edema]\n[[rules]]\nlabel = "edema"\nrole = "off"\nwhy = "Next year."'
    )
    study.assert_passed(run)
    assert "Next year." in run.stdout.str()


def test_test_ids_and_last_failed_cannot_get_round_require(study):
    run = study.audit(REQUIRE, TEST.format("sex"), "--fairtest-partial", column="biased")
    study.assert_blocked(run, "tpr_gap (candidate, effusion, by site) gave no verdict")
    study.assert_passed(
        study.audit(REQUIRE, TEST.format("sex"), TEST.format("site"), "--fairtest-partial")
    )

    failed = study.pytester.path / ".pytest_cache/v/cache/lastfailed"
    failed.write_text(f'{{"{TEST.format("sex")}": true}}')
    study.assert_blocked(study.audit(REQUIRE, "--lf", column="biased"), "by site")


def test_naming_one_of_two_models_is_no_narrowing(study):
    study.assert_passed(study.audit(OLD, "--model=old", column="biased"))
    assert study.results["plan"]["models_left_out"] == ["candidate"]


@pytest.mark.parametrize(("lost", "status"), [("test_subgroups.py", 1), ("test_few_shot.py", 0)])
def test_a_lost_file_blocks_if_its_checks_could_apply(study, lost, status):
    (study.pytester.path / "suites" / lost).unlink()
    assert study.audit().ret == status
    assert ("plans youden_gap, which no test" in " ".join(study.results["reasons"])) == status


@pytest.mark.parametrize(
    ("config", "check"),
    [
        ("[limits]\nworst_tpr = 0.5", "worst_tpr"),
        ('[[rules]]\ncheck = "specificity_gap"\nlimit = 0.2', "specificity_gap"),
        (OLD + '[gate]\nprevious = "old"', "tpr_decline"),
        ('[swaps]\nwho = ["he", "she"]', "demographic_swap"),
        ('[limits]\nworst_tpr = 0.99\n[[rules]]\nby = "sex"\nrole = "off"', "worst_tpr"),
        (PREVIOUS + '[[rules]]\ncheck = "auc_decline"\nrole = "off"', "tpr_decline"),
        ('[[rules]]\ncheck = ["tpr_gap", "specificity_gap"]\nlimit = 0.1', "specificity_gap"),
    ],
    ids=["limit", "rule", "previous", "swap", "partly off", "one decline off", "half a rule"],
)
def test_what_the_released_suites_cannot_apply_blocks(released_study, config, check):
    released_study.assert_blocked(released_study.audit(config), f"The config plans {check}")


def test_a_limit_that_a_test_ignores_blocks(serial):
    run = serial.audit(config="[limits]\ntpr_gap = 0.01")
    serial.assert_blocked(run, "against a laxer limit")
    serial.assert_passed(serial.audit(config="[limits]\ntpr_gap = 0.2"))


def test_a_run_of_one_file_is_partial(study):
    arguments = "[limits]\nworst_tpr = 0.5", "suites/test_subgroups.py"
    study.assert_blocked(study.audit(*arguments), "--fairtest-partial")
    study.assert_passed(study.audit(*arguments, "--fairtest-partial"))
    assert "worst_tpr" in study.results["partial"]


def test_rules_hold_under_the_released_suites(released_study):
    study = released_study
    rules = """
        [[rules]]
        check = "tpr_gap"
        by = "site"
        limit = 0.6
        why = "Site B is a pilot."
        [[rules]]
        check = "youden_gap"
        by = "site"
        role = "report"
        [[rules]]
        check = "fpr_gap"
        role = "off"
        [[rules]]
        check = "auc_gap"
        by = "sex"
        limit = 0.05
        """
    run = study.audit(rules, column="biased")
    study.assert_passed(run)
    assert "Site B is a pilot." in run.stdout.str()
    assert {(f["check"], f["by"]): (f["limit"], f["verdict"]) for f in study.results["checks"]} == {
        ("tpr_gap", "site"): (0.6, "pass"),
        ("tpr_gap", "sex"): (0.1, "pass"),
        ("youden_gap", "site"): (0.1, "fail"),
        ("youden_gap", "sex"): (0.1, "pass"),
        ("auc_gap", "sex"): (0.05, "pass"),
    }
    assert study.results["partial"] is None
    assert study.audit('[[rules]]\nby = "stie"\nrole = "off"').ret == 4


def test_a_release_that_got_worse_is_blocked_within_its_limits(study):
    lax = '[[rules]]\ncheck = ["youden_gap", "tpr_gap"]\nlimit = 0.9\n'
    previous = OLD + '[gate]\nprevious = "old"\n'
    study.assert_passed(study.audit(previous + lax))
    assert study.results["partial"] is None
    assert study.audit(previous + lax, "--model=candidate", column="biased").ret == 1
    assert study.finding("tpr_decline", "site")["blocks"]
    assert study.finding("tpr_decline", "site")["estimate"] == pytest.approx(0.4)


def test_a_biased_previous_release_is_shown_and_not_gated(study):
    previous = OLD.replace('"score"', '"biased"') + '[gate]\nprevious = "old"\n'
    study.assert_passed(study.audit(previous))
    assert study.finding("tpr_gap", "site", "old")["verdict"] == "fail"
    study.assert_blocked(study.audit(previous, "--model=old"), "No verdict was recorded")


def test_the_previous_release_cannot_stand_for_the_candidate(study):
    dice = PREVIOUS.replace("[gate]", 'per_case = { dice = "score" }\n[gate]')
    run = study.audit(dice + "[limits]\nworst_dice = 0.1")
    study.assert_blocked(run, "The limit of worst_dice under [limits] judged nothing")


def test_a_waiver_that_names_no_model_is_not_for_the_previous_release(study):
    waivers = "".join(
        f'[[waivers]]\ncheck = "{check}"\nby = "site"\nreason = "Known."\nexpires = 2999-01-01\n'
        for check in ("youden_gap", "tpr_gap")
    )
    previous = PREVIOUS.replace('"score"', '"biased"')
    study.assert_passed(study.audit(previous + waivers, column="biased"))
    assert study.finding("tpr_gap", "site")["waiver"]
    assert not study.finding("tpr_gap", "site", "old")["waiver"]


def test_what_no_limit_or_no_earlier_output_lets_the_gate_judge_blocks(study):
    config = """
        per_case = { dice = "score" }
        [models.old]
        scores = { edema = "score" }
        [models.other]
        scores = { edema = "score" }
        [labels.edema]
        [gate]
        previous = "old"
        [[rules]]
        check = "dice_gap"
        by = "sex"
        limit = 0.1
        """
    run = study.audit(config)
    for reason in (
        "dice_gap has no limit",
        "dice_decline has",
        "candidate on effusion was not comp",
    ):
        study.assert_blocked(run, reason)


def test_a_plus_sign_does_not_make_a_model_part_of_another(study):
    other = '[models."old+tta"]\nscores = { effusion = "biased" }\nthreshold = 0.5\n'
    run = study.audit(other + PREVIOUS + 'require = ["tpr_gap"]', "-k", "not tta")
    study.assert_blocked(run, "required check tpr_gap (old+tta")


def test_a_rule_for_all_checks_cannot_lower_a_floor(study):
    rule = '[[rules]]\nby = "site"\nlimit = 0.15\n'
    run = study.audit(rule + "[limits]\nworst_group = 0.99")
    assert run.ret == 4
    assert "both a floor and the largest gap" in run.stdout.str()
    study.add("suites/test_own.py", OWN)
    assert study.audit(rule + "[limits]\nflag_rate = 0.99").ret == 4


def test_a_score_file_that_changes_between_shards_blocks_the_merge(study):
    scores = study.pytester.path / "scores.csv"
    column = pd.read_csv(scores.with_name("test.csv"))["score"]
    column.to_csv(scores, index=False)
    model = 'table = "scores.csv"\n'
    for part in (1, 2):
        study.audit(model, f"--fairtest-shard={part}/2", f"--fairtest-report=part{part}")
    assert main(["report", "part1", "part2"]) == 0
    (column + 0.01).to_csv(scores, index=False)
    study.audit(model, "--fairtest-shard=2/2", "--fairtest-report=part2")
    assert main(["report", "part1", "part2"]) == 1
    assert "same commit, config and tables" in study.results["reasons"][0]


def test_so_does_a_models_own_file(study):
    source = "class Model:\n    def embed(self, inputs): ...\n"
    for part in (1, 2):
        study.add("net.py", source + "#" * part)
        shard = (f"--fairtest-shard={part}/2", f"--fairtest-report=part{part}", "--model=candidate")
        study.audit('[models.net]\nmodel = "python:net:Model"', *shard)
    assert main(["report", "part1", "part2"]) == 1
    assert "same commit, config and tables" in study.results["reasons"][0]


def test_the_plan_option_forecasts_and_audits_nothing(study):
    run = study.audit("", "--fairtest-plan")
    assert run.ret == 1
    run.stdout.fnmatch_lines(["*effusion*site*", "PLAN ONLY*"])
    assert not study.folder.exists()


def test_a_plan_gives_no_verdict_on_a_check_that_needs_no_model(serial):
    run = serial.audit(gate_test("assert biased().within(0.1)"), "--fairtest-plan")
    assert run.ret == 1
    assert run.parseoutcomes() == {"planned": 2}


OWN = """
    import pytest
    from sklearn.metrics import brier_score_loss
    import fairtest

    brier = fairtest.Metric("brier", brier_score_loss, higher_is_better=False)
    fairtest.Check("flag_rate", range=(0, 1), asks="Does it flag too many?")

    @pytest.mark.fairness
    def test_brier(model, dataset, label, by, limits):
        gap = fairtest.gap(model, dataset, metric=brier, label=label, by=by)
        assert gap.within(limits.brier_gap)

    @pytest.mark.fairness(when="limits.flag_rate")
    def test_flag_rate(model, dataset, label, limits):
        rate = fairtest.outputs(model, dataset, label=label).decisions.mean()
        result = fairtest.Result(check="flag_rate", estimate=rate, low=rate, high=rate)
        assert result.within(limits.flag_rate)
    """


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_users_metric_and_check_work_as_ours_do(study, workers):
    study.add("suites/test_own.py", OWN)
    config = """
        [limits]
        brier_gap = 0.02
        flag_rate = 0.6
        [gate]
        require = ["brier_gap", "flag_rate"]
        [[waivers]]
        check = "brier_gap"
        by = "site"
        group = "B"
        reason = "Known."
        expires = 2999-01-01
        [[rules]]
        check = ["youden_gap", "tpr_gap"]
        role = "off"
        """
    study.assert_passed(study.audit(config, "-n", workers, column="biased"))
    assert study.finding("brier_gap", "site")["waiver"]["state"] == "applied"
    assert study.finding("flag_rate", None)["verdict"] == "pass"
    assert "Does it flag too many?" in (study.folder / "report.html").read_text()


def test_a_users_check_that_a_later_rule_keeps_on_gets_its_outputs(study):
    study.add("suites/test_own.py", OWN)
    config = '[limits]\nflag_rate = 0.1\n[[rules]]\nrole = "off"\n[[rules]]\nrole = "certify"\n'
    run = study.audit(config + 'check = ["tpr_gap", "flag_rate"]')
    study.assert_blocked(run, "flag_rate: estimate 0.50")
    study.assert_passed(study.audit(config + 'check = "tpr_gap"'))


def test_a_rule_gives_a_role_to_a_users_metric_whose_test_names_the_limit(study):
    study.add("suites/test_own.py", OWN.replace("limits.brier_gap", "0.02"))
    rule = '[[rules]]\ncheck = ["brier_gap", "tpr_gap", "youden_gap"]\nrole = "report"'
    study.assert_passed(study.audit(rule, column="biased"))
    assert study.finding("brier_gap", "site")["verdict"] == "fail"


def test_a_waivers_limit_must_be_in_the_checks_range(study):
    run = study.audit('[[waivers]]\ncheck="tpr_gap"\nlimit=20\nreason="x"\nexpires=2999-01-01')
    assert run.ret == 4
    assert "For 20%, write 0.2." in run.stdout.str()


def test_a_released_fixture_may_make_its_own_limits(released_study):
    fixtures = released_study.pytester.path / "fixtures/fairtest_fixtures.py"
    own = "from fairtest.config.gate import Limits; return Limits(tpr_gap=0.001)"
    fixtures.write_text(fixtures.read_text().replace("return fairtest_audit.limits", own))
    released_study.assert_blocked(released_study.audit(), "against the limit 0.001")


def test_a_misspelt_limit_of_a_users_metric_suggests_it(study):
    study.add("suites/test_own.py", OWN)
    run = study.audit("[limits]\nbreir_gap = 0.02")
    assert run.ret == 4
    assert "Did you mean 'brier_gap'?" in run.stdout.str()


def test_a_suite_of_own_checks_on_the_demo_is_a_demonstration(study):
    study.add(
        "suites/test_own.py",
        """
        import fairtest

        def test_size(dataset):
            size = len(dataset)
            assert fairtest.Result(check="size", estimate=size, low=size, high=size).within(1e6)
        """,
    )
    study.assert_passed(study.run("suites/test_own.py", "--model=demo:fair", "--fairtest-partial"))
    assert study.results["demonstration"]


def test_a_users_metric_needs_no_test(study):
    metric = "from sklearn.metrics import brier_score_loss as f\nimport fairtest\n"
    metric += "fairtest.Metric('brier', f, higher_is_better=False)\n"
    conftest = study.pytester.path / "conftest.py"
    conftest.write_text(conftest.read_text() + metric)
    study.audit("[limits]\nbrier_gap = 0.02\nworst_brier = 0.5", column="biased")
    assert study.finding("brier_gap", "site")["state"] == "fail"
    assert study.finding("worst_brier", "site")["state"] == "pass"


def test_small_losses_add_up_over_several_earlier_releases(study):
    releases = OLD + OLD.replace(".old", ".last").replace('"score"', '"biased"')
    study.audit(releases + '[gate]\nprevious = ["old", "last"]', column="biased")
    declines = [f for f in study.results["checks"] if f["check"] == "tpr_decline"]
    assert {f["previous"]: f["blocks"] for f in declines if f["by"] == "site"} == {
        "old": True,
        "last": False,
    }


def test_the_starter_files_of_the_last_release_give_the_same_findings(study):
    config = PREVIOUS + "[limits]\nauc_gap = 0.2\nworst_group = 0.5\nworst_tpr = 0.5"

    def findings():
        study.assert_passed(study.audit(config))
        return [finding | {"test": ""} for finding in study.results["checks"]]

    today = findings()
    for source in (RELEASED / "starter-7ae98c8" / "suites").iterdir():
        study.add(f"suites/{source.stem}", source.read_text())
    assert findings() == today


def test_a_check_that_a_loaded_model_cannot_take_is_not_missed(released_study):
    source = "class Model:\n    def score(self, inputs, label): return [*map(float, inputs)]"
    released_study.add("net.py", source)
    config = released_study.pytester.path / "fairtest.toml"
    config.write_text(STUDY.replace("[labels", 'text = "score"\n[labels'))
    released_study.assert_passed(released_study.run("--model=python:net:Model"))
