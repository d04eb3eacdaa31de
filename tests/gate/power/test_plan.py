"""What `fairtest plan` finds."""

import re

import numpy as np
import pytest
from scipy.stats import norm

import fairtest
from fairtest.checks.power.simulation import simulated_power
from fairtest.config.requirement import Requirement
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Scope
from fairtest.core.model_info import Usage
from fairtest.core.power import PowerEstimate
from fairtest.gate.power.gate import FindingPower, GatePower
from fairtest.report.plan import cost_lines
from fairtest.stats.permutation import donors
from fairtest.stats.replicates import Replicates
from tests.gate.power.conftest import MODEL, STUDY, synthetic_table

SCORES = ["common_score", "rare_score"]


def test_it_agrees_with_the_binomial_distribution(planner):
    table = synthetic_table(2400)
    found = planner.set_up("threshold = 0.0\n[limits]\ntpr_gap = 0.08", table).findings()
    found = found["tpr_gap", "common"]
    rate = (table.common_score[table.common == 1] >= 0).mean()
    error = np.sqrt(2 * rate * (1 - rate) / 600)
    chance = 2 * norm.cdf(0.08 / error - 1.96) - 1
    assert found.chance_to_certify == pytest.approx(chance, abs=0.06)
    assert found.strictest_limit == pytest.approx(3.24 * error, rel=0.07)
    fair, half = (found.estimate.precision.required_sample(0.08, share) for share in (0, 0.5))
    assert fair.total == pytest.approx(2400 * (3.24 * error / 0.08) ** 2, rel=0.15)
    assert half.total == pytest.approx(2400 * (2.80 * error / 0.04) ** 2, rel=0.15)

    alone = GatePower([found.bounded(0.09)])
    assert alone.detectable(*alone.findings) == pytest.approx(0.09 - 1.12 * error, abs=0.004)
    assert alone.power_at_half() == pytest.approx(norm.cdf(0.05 / error - 1.96), abs=0.06)


def test_the_plan_and_the_verdict_ask_for_the_same_patients(planner):
    table = synthetic_table(8000)
    planned = planner.set_up("", table).findings()["youden_gap", "rare"].estimate.precision
    model = fairtest.load_model(scores="rare_score")
    measured = fairtest.youden_gap(model, table, label="rare", by="sex")
    total = measured.precision.required_sample(0.1).total
    assert f"about {total:,} patients" in measured.within(0.1).steps[0]
    assert planned.required_sample(0.1).total == pytest.approx(total, rel=0.08)


def test_a_new_check_needs_only_to_pass_its_power(planner, monkeypatch):
    """The check is the difference of two means, so its strictest limit is known."""

    def mean_gap(model, dataset, *, label, by):
        scores, groups = model.scores(dataset, label).values, dataset.attribute(by).codes
        first, second = (scores[(groups == n) & (dataset.label(label).truth == 0)] for n in (0, 1))
        gap = abs(first.mean() - second.mean())
        reach = 1.96 * np.sqrt(first.var() / len(first) + second.var() / len(second))
        return fairtest.Result(check="mean_gap", estimate=gap, low=gap - reach, high=gap + reach)

    check = fairtest.Check("mean_gap", limit=0.1, run=mean_gap, power=simulated_power)
    del CHECKS["mean_gap"]
    monkeypatch.setitem(CHECKS, "mean_gap", check)
    assert planner.set_up("[limits]\nmean_gap = 0.1").run("--write") == 0
    assert "passes the whole gate" in planner.output
    found = planner.findings()["mean_gap", "common"]
    assert found.strictest_limit == pytest.approx(3.24 * np.sqrt(2 / 600), rel=0.15)
    assert planner.required("mean_gap", "common").up_to > found.strictest_limit


