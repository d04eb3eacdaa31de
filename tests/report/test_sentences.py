"""Who is harmed, and in how many cases."""

import pytest

from fairtest.gate.results import OwnCheck
from fairtest.report.frequencies import Comparison
from tests.report.pages import page_of
from tests.report.samples import blocked, decline, failure, finding, harm


def said(found, **fields):
    return page_of(blocked(found, **fields)).first_screen


@pytest.mark.parametrize(
    ("tpr", "fpr", "missed"), [(-0.03, 0.14, "3 more"), (0.05, 0.22, "5 fewer")]
)
def test_a_youden_gap_is_told_as_its_misses_and_its_false_alarms(tpr, fpr, missed):
    harms = [harm("F", "M", 0.17, 0.13, 0.21, parts={"tpr": tpr, "fpr": fpr})]
    assert (
        f"When sex is F rather than M, {missed} of every 100 effusion cases are missed, and "
        f"{100 * fpr:.0f} more of every 100 cases without effusion are flagged. "
        "Together that is about 17 more (13 to 21)."
    ) in said(failure(harms=harms))


def test_chance_is_said_of_the_sum_and_one_sentence_counts_in_one_whole():
    harms = [harm("F", "M", 0.2, -0.02, 0.3, parts={"tpr": -0.198, "fpr": 0.002})]
    text = said(failure(harms=harms))
    assert "flagged. Together that is about 20 more (2 fewer to 30 more). This may be" in text
    assert "1,000" not in text


@pytest.mark.parametrize(
    ("check", "expected"),
    [("tpr_decline", "cases are missed as with v1"), ("auc_decline", "about the same as with v1")],
)
def test_no_change_is_not_told_as_one(check, expected):
    harms = [harm("F", None, 0.0001, -0.03, 0.03)]
    assert expected in said(failure(check, previous="v1", harms=harms))


def test_the_estimate_that_a_step_goes_by_is_said_beside_the_pair_most_in_doubt():
    harms = [harm("B", "A", 1.89, 0.9, 2.7), harm("C", "A", 1.84, 0.2, 3.4)]
    whole = {"estimate": 1.89, "low": 0.9, "high": 3.4, "limit": 2, "unit": "years"}
    text = said(finding("mae_gap", harms=harms, **whole))
    assert "1.84 years higher (0.200 to 3.40). The worst value that was measured" in text
    assert "is another one: 1.89 for B against A." in text
    assert "limit 2.00 years" in text


@pytest.mark.parametrize(
    ("check", "span", "expected"),
    [
        ("tpr_gap", (0.17, 0.13, 0.21), "17 more of every 100 effusion cases are missed (13 to"),
        ("specificity_gap", (0.2, 0.1, 0.3), "20 more of every 100 cases without effusion are"),
        ("selection_rate_gap", (0.2, 0.1, 0.3), "20 fewer of every 100 cases are flagged for"),
        ("fpr_gap", (0.004, 0.002, 0.007), "4 more of every 1,000 cases without effusion are"),
        ("tpr_gap", (0.001, -0.04, 0.04), "about as many of every 100 effusion cases are"),
        ("tpr_gap", (0.07, -0.03, 0.17), "missed (3 fewer to 17 more). This may be chance."),
        ("auc_gap", (0.05, 0.02, 0.08), "AUC for effusion is 0.050 lower (0.020 to 0.080)."),
    ],
)
def test_a_gap(check, span, expected):
    assert expected in said(failure(check, harms=[harm("F", "M", *span)]))


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("worst_tpr", "When sex is F, 33 of every 100 effusion cases are missed (28 to 38)."),
        ("worst_fpr", "67 of every 100 cases without effusion are flagged (62 to 72)."),
        ("worst_auc", "When sex is F, AUC for effusion is 0.670 (0.620 to 0.720)."),
    ],
)
def test_a_floor(check, expected):
    assert expected in said(failure(check, harms=[harm("F", None, 0.67, 0.62, 0.72)]))


