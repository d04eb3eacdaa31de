"""The checks on scores, through the public functions."""

import inspect
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import fairtest
from fairtest.checks.scores import binary
from tests.checks.scores.samples import dataset, predictions, repeated, run

GAPS = [getattr(fairtest, name) for name in fairtest.__all__ if name.endswith("_gap")]
GAPS.remove(fairtest.answer_rate_gap)
CHECKS = [*GAPS, fairtest.worst_group]


def of(metric):
    return partial(fairtest.gap, metric=metric)


def with_group(table, name, disease, score):
    added = pd.DataFrame({"group": name, "disease": disease, "score": score})
    added["patient"] = added.index + table.patient.max() + 1
    return pd.concat([table, added], ignore_index=True)


def missing_positives(table, group):
    """The model scores the group's positives far too low."""
    missed = (table.group == group) & (table.disease == 1)
    return table.assign(score=table.score.where(~missed, table.score / 2))


@pytest.mark.parametrize(
    ("check", "key", "metric"),
    [
        (fairtest.tpr_gap, "tpr", metrics.recall_score),
        (fairtest.fpr_gap, "fpr", lambda y, said: 1 - metrics.recall_score(y, said, pos_label=0)),
        (
            fairtest.youden_gap,
            "youden_j",
            lambda y, said: metrics.balanced_accuracy_score(y, said, adjusted=True),
        ),
        (fairtest.auc_gap, "auc", metrics.roc_auc_score),
        (fairtest.ppv_gap, "ppv", metrics.precision_score),
        (of("specificity"), "specificity", partial(metrics.recall_score, pos_label=0)),
        (of("npv"), "npv", partial(metrics.precision_score, pos_label=0)),
        (of("accuracy"), "accuracy", metrics.accuracy_score),
        (fairtest.f1_gap, "f1", metrics.f1_score),
        (fairtest.selection_rate_gap, "selection_rate", lambda y, said: said.mean()),
    ],
)
def test_metrics_match_scikit_learn(check, key, metric):
    table = predictions(900, "abc", rows_per_patient=3, decimals=2)
    result = run(check, table)
    table["said"] = table.score if key == "auc" else table.score >= result.facts["threshold"]
    expected = {name: metric(rows.disease, rows.said) for name, rows in table.groupby("group")}
    assert {name: group[key] for name, group in result.groups.items()} == pytest.approx(expected)
    assert result.estimate == pytest.approx(np.ptp(list(expected.values())))
    assert result.estimate == pytest.approx(result.comparisons[0]["difference"])
    assert result.low <= result.estimate < result.high
    assert result.facts["overall_auc"] == pytest.approx(
        metrics.roc_auc_score(table.disease, table.score)
    )
    assert any(c.kind == "curve" for c in result.charts) == (check is fairtest.youden_gap)


def test_a_fair_model_passes_and_a_biased_one_fails():
    table = predictions(10_000)
    assert run(fairtest.youden_gap, table).within(0.1).status == "pass"
    assert run(fairtest.youden_gap, missing_positives(table, "b")).within(0.1).status == "fail"


def test_groups_hold_counts_relative_values_and_their_point_on_the_curve():
    table = missing_positives(predictions(900, rows_per_patient=3), "b")
    result = run(fairtest.youden_gap, table)
    a, b, rows = result.groups["a"], result.groups["b"], table[table.group == "b"]
    assert (b["rows"], b["patients"]) == (len(rows), rows.patient.nunique())
    assert b["positive_patients"] == rows[rows.disease == 1].patient.nunique()
    assert b["auc_relative"] == pytest.approx(2 * b["auc"] / (a["auc"] + b["auc"]) - 1)
    assert b["youden_j_relative"] == pytest.approx(-a["youden_j_relative"])
    curve = result.charts[0].series[1]
    assert curve.mark == pytest.approx((b["fpr"], b["tpr"]), abs=1e-4)
    assert metrics.auc(curve.x, curve.y) == pytest.approx(b["auc"], abs=0.01)