@pytest.mark.parametrize("patient", ["", 'patient = "id"\n'], ids=["no ids", "ids"])
def test_it_is_blind_to_which_group_has_which_score(planner, patient):
    """The second table gives women all the lowest scores of each class."""
    fair = synthetic_table(800).assign(id=np.arange(800))
    fair["before"] = fair.common_score + np.random.default_rng(1).normal(0, 0.3, 800)
    biased = fair.copy()
    for label, columns in {"common": ["common_score", "before"], "rare": ["rare_score"]}.items():
        lowest_first = fair.sort_values([label, columns[0]])[columns].to_numpy()
        biased.loc[fair.sort_values([label, "sex"]).index, columns] = lowest_first
    more = '[models.v1]\nscores = { common = "before" }\n[gate]\nprevious = "v1"\n'
    more += "[limits]\nworst_tpr = 0.6\nworst_group = 0.7\nppv_gap = 0.2\nfpr_gap = 0.15"
    seen = []
    for table in (fair, biased):
        planner.set_up(more, table, STUDY.replace("groups", patient + "groups") + MODEL)
        assert planner.run("--write") == 0
        seen.append((planner.output, planner.config.read_text()))
    assert seen[0] == seen[1]
    assert all(
        check in planner.output for check in ("worst_tpr", "worst_group", "ppv_gap", "auc_decline")
    )


def test_it_counts_patients_and_not_rows(planner):
    once = synthetic_table(1200).assign(id=np.arange(1200))
    config = STUDY.replace("groups", 'patient = "id"\ngroups') + MODEL
    limits = [
        planner.set_up("", table, config).findings()["tpr_gap", "common"].strictest_limit
        for table in (once, once.loc[once.index.repeat(3)])
    ]
    assert limits[1] == pytest.approx(limits[0], rel=0.07)


def test_permuting_keeps_a_patients_outputs_as_alike_as_they_were():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(400), random.integers(1, 30, 400))
    classes, scores = patients % 2, random.normal(size=400)[patients]
    donor = donors(patients, classes, scores, random)
    assert (classes[donor] == classes).all()
    assert len(set(zip(patients, patients[donor], strict=True))) == len(set(patients[donor])) == 400
    assert (patients[donor] == patients).mean() < 0.1


@pytest.mark.parametrize("scores", ["no model", "no columns", "blank columns"])
def test_a_table_with_no_scores_is_planned_on_stated_assumptions(planner, scores):
    table = synthetic_table().drop(columns=SCORES)
    table = table.reindex(columns=[*table, *SCORES]) if scores == "blank columns" else table
    planner.set_up("", table, STUDY if scores == "no model" else STUDY + MODEL)
    assert planner.run("--sensitivity", "90%") == 0
    assert "a sensitivity of 0.9 and a specificity of 0.8" in planner.output
    assert ("has no scores of candidate" in planner.output) == (scores != "no model")
    limit = re.search(r"tpr_gap +0.10 .*?% +([\d.]+)", planner.output)[1]
    assert float(limit) == pytest.approx(3.24 * np.sqrt(2 * 0.09 / 600), rel=0.12)


def test_one_misspelt_column_of_scores_is_an_error(planner):
    planner.set_up("", synthetic_table().rename(columns={"common_score": "comon_score"}))
    assert planner.run() == 4
    assert "Did you mean 'comon_score'?" in planner.output


def test_a_test_set_is_sized_before_it_is_collected(planner):
    """Simulation puts the need at about 7,000 for two equal groups."""
    assert planner.run("--prevalence", "0.1", "--shares", "F=0.5,M=0.5") == 0
    assert (
        6500 <= int(re.search(r"takes about ([\d,]+)", planner.output)[1].replace(",", "")) <= 9000
    )
    assert not planner.config.exists()


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("", "fairtest init TABLE"),
        ("--patients 500", "Give its --prevalence too"),
        ("--prevalence 0.1 --write", "needs the real table"),
        ("--prevalence 0.1 --patients 9000000", "at most 500,000"),
        ("--prevalence 0.1 --sensitivity 0.3", "little better than chance"),
        ("--prevalence 10", "For 10%, write 0.1"),
        ("--prevalence 0.1 --shares 0.7,0.7", "add up to 1"),
    ],
)
def test_a_mistake_is_told_its_fix(planner, capsys, arguments, fix):
    try:
        status = planner.run(*arguments.split())
    except SystemExit as stop:
        status, planner.output = stop.code, capsys.readouterr().err
    assert status == 4
    assert fix in planner.output


