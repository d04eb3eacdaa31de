"""What may pass, what must fail, and what must be said."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest import InputError, NotApplicableError
from tests.checks.scores.kinds.samples import by_group, cases, dataset, missing_melanoma


def gap(metric, table, label=None, model=None):
    model = model or {"lesion": "called", "grade": "graded", "age": "estimated"}[label]
    return fairtest.gap(model, dataset(table), metric=metric, label=label, by="group")


def dice(table, **keys):
    return gap(
        "dice", table, model=fairtest.load_model(per_case={"dice": {"column": "Dice", **keys}})
    )


def distance(table):
    entry = {"hd95": {"column": "hd", "higher_is_better": False, "blank": "exclude"}}
    model = fairtest.load_model(per_case=entry)
    return gap("hd95", table, model=model)


def test_one_class_fails_a_model_whose_average_passes():
    table = missing_melanoma(cases(6000), 0.2)
    assert gap("balanced_accuracy", table, "lesion").within(0.1)
    found = gap("tpr", table, "lesion")
    assert found.within(0.1).status == "fail"
    assert found.facts["against_the_rest"] == found.of_class == "class MEL"
    assert (found.harms[0].group, found.harms[0].against) == ("b", "a")
    assert found.harms[0].low == found.low
    assert max(harm.high for harm in found.harms) == found.high
    values = {(each.group, each.of_class): each.estimate for each in found.values}
    assert {(harm.group, harm.of_class) for harm in found.harms} == set(values)
    assert len(values) == 6
    for harm in found.harms:
        difference = values[harm.against, harm.of_class] - values[harm.group, harm.of_class]
        assert harm.low < harm.estimate == pytest.approx(difference)
        assert harm.high - harm.estimate < 0.05


def test_a_floor_and_a_decline_find_the_class():
    table = cases(3000)
    data = dataset(missing_melanoma(table).assign(old=table["called"]))
    keys = {"metric": "tpr", "label": "lesion", "by": "group"}
    worst = fairtest.worst_group("called", data, **keys)
    lost = fairtest.decline("called", "old", data, **keys)
    assert [worst.within(0.8).status, lost.within(0.1).status] == ["fail", "fail"]
    assert {each.facts["against_the_rest"] for each in (worst, lost)} == {"class MEL"}
    assert worst.estimate == pytest.approx(lost.groups["b"]["after"])
    assert fairtest.worst_group("old", data, **keys).within(0.8)


@pytest.mark.parametrize("metric", ["balanced_accuracy", "tpr", "accuracy"])
def test_a_class_that_a_group_lacks_is_named(metric):
    table = cases(3000, "abc").query("group != 'c' or lesion != 'BCC'")
    found = gap(metric, table, "lesion")
    assert found.remarks == ["c has no row of class BCC in lesion."]
    if metric != "accuracy":
        assert found.within(0.5).status == "inconclusive"
        assert [(s.group, s.kind) for s in found.insufficient] == [("c", "class BCC")]


def test_a_class_that_no_row_has_stops_a_pass():
    table = cases(3000).query("grade != 2")
    assert {each.kind for each in gap("tpr", table, "grade").insufficient} == {"grade 2"}
    assert gap("kappa", table, "grade").within(0.1)


def test_the_other_classes_can_still_fail_it():
    table = missing_melanoma(cases(3000)).query("group != 'a' or lesion != 'BCC'")
    assert gap("tpr", table, "lesion").within(0.1).status == "fail"


def test_a_class_that_is_never_predicted_is_named():
    table = cases(600).replace({"called": {"MEL": "NV"}})
    assert "never predicts class MEL" in gap("tpr", table, "lesion").remarks[0]


@pytest.mark.parametrize(
    ("metric", "label", "column"),
    [("tpr", "lesion", "called"), ("kappa", "grade", "graded"), ("mae", "age", "estimated")],
)
def test_outputs_that_say_nothing_cannot_pass(metric, label, column):
    table = cases(2000)
    shuffled = table.assign(**{column: table[column].to_numpy()[::-1]})
    assert "no better than chance" in gap(metric, shuffled, label).unmeasured[0]
    constant = table.assign(**{column: table[column][0]})
    assert "constant" in gap(metric, constant, label).unmeasured[0]


def test_predictions_that_are_the_label_cannot_pass():
    assert "same in every row" in gap("mae", cases(300), "age", "age").unmeasured[0]


@pytest.mark.parametrize(
    "rescale",
    [
        lambda x: x / 100,
        lambda x: x / 12,
        lambda x: x * 12,
        lambda x: x * 2,
        lambda x: x - 50,
        lambda x: x + 25,
        lambda x: 50 + x / 1000,
        np.log,
    ],
)
def test_predictions_on_another_scale_cannot_pass(rescale):
    table = cases(600)
    found = gap("mae", table.assign(estimated=rescale(table["estimated"])), "age")
    assert "share a unit" in found.unmeasured[0]


def test_a_weak_or_biased_model_is_not_taken_for_one_on_another_scale():
    table, noise = cases(2000), np.random.default_rng(1).normal(size=2000)
    weak = table.assign(estimated=50 + 0.1 * (table["age"] - 50 + 52 * noise))
    median = table.assign(age=np.exp(table["score"] + noise), estimated=np.exp(table["score"]))
    shifted = table.assign(estimated=table["estimated"] - 8)
    assert not any(gap("mae", each, "age").unmeasured for each in (weak, median, shifted))
    one_group = table.assign(estimated=table["estimated"] - 30 * (table["group"] == "b"))
    assert gap("mae", one_group, "age").within(2).status == "fail"


def test_columns_of_classes_in_another_order_cannot_pass():
    table = cases(600).assign(lesion=lambda x: x["grade"], called=lambda x: x["graded"])
    table["called"] = table["called"].map({0: 0, 1: 1, 2: 3, 3: 4, 4: 2})
    assert "order of the classes" in gap("tpr", table, "lesion").unmeasured[0]


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_grader_that_counts_from_another_number_cannot_pass(shift):
    table = cases(600)
    table["graded"] += shift + (table["score"] - 0.5) / 2
    assert "off by one" in gap("kappa", table, "grade").unmeasured[0]


def test_a_matrix_of_probabilities_is_a_model():
    table = cases(300)
    matrix = table[["BCC", "MEL", "NV"]]
    for model in (matrix, matrix.to_numpy(), matrix.to_numpy().tolist()):
        found = fairtest.gap(model, dataset(table), metric="accuracy", label="lesion", by="group")
        assert found.estimate == gap("accuracy", table, "lesion").estimate


@pytest.mark.parametrize("shift", [-3, 3])
def test_a_signed_error_is_bad_either_way(shift):
    table = cases(2000).assign(old=lambda x: x["estimated"])
    table["estimated"] += shift * (table["group"] == "b")
    data, keys = dataset(table), {"metric": "mean_error", "label": "age", "by": "group"}
    for found in (
        fairtest.gap("estimated", data, **keys),
        fairtest.worst_group("estimated", data, **keys),
        fairtest.decline("estimated", "old", data, **keys),
    ):
        assert found.estimate == pytest.approx(3, abs=0.4)
        assert found.within(2).status == "fail"
        assert found.harms[0].group == "b"
    assert fairtest.decline("old", "estimated", data, **keys).within(0.5)


def test_a_shift_towards_zero_is_no_sure_gain_while_the_side_is_in_doubt():
    table = cases(200)
    errors = table["estimated"] - table["age"]
    table["estimated"] -= errors.groupby(table["group"]).transform("mean") - 0.01
    data = dataset(table.assign(old=table["estimated"] + 0.5))
    found = fairtest.decline("estimated", "old", data, metric="mean_error", label="age", by="group")
    assert found.estimate == pytest.approx(-0.5)
    assert found.high > 0.4


def test_a_small_group_with_no_failure_seen_may_still_have_some():
    found = dice(cases(60))
    assert found.groups["a"]["dice_low"] < found.groups["a"]["dice"] * (1 - 3 / 30)


def test_percent_gives_the_result_of_shares():
    table = cases(400)
    shares, percent = dice(table), dice(table.assign(Dice=table["Dice"] * 100))
    assert (percent.estimate, percent.high) == pytest.approx((shares.estimate, shares.high))
    assert "in percent" in percent.remarks[0]
    with pytest.raises(InputError, match="not between 0 and 1"):
        dice(table.assign(Dice=table["Dice"].mask(table.index == 7, 99)))


def test_a_blank_value_needs_a_meaning():
    table = cases(400)
    table.loc[[1, 3, 5], "Dice"] = np.nan
    with pytest.raises(InputError, match='blank = "exclude"'):
        dice(table)
    left_out, failed = dice(table, blank="exclude"), dice(table, blank=0)
    assert by_group(left_out, "dice") == pytest.approx(dict(table.groupby("group")["Dice"].mean()))
    assert "0 of 200 in a, 3 of 200 in b" in left_out.remarks[0]
    assert failed.groups["b"]["dice"] == pytest.approx(left_out.groups["b"]["dice"] * 197 / 200)
    assert failed.remarks == ["A blank dice counts as 0, in 3 rows."]


def test_blanks_that_fall_on_one_group_are_treated_as_refusals_are():
    table = cases(1200)
    blank = (table["group"] == "b") & (table["score"] < 0.2)
    table.loc[blank, ["Dice", "hd"]] = np.nan
    assert dice(table, blank="exclude").high > dice(table, blank=0).estimate > 0.15
    assert "fall unevenly" in distance(table).caveats[0]
    assert distance(cases(1200).assign(hd=lambda x: x["hd"].mask(x["score"] < 0.2))).within(1)


@pytest.mark.parametrize("groups", ["b", "ab"])
def test_an_infinite_distance_is_a_miss_and_not_a_blank(groups):
    table = cases(1200)
    table.loc[table["group"].isin([*groups]) & (table["score"] < 0.2), "hd"] = np.inf
    assert "a miss" in distance(table).unmeasured[0]


def test_a_row_that_the_table_of_values_lacks_is_no_blank():
    table = cases(100)
    entry = {"dice": {"column": "Dice", "blank": "exclude"}}
    model = fairtest.load_model(per_case=entry, table=table[:90], id="patient")
    with pytest.raises(InputError):
        gap("dice", table.drop(columns="Dice"), model=model)


def test_a_per_case_value_cannot_take_a_metrics_name():
    with pytest.raises(InputError, match="uses the name mae itself"):
        fairtest.load_model(per_case={"mae": {"column": "hd", "higher_is_better": False}})


def test_selection_with_no_label_needs_a_threshold_or_answers():
    table = cases(200).assign(said=lambda x: np.where(x["score"] > 0.5, "yes", "no"))
    with pytest.raises(InputError, match="deployed `threshold`"):
        gap("selection_rate", table, model="score")
    expected = (table["score"] > 0.5).groupby(table["group"]).mean()
    found = gap("selection_rate", table, model="said")
    assert by_group(found, "selection_rate") == pytest.approx(dict(expected))


@pytest.mark.parametrize(
    ("metric", "label"), [("kappa", "lesion"), ("tpr", "age"), ("auc", "lesion")]
)
def test_what_a_label_or_an_output_cannot_give_does_not_apply(metric, label):
    with pytest.raises(NotApplicableError):
        gap(metric, cases(100), label)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "kappa", "mae", "fpr"])
def test_a_group_of_one_row_is_named(metric):
    table = pd.concat([cases(600), cases(1).assign(patient=600, group="c")], ignore_index=True)
    found = gap(metric, table, "grade")
    assert found.within(0.9).status == "inconclusive"
    assert {each.group for each in found.insufficient} == {"c"}


def test_case_mix_and_slices_take_these_kinds():
    table = cases(1200).assign(site=lambda x: np.where(x["score"] > 0.5, "A", "B"))
    data = dataset(table)
    figures = fairtest.load_model(per_case={"dice": "Dice"})
    for model, metric, label in [
        ("called", "tpr", "lesion"),
        ("graded", "kappa", "grade"),
        ("estimated", "mae", "age"),
        (figures, "dice", None),
    ]:
        found = fairtest.gap(
            model, data, metric=metric, label=label, by="group", adjust_for=["site"]
        )
        assert found.facts["adjusted"] == pytest.approx(found.estimate, abs=0.03)
    assert fairtest.worst_slice(figures, data, metric="dice", over=["site"]).high < 0.02
    assert (
        fairtest.worst_slice("estimated", data, metric="mae", label="age", over=["site"]).low < 0.1
    )


def test_each_scarce_class_is_named():
    table = cases(600).query("group == 'a' or grade == 0 or score < 0.05")
    found = gap("tpr", table, "grade")
    assert [each.kind for each in found.insufficient] == [f"grade {n}" for n in (1, 2, 3, 4)]