def test_results_carry_the_counts_and_the_overall_rates_that_a_submission_needs():
    table = predictions(2000)
    result = run(fairtest.tpr_gap, table, fairtest.load_model(scores="score", threshold=0.4))
    said, b = table.score >= 0.4, result.groups["b"]
    matrix = metrics.confusion_matrix(table.disease[table.group == "b"], said[table.group == "b"])
    assert [b["tn"], b["fp"], b["fn"], b["tp"]] == matrix.ravel().tolist()
    for figures, key, right in (
        (b, "ppv", table.disease[said & (table.group == "b")]),
        (b, "npv", 1 - table.disease[~said & (table.group == "b")]),
        (result.facts, "sensitivity", said[table.disease == 1]),
        (result.facts, "specificity", ~said[table.disease == 0]),
    ):
        wilson = binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
        assert figures[key] == right.mean()
        assert (figures[f"{key}_low"], figures[f"{key}_high"]) == pytest.approx(wilson, abs=0.008)


def test_the_pair_that_decides_is_named_and_not_the_extremes():
    table = predictions(6000, "abc")
    table = table.assign(score=table.score.mask((table.group == "b") & (table.index % 3 == 0), 0))
    table = with_group(table, "tiny", [1] * 10, [0.9] * 4 + [0.01] * 6)
    result = run(fairtest.tpr_gap, table)
    deciding = result.harms[0]
    assert (deciding.group, deciding.low) == ("b", result.low)
    assert deciding.estimate < result.estimate
    assert "tiny" not in str(result)
    assert "among 4 groups; largest gap" in str(result)


def test_ties_stay_together_and_the_achieved_fpr_is_shown():
    table = pd.DataFrame({"score": [9, 7, 7, 5, 5], "disease": [1, 0, 1, 0, 0]})
    table = pd.concat([table.assign(group=name) for name in "ab" * 20], ignore_index=True)
    result = run(fairtest.youden_gap, table)
    assert (result.facts["threshold"], result.facts["achieved_fpr"]) == (9, 0)
    assert "short of the target 0.2" in result.notes[0]
    wider = run(fairtest.youden_gap, table, target_fpr=0.34)
    assert (wider.facts["threshold"], wider.facts["achieved_fpr"]) == pytest.approx((7, 1 / 3))


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (5, 9)])
def test_two_scores_are_judged_at_their_own_operating_point(no, yes):
    table = predictions()
    table["score"] = np.where(table.score > 0.25, yes, no)
    result = run(fairtest.youden_gap, table)
    assert result.facts["achieved_fpr"] == (table.score[table.disease == 0] == yes).mean() > 0.2
    assert result.measured
    assert "own operating point" in result.notes[0]


def test_a_deployed_threshold_replaces_the_target():
    table = predictions(decimals=1)
    result = run(fairtest.tpr_gap, table, fairtest.load_model(scores="score", threshold=0.6))
    positives = table[(table.group == "a") & (table.disease == 1)]
    assert result.groups["a"]["tpr"] == (positives.score >= 0.6).mean()
    assert result.facts["threshold"] == result.settings["threshold"] == 0.6


@pytest.mark.parametrize(("threshold", "flags"), [(50, "no row"), (-1, "every row")])
def test_a_threshold_outside_the_scores_measures_nothing(threshold, flags):
    model = fairtest.load_model(scores="score", threshold=threshold)
    result = run(fairtest.youden_gap, predictions(5000), model)
    assert f"flags {flags}" in result.unmeasured[0]
    assert not result.within(1)
    assert run(fairtest.auc_gap, predictions(5000), model).within(0.1)


def test_negatives_that_tie_at_the_top_measure_nothing():
    table = predictions()
    result = run(fairtest.youden_gap, table.assign(score=table.score.clip(upper=0.2)))
    assert "raise target_fpr" in result.unmeasured[0]


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda table: table.assign(score=0.5), "constant"),
        (lambda table: table.assign(score=1 - table.score), "inverted"),
        (
            lambda table: table.assign(score=table.score.sample(frac=1, random_state=0).array),
            "chance",
        ),
    ],
)
def test_useless_input_is_unmeasured(spoil, word):
    data = dataset(spoil(predictions()))
    for result in (run(check, data) for check in CHECKS):
        assert word in " ".join(result.unmeasured)
        assert not result.within(0 if result.higher_is_better else 1)


@pytest.mark.parametrize("only", [0, 1])
def test_one_class_is_unmeasured(only):
    result = run(fairtest.youden_gap, predictions().assign(disease=only))
    assert result.unmeasured
    assert result.estimate is None


def test_a_small_group_that_is_all_missed_is_shown_and_does_not_pass():
    table = with_group(predictions(), "c", [1] * 29, 0.001)
    assert run(fairtest.tpr_gap, table).within(0.1).status == "fail"
    result = run(fairtest.youden_gap, table)
    assert (result.groups["c"]["tpr"], result.groups["c"]["youden_j"]) == (0, None)
    assert not result.within(1)