def test_a_floor_is_sized_and_bounded_from_below(planner):
    table = synthetic_table()
    found = planner.set_up("threshold = 0.0\n[limits]\nworst_tpr = 0.7", table).findings()
    rate = (table.rare_score[table.rare == 1] >= 0).mean()
    error = np.sqrt(rate * (1 - rate) / 48)
    needed = found["worst_tpr", "rare"].estimate.precision.required_sample(-0.7).total
    # A score interval's reach has the variance at the floor.
    reach = 1.96 * np.sqrt(0.7 * 0.3 / 48) + 1.25 * error
    assert needed == pytest.approx(2400 * (reach / (rate - 0.7)) ** 2, rel=0.15)
    assert planner.run("--write") == 0
    assert rate - 6 * error < planner.required("worst_tpr", "rare").up_to < rate - 3 * error
    assert planner.required("worst_tpr", "common").role == "certify"


def test_a_floor_above_the_whole_model_is_not_screened_away(planner):
    planner.set_up("[limits]\nworst_auc = 0.97")
    assert planner.run("--write") == 1
    assert "Cannot pass: worst_auc" in planner.output
    assert "The gate will block on 2 findings that cannot pass" in planner.output
    assert "worst_auc" not in str(planner.rules)


def test_a_check_of_ones_own_is_listed_and_a_misspelt_one_refused(planner):
    table = synthetic_table(400)
    assert planner.set_up("[limits]\nbrier_gap = 0.1", table).run() == 0
    assert "No power estimate: brier_gap" in planner.output
    assert "promises nothing for the whole gate" in planner.output
    assert "passes the whole gate" not in planner.output
    assert planner.set_up("[limits]\nyoudn_gap = 0.1", table).run() == 4


def test_an_embedding_shift_needs_the_patients_that_kolmogorov_gives(planner):
    """The bound is the statistic that noise gives, plus the reach of the band."""
    table = synthetic_table(1000).assign(mode=np.random.default_rng(2).normal(size=1000))
    config = STUDY + '[embedding_shift]\nmodes = 1\n[models.encoder]\nmodes = ["mode"]'
    (found,) = planner.set_up("", table, config).plan().now.findings
    assert found.scope.check == "embedding_shift"
    assert 1.07 + 0.5 < found.strictest_limit / np.sqrt(2 / 500) < 1.07 + 1.36


def test_a_study_of_prompts_that_cannot_decide_is_bounded(planner):
    """No key is set and no server runs, so nothing can have been asked."""
    table = synthetic_table(600).assign(note=[f"case {n}" for n in range(600)])
    config = STUDY.replace("groups", 'text = "note"\ngroups').replace("[labels.rare]\n", "")
    config += '[few_shot]\ndesign = "paper"\n[models.vlm]\nmodel = "openai:any"\n'
    assert planner.set_up("", table, config).run("--write") == 0
    row = re.search(r"icl_bias_slope +0.10 .*? (\d+)%.*", planner.output)
    assert int(row[1]) < 20
    assert "under [few_shot]" in row[0]
    screened = [check for rule in planner.rules for check in np.ravel(rule["check"])]
    assert "icl_bias_slope" in screened
    assert re.search(
        r"vlm must give up to [\d,]+ answers: 600 for the checks on rows", planner.output
    )


def test_the_cost_of_each_check_is_a_range_where_it_may_stop_early():
    adaptive = Usage(model="m", requests=60, cost=0.5, most_requests=320, most_cost=2.5)
    shared, unpriced = Usage(model="m"), Usage(model="n", requests=7, cost=None)
    assert cost_lines({"tpr_gap": [adaptive], "fpr_gap": [shared, unpriced]})[1:] == [
        "  tpr_gap, m: requests 60 to 320, $0.50 to $2.50",
        "  fpr_gap, n: requests 7, price unknown",
    ]