def test_an_error_has_its_label_and_its_unit():
    found = failure("mae_gap", label="age", unit="months", harms=[harm("F", "M", 10.81, 8, 13.2)])
    assert "error for age is 10.8 months higher (8.00 to 13.2)." in said(found)


def test_every_group_and_class_that_is_surely_beyond_the_limit_is_named():
    harms = [
        harm("F", "M", 0.3, 0.2, 0.4, of_class="MEL"),
        harm("M", "F", 0.2, 0.15, 0.25, of_class="NV"),
        harm("X", "M", 0.5, 0.05, 0.9, of_class="MEL"),
    ]
    page = page_of(blocked(failure("tpr_gap", estimate=0.5, low=0.2, high=0.9, harms=harms)))
    assert (
        "F rather than M, 30 more of every 100 MEL cases are missed (20 to 40). "
        "Also beyond the limit: M (NV)."
    ) in page.first_screen
    assert "over all groups and classes: 0.500 (0.200 to 0.900)" in page.text
    assert "is another one: 0.500 for X (MEL) against M." in page.text
    assert "X M MEL 0.500 0.050 to 0.900 in doubt" in page.text


def test_an_inconclusive_finding_tells_the_pair_that_is_in_doubt():
    harms = [harm("A", "B", 0.01, -0.02, 0.04), harm("C", "B", 0.05, -0.24, 0.34)]
    text = said(finding("tpr_gap", estimate=0.05, high=0.34, harms=harms))
    assert "C rather than B, 5 more of every 100 effusion cases are missed (24 fewer to 34" in text


def test_a_decline_has_one_interval_for_each_loss():
    page = page_of(blocked(decline()))
    loss = "When sex is F, 6 more of every 100 effusion cases are missed than with v1 (3 to 9)."
    assert loss in page.first_screen
    assert "F 0.740 0.800 0.060 0.030 to 0.090 beyond" in page.text
    assert "M 0.820 0.780 -0.040 -0.070 to -0.010 within" in page.text


def test_a_decline_of_a_check_with_no_groups_gives_both_values():
    harms = [harm("all groups", None, 0.17, 0.13, 0.21, value=0.25, other=0.08)]
    own = {"title": "ICL bias", "previous": "the baseline", "harms": harms}
    text = said(failure("icl_bias_slope_decline", **own))
    assert "It is 0.250, and with the baseline it was 0.080. ICL bias decline" in text


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{group}: {estimate:n} {interval:n}.", "F: 17 (13 to 21)."),
        ("{value:more} with {condition}.", "21 fewer with 24 examples."),
        ("It is {value:underestimated/overestimated}.", "It is underestimated by 0.210 mm."),
        ("{estimate} {interval}. It was {other}.", "0.170 mm (0.130 to 0.210)."),
    ],
)
def test_a_checks_own_sentences_are_filled_from_one_harm(template, expected):
    one = harm("F", "M", 0.17, 0.13, 0.21, value=-0.21, condition="24 examples")
    assert Comparison(one, failure(unit="mm")).says(template, None) == expected


def test_without_a_pair_no_group_is_blamed():
    assert "in one sex group than in another." in said(failure("fpr_gap"))


def test_what_was_not_measured_shows_its_cause_and_no_value():
    harms = [harm("F", "M", 0.17, 0.13, 0.21)]
    page = page_of(blocked(failure(unmeasured=["The scores are inverted"], harms=harms)))
    assert "Not measured 1. The scores are inverted." in page.first_screen
    assert "0.17" not in page.text


def test_a_users_own_words_may_hold_any_braces():
    own = OwnCheck(name="mine", fault="{model} breaks {0} and {rule} by {by}")
    text = said(failure("mine"), own_checks=[own])
    assert "candidate breaks {0} and {rule} by sex." in text


def test_the_adjusted_gap_stands_beside_the_raw_one():
    mix = {"covariates": ["sex", "age"], "estimate": 0.167, "low": 0.12, "high": 0.22}
    page = page_of(blocked(finding(case_mix=mix)))
    assert "Adjusted for sex, age, the gap is 0.167 (0.120 to 0.220), against 0.030" in page.text
    assert len(page.find("g", "adjusted")) == 1