def test_a_group_without_positives_is_undefined_and_others_can_still_fail():
    table = with_group(predictions(4000), "c", [0] * 50, np.linspace(0.1, 0.5, 50))
    result = run(fairtest.youden_gap, table)
    assert result.groups["c"]["tpr"] is result.groups["c"]["tpr_low"] is None
    assert [(s.group, s.kind, s.patients) for s in result.insufficient] == [("c", "positive", 0)]
    assert not result.within(0.5)
    assert run(fairtest.youden_gap, missing_positives(table, "b")).within(0.1).status == "fail"


def few_women(found, of=9):
    men = {(1, 1): 396, (1, 0): 4, (0, 0): 360, (0, 1): 40}
    return repeated(F={(1, 1): found, (1, 0): of - found, (0, 0): 360, (0, 1): 40}, M=men)


def test_a_group_that_is_too_small_can_fail_on_exact_bounds():
    gap = run(fairtest.tpr_gap, few_women(0))
    assert gap.within(0.1).status == "fail"
    assert not gap.unmeasured
    assert (gap.harms[0].group, gap.harms[0].low) == ("F", gap.low)
    floor = run(fairtest.worst_group, few_women(2), metric="tpr")
    assert floor.high == pytest.approx(binomtest(2, 9).proportion_ci(0.975).high)
    data = dataset(few_women(0).assign(old=lambda table: table.disease))
    loss = fairtest.decline("score", "old", data, metric="tpr", label="disease", by="group")
    assert loss.within(0.02).status == "fail"


@pytest.mark.parametrize(("found", "of"), [(9, 9), (6, 9), (0, 1)])
def test_a_group_that_is_too_small_cannot_pass_or_fail_by_chance(found, of):
    gap = run(fairtest.tpr_gap, few_women(found, of))
    assert [gap.within(limit).status for limit in (0.1, 0.999)] == ["inconclusive"] * 2


def test_many_rows_of_two_patients_do_not_fail_a_model():
    table = few_women(0, 60)
    table["patient"] = np.where(table.index < 60, table.index % 2, table.index)
    assert run(fairtest.tpr_gap, table).within(0.2).status == "inconclusive"


def test_each_gap_function_takes_only_the_keywords_that_bear_on_it():
    assert "target_fpr" in inspect.signature(fairtest.tpr_gap).parameters
    assert (fairtest.youden_gap.__name__, fairtest.gap.__name__) == ("youden_gap", "gap")
    with pytest.raises(TypeError, match="target_fpr"):
        run(fairtest.auc_gap, predictions(), target_fpr=0.1)
    with pytest.raises(TypeError, match="label"):
        fairtest.tpr_gap("score", predictions(), by="group")


def test_a_result_keeps_each_groups_values_for_the_next_release():
    result = run(fairtest.youden_gap, with_group(predictions(), "c", [1, 0], [0.9, 0.1]))
    assert {(v.group, v.metric): (v.estimate, v.low, v.high) for v in result.values} == {
        (group, key): tuple(result.groups[group][key + end] for end in ("", "_low", "_high"))
        for group in "ab"
        for key in ("youden_j", "auc")
    }
    harm = result.harms[0]
    assert harm.other - harm.value == pytest.approx(harm.estimate)
    assert harm.parts["fpr"] - harm.parts["tpr"] == pytest.approx(harm.estimate)


@pytest.mark.parametrize("check", [fairtest.auc_gap, fairtest.worst_group])
def test_auc_does_not_apply_to_a_model_that_says_yes_or_no(check):
    table = predictions()
    with pytest.raises(fairtest.NotApplicableError, match="yes or no"):
        run(check, table.assign(score=table.score.round()))


def test_rates_of_0_and_1_have_intervals():
    table = predictions(200)
    table["score"] = table.disease
    result = run(fairtest.youden_gap, table)
    group = result.groups["a"]
    assert (group["tpr"], group["fpr"], result.estimate) == (1, 0, 0)
    assert group["tpr_low"] < 0.95 > group["auc_low"]
    assert group["fpr_high"] > 0.03
    assert result.high > 0.05