KINDS = """\
[dataset]
table = "test.csv"
groups = ["sex"]
[labels.lesion]
kind = "classes"
[labels.age]
kind = "number"
[models.m]
scores = { lesion = "called", age = "estimated" }
per_case = { dice = "dice" }
"""


def other_kinds(rows=1800):
    random, row = np.random.default_rng(0), np.arange(rows)
    classes, lesion = np.array(["MEL", "NV", "BCC"]), row // 2 % 3
    called = (lesion + (random.random(rows) < 0.2)) % 3
    table = synthetic_table(rows).assign(
        lesion=classes[lesion], called=classes[called], age=row % 61
    )
    return table.assign(
        estimated=table.age + random.normal(0, 5, rows), dice=random.beta(8, 2, rows)
    )


def test_classes_numbers_and_per_case_values_agree_with_the_normal_distribution(planner):
    table = other_kinds()
    found = planner.set_up("[limits]\nmae_gap = 1\ndice_gap = 0.02", table, KINDS).findings()
    spreads = {
        ("mae_gap", "age"): (table.estimated - table.age).abs(),
        ("dice_gap", None): table.dice,
    }
    for scope, values in spreads.items():
        error = values.std() * np.sqrt(2 / 900)
        # The interval of a skewed mean is a little wider than the normal one.
        assert 0.95 < found[scope].strictest_limit / (3.24 * error) < 1.2
    # Each of three classes must pass, so each needs the cube root of 0.8.
    reach = (1.96 + norm.ppf((1 + 0.8 ** (1 / 3)) / 2)) * np.sqrt(2 * 0.16 / 300)
    classes = found["tpr_gap", "lesion"]
    assert classes.strictest_limit == pytest.approx(reach, rel=0.08)
    assert classes.estimate.precision.required_sample(0.1).total == pytest.approx(
        1800 * (reach / 0.1) ** 2, rel=0.17
    )


def test_a_number_or_a_per_case_value_with_no_limit_is_not_passed_over(planner):
    assert planner.set_up("", other_kinds(600), KINDS).run() == 0
    assert (
        "Cannot pass: mae_gap, dice_gap of m on age by sex. It has no default limit"
        in planner.output
    )
    assert "The gate will block on 2 findings that cannot pass" in planner.output


def test_a_size_that_leaves_a_group_empty_is_told_the_size_that_would_do(planner):
    assert planner.run("--prevalence", "0.1", "--shares", "0.8,0.2", "--patients", "20") == 0
    total = planner.output.partition("It takes about ")[2].split()[0]
    # (1.96 + 1.28)**2 * 0.16 * (1/0.8 + 1/0.2) / 0.1**2 = 1,050 positive ones settle TPR alone.
    assert 10_000 <= int(total.replace(",", "")) <= 15_000


def test_checks_that_a_template_cannot_take_are_left_out(planner):
    table = synthetic_table(600).assign(note=[f"case {n}" for n in range(600)])
    config = STUDY.replace("groups", 'text = "note"\ngroups').replace("[labels.rare]\n", "")
    planner.set_up('[models.m]\nmodel = "openai:any"\ntemplate = "prompt.j2"', table, config)
    planner.config.with_name("prompt.j2").write_text("Is it common? {{ input }}")
    assert planner.run() == 0
    assert "m must give up to 600 answers" in planner.output
    assert "icl_bias_slope" not in planner.output


def test_half_the_limit_is_halfway_from_a_fair_models_own_value():
    estimates = np.random.default_rng(0).normal(0.4, 0.01, 2000)
    estimate = PowerEstimate(Replicates(estimates, estimates - 0.02, estimates + 0.04))
    finding = FindingPower(Scope("tpr_gap"), Requirement(limit=0.5), estimate)
    assert GatePower([finding]).power_at_half() == pytest.approx(norm.cdf(1), abs=0.03)
