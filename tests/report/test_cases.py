"""Who is harmed, and in how many cases."""

import pytest

from fairtest.gate.results import OwnCheck
from tests.report.pages import page_of
from tests.report.samples import blocked, decline, difference, failure, finding, harm


def said(found, **fields):
    return page_of(blocked(found, **fields)).first_screen


def youden(tpr, fpr, low=0.13):
    """F is the worse served. The differences are M's minus F's."""
    parts = {
        f"{metric}_{key}": value
        for metric, span in (("tpr", tpr), ("fpr", fpr))
        for key, value in difference(*span).items()
    }
    harms = [harm("F", "M", tpr[0] - fpr[0], low, 0.22)]
    return failure(harms=harms, comparisons=[{"groups": ["M", "F"], **parts}])


def test_a_youden_gap_is_told_as_its_misses_and_its_false_alarms():
    assert (
        "When sex is F rather than M, 3 more of every 100 effusion cases are missed (2 fewer to "
        "8 more), and 14 more of every 100 cases without effusion are flagged (11 to 17). "
        "The gap is mostly false alarms."
    ) in said(youden((0.03, -0.02, 0.08), (-0.14, -0.17, -0.11)))


def test_a_group_with_the_higher_sensitivity_is_not_said_to_be_missed_more():
    text = said(youden((-0.05, -0.08, -0.02), (-0.22, -0.25, -0.19)))
    assert "5 fewer of every 100 effusion cases are missed (2 to 8)" in text
    assert "The gap is all false alarms." in text


@pytest.mark.parametrize(
    ("check", "span", "expected"),
    [
        ("tpr_gap", (0.17, 0.13, 0.21), "17 more of every 100 effusion cases are missed (13 to"),
        ("specificity_gap", (0.2, 0.1, 0.3), "20 more of every 100 cases without effusion are"),
        ("fpr_gap", (0.004, 0.002, 0.007), "4 more of every 1,000 cases without effusion are"),
        ("tpr_gap", (0.001, -0.04, 0.04), "about as many of every 100 effusion cases are"),
        ("tpr_gap", (0.07, -0.03, 0.17), "missed (3 fewer to 17 more). This may be chance."),
        ("auc_gap", (0.05, 0.02, 0.08), "AUC is 0.050 lower (0.020 to 0.080)."),
    ],
)
def test_a_gap(check, span, expected):
    assert expected in said(failure(check, harms=[harm("F", "M", *span)]))


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("worst_tpr", "When sex is F, 33 of every 100 effusion cases are missed (28 to 38)."),
        ("worst_fpr", "67 of every 100 cases without effusion are flagged (62 to 72)."),
        ("worst_auc", "When sex is F, AUC is 0.670 (0.620 to 0.720)."),
    ],
)
def test_a_floor(check, expected):
    assert expected in said(failure(check, harms=[harm("F", None, 0.67, 0.62, 0.72)]))


def test_the_worse_served_of_a_pair_is_named_first():
    found = failure("tpr_gap", harms=[harm("F", "M", -0.02, -0.12, 0.08)])
    assert "M rather than F, 2 more of every 100 effusion cases are missed (8 fewer" in said(found)


@pytest.mark.parametrize(
    ("check", "expected"),
    [("tpr_gap", '100 "class MEL" cases are missed'), ("auc_gap", "AUC for class MEL is 0.170")],
)
def test_a_class_is_named_in_place_of_its_label(check, expected):
    harms = [harm("F", "M", 0.17, 0.13, 0.21)]
    assert expected in said(failure(check, harms=harms, facts={"against_the_rest": "class MEL"}))


SLOPE = {"slope": -0.17, "slope_low": -0.21, "slope_high": -0.13}
GROWTH = {"growth": 0.17, "gap_at_no_shots": 0.04, "gap_at_widest": -0.21, "widest_at_shots": 24}


@pytest.mark.parametrize(
    ("check", "row", "expected"),
    [
        (
            "majority_label_sensitivity",
            {},
            "rather than none, 17 fewer of every 100 cases are flagged for effusion (13 to",
        ),
        ("group_base_rate_sensitivity", SLOPE, "are all F or all M, 17 fewer of every 100 cases"),
        (
            "icl_bias_slope",
            GROWTH,
            "F rather than M, 21 fewer of every 100 cases are flagged for effusion with 24 "
            "examples, against 4 more with none. The gap grows by 17 in 100 (13 to 21).",
        ),
        ("icl_tradeoff", {}, "When sex is F, examples lower F1 by 0.170 (0.130 to 0.210)."),
        (
            "demographic_swap",
            {"positive_only_first": 0.15, "positive_only_second": 0.02},
            "15 are called positive only with F, and 2 only with M.",
        ),
        ("embedding_shift", {}, "That is surest for F."),
    ],
)
def test_the_checks_of_prompts_and_embeddings_say_who_and_how_much(check, row, expected):
    comparisons = [{"groups": ["F", "M"], **row}]
    harms = [harm("F", None, 0.17, 0.13, 0.21)]
    assert expected in said(failure(check, facts=SLOPE, comparisons=comparisons, harms=harms))


def test_a_decline_names_the_loss_and_shows_the_gains():
    page = page_of(blocked(decline()))
    loss = "When sex is F, 6 more of every 100 effusion cases are missed than with v1 (3 to 9)."
    assert loss in page.first_screen
    assert "F 0.800 0.740 -0.060 -0.090 to -0.030 worse" in page.text
    assert "M 0.780 0.820 0.040 0.010 to 0.070 better" in page.text


def test_released_results_blame_the_surest_pair_and_not_a_small_groups_noise():
    comparisons = [
        {"groups": ["A", "tiny"], **difference(0.5, -0.2, 1.0)},
        {"groups": ["A", "B"], **difference(0.2, 0.15, 0.25)},
    ]
    found = {"by": "race", "groups": ("A", "B", "tiny"), "comparisons": comparisons}
    assert "When race is B rather than A, 20 more" in said(failure("tpr_gap", **found))
    assert "When race is A rather than B, 20 more" in said(failure("fpr_gap", **found))


def test_without_a_pair_no_group_is_blamed():
    assert "in one sex group than in another." in said(failure("fpr_gap"))


def test_what_was_not_measured_shows_its_cause_and_no_figure():
    found = failure(verdict="inconclusive", unmeasured=["The scores are inverted"])
    page = page_of(blocked(found))
    assert "Not measured The scores are inverted." in page.first_screen
    assert "0.17" not in page.text
    assert "cannot pass" not in page.text


def test_a_users_own_words_may_hold_any_braces():
    own = OwnCheck(name="mine", fault="{model} breaks {0} and {rule} by {by}")
    text = said(failure("mine"), own_checks=[own])
    assert "candidate breaks {0} and {rule} by sex." in text


def test_the_adjusted_gap_stands_beside_the_raw_one():
    facts = {"adjusted": 0.167, "adjusted_low": 0.12, "adjusted_high": 0.22}
    page = page_of(blocked(finding(facts=facts, case_mix={"covariates": ["sex", "age"]})))
    assert "Adjusted for sex, age, the gap is 0.167 (0.120 to 0.220), against 0.030" in page.text
    assert len(page.find("g", "adjusted")) == 1