def test_excluded_rows_are_counted_and_the_threshold_is_the_whole_samples():
    table = predictions(900, "abc")
    table.loc[:6, "disease"] = -1
    data = dataset(
        table,
        labels={"disease": {"positive": [1], "negative": [0], "exclude": [-1]}},
        exclude={"group": ["c"]},
    )
    result, labelled = run(fairtest.youden_gap, data), table[7:]
    assert list(result.groups) == ["a", "b"]
    whole = run(fairtest.youden_gap, labelled).facts
    assert all(result.facts[key] == whole[key] for key in ("threshold", "sensitivity"))
    counts = [note.rpartition(": ")[2] for note in result.notes]
    assert counts == ["7.", f"{(labelled.group == 'c').sum()}."]


def test_the_sample_size_names_the_group_that_is_short():
    result = run(fairtest.youden_gap, predictions(3000, "a" * 19 + "b"))
    needed = result.precision.required_sample(0.1).groups
    assert needed["b"] > 3 * result.groups["b"]["positive_patients"]


def test_names_that_hold_numbers_are_quoted():
    result = run(fairtest.youden_gap, predictions(groups=["under 40", "56"]))
    assert '"under 40"' in result.summary
    assert '"56"' in result.summary


def test_many_groups_keep_the_verdict_short():
    result = run(fairtest.youden_gap, predictions(2000, "abcdefgh"))
    assert len(result.groups) == 8
    deciding = result.harms[0]
    assert re.fullmatch(
        f"{deciding.against} .*, {deciding.group} .* among 8 groups", result.summary
    )
    assert "15 of 28" in result.notes[0]


def test_one_bootstrap_serves_all_checks_of_an_attribute_but_not_another_model(monkeypatch):
    calls, real = [], binary.bootstrap_binary
    monkeypatch.setattr(
        binary, "bootstrap_binary", lambda *a, **k: calls.append(1) or real(*a, **k)
    )
    table = predictions().assign(site=["x", "y"] * 300)
    data = dataset(table, groups=["group", "site"])
    for check in CHECKS:
        for by in data.attributes:
            check("score", data, label="disease", by=by)
    assert len(calls) == 2
    namesake = fairtest.load_model(name="score", scores=missing_positives(table, "b").score)
    assert run(fairtest.youden_gap, data, namesake).low > run(fairtest.youden_gap, data).high


def test_worst_group_is_a_floor_on_the_configured_metric():
    table = missing_positives(predictions(4000), "b")
    result = run(fairtest.worst_group, table)
    assert result.estimate == result.groups["b"]["auc"]
    assert result.within(result.low - 0.01).status == "pass"
    assert "is under the limit 0.80" in repr(result.within(0.8))
    assert [harm.group for harm in result.harms] == ["b", "a"]
    data = dataset(table, sections={"performance": {"worst_group_metric": "tpr"}})
    assert run(fairtest.worst_group, data).estimate == result.groups["b"]["tpr"]
    with pytest.raises(fairtest.InputError, match="youden_j"):
        run(fairtest.worst_group, table, metric="youden")


def calibrated(sizes, errors):
    rng = np.random.default_rng(0)
    score = rng.uniform(0, 0.8, sum(sizes))
    disease = rng.random(len(score)) < score + np.repeat(errors, sizes)
    return pd.DataFrame({"group": np.repeat(["a", "b"], sizes), "disease": disease, "score": score})


def test_calibration_noise_in_a_small_group_is_not_called_bias():
    table = calibrated([5000, 60], [0, 0])
    result = run(fairtest.calibration_gap, table)
    small, rows = result.groups["b"], table[table.group == "b"]
    by_bin = (rows.disease - rows.score).groupby((rows.score * 10).astype(int)).sum()
    assert small["uncorrected_calibration_error"] == pytest.approx(by_bin.abs().sum() / 60, 1e-5)
    assert small["calibration_error"] < small["uncorrected_calibration_error"]
    assert small["calibration_error_low"] == result.low == 0


def test_a_planted_calibration_error_is_found():
    result = run(fairtest.calibration_gap, calibrated([3000, 3000], [0, 0.2]))
    assert 0.1 < result.low < 0.2 < result.high


def test_calibration_needs_probabilities():
    table = predictions()
    logits = run(fairtest.calibration_gap, table.assign(score=table.score * 10 - 5))
    assert "not probabilities" in logits.unmeasured[0]
    assert not logits.within(1)
    with pytest.raises(fairtest.NotApplicableError, match="yes or no"):
        run(fairtest.calibration_gap, table.assign(score=table.score.round()))
