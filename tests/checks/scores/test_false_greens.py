"""Inputs under which a biased or unmeasured model could read as fair."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import fairtest
from benchmarks.scores import stresses
from tests.checks.scores.samples import dataset, predictions, repeated, run

DEFAULT_GAPS = [fairtest.youden_gap, fairtest.tpr_gap, fairtest.fpr_gap]


def at(threshold, scores="score"):
    return fairtest.load_model(scores=scores, threshold=threshold)


@pytest.mark.parametrize("check", [*DEFAULT_GAPS, partial(fairtest.worst_group, metric="tpr")])
@pytest.mark.parametrize(
    ("rescale", "threshold"),
    [
        (lambda score: (100 * score).where(score.index > 0, 0.1), 0.5),
        (lambda score: score.where(score.index > 0, 60), 50),
        (lambda score: 100 * score**3, 0.5),
        (lambda score: 10 * score**3, 0.5),
        (lambda score: np.log(score / (1 - score)) - 1, 0.5),
    ],
    ids=["one row under it", "one row over it", "percentages", "0 to 10", "logits"],
)
def test_a_threshold_on_another_scale_measures_nothing(check, rescale, threshold):
    table = predictions(2000)
    result = run(check, table.assign(score=rescale(table.score)), at(threshold))
    assert "check that the threshold is on that scale" in result.unmeasured[0]
    assert result.estimate is None


def test_a_sensitive_threshold_on_the_right_scale_is_measured():
    result = run(fairtest.youden_gap, predictions(2000), at(0.12))
    assert result.facts["achieved_fpr"] > 0.75
    assert result.measured


@pytest.mark.parametrize("check", [*DEFAULT_GAPS, fairtest.worst_group])
@pytest.mark.parametrize("limit", [10, 1.5, -2])
def test_a_limit_outside_the_range_is_an_error(check, limit):
    with pytest.raises(fairtest.InputError, match=r"must be (less|greater) than or equal to"):
        run(check, predictions(200)).within(limit)


@pytest.mark.parametrize("precision", ["float16", "float32", "Float32", "float64"])
@pytest.mark.parametrize("threshold", [0.7, {"by": "group", "F": 0.7, "M": 0.7}])
def test_a_score_at_the_threshold_is_flagged_at_its_own_precision(precision, threshold):
    table = repeated(F={(0, 0.1): 80, (1, 0.1): 40, (1, 0.9): 40})
    table = pd.concat([table, repeated(M={(0, 0.1): 80, (1, 0.7): 40, (1, 0.9): 40})])
    table = table.reset_index(drop=True).astype({"score": precision})
    assert run(fairtest.tpr_gap, table, at(threshold)).estimate == 0.5


def test_inverted_scores_are_unmeasured_and_not_a_fail():
    table = repeated(
        F={(0, 0.8): 100, (1, 0.1): 55, (1, 0.9): 45}, M={(0, 0.8): 100, (1, 0.2): 95, (1, 0.9): 5}
    )
    verdict = run(fairtest.tpr_gap, table, at(0.5)).within(0.1)
    assert (verdict.status, verdict.result.measured) == ("inconclusive", False)
    assert "inverted" in repr(verdict)
    assert "over the limit" not in repr(verdict)


@pytest.mark.parametrize(
    ("rescale", "threshold"), [(lambda p: np.log(p / (1 - p)), 0.1), (lambda p: 100 * p, 12)]
)
def test_a_threshold_on_the_scale_of_other_scores_is_measured(rescale, threshold):
    table = predictions(2000)
    assert run(fairtest.tpr_gap, table.assign(score=rescale(table.score)), at(threshold)).measured


def test_shipped_decisions_are_what_is_judged():
    table = predictions(3000)
    table["said"] = (table.score > np.where(table.group == "a", 0.4, 0.65)).astype(int)
    model = fairtest.load_model(scores="score", decisions="said")
    result = run(fairtest.tpr_gap, table, model)
    assert result.estimate == run(fairtest.tpr_gap, table, "said").estimate > 0.3
    assert result.operating_point.threshold is None
    assert run(fairtest.auc_gap, table, model).high == run(fairtest.auc_gap, table).high
    inverted = run(fairtest.tpr_gap, table.assign(said=1 - table.said), model)
    assert "do not follow the scores" in inverted.unmeasured[0]


@pytest.mark.parametrize(("groups", "passes"), [("ab", True), ("b", False)])
def test_blank_labels_that_fall_on_one_group_stop_a_pass(groups, passes):
    table = predictions(4000)
    table["disease"] = table.disease.mask(table.group.isin([*groups]) & (table.index % 5 == 0))
    result = run(fairtest.tpr_gap, dataset(table, labels={"disease": {"exclude": [""]}}))
    assert bool(result.within(0.2)) == passes


@pytest.mark.parametrize("flagged_at_3", [590, 598, 602, 610])
def test_a_tie_at_the_target_must_pass_on_both_of_its_sides(flagged_at_3):
    def table(hits_at_4):
        negatives = {(0, 2): 3000 - flagged_at_3, (0, 3): flagged_at_3 - 240, (0, 4): 240}
        return repeated(
            a=negatives | {(1, 2): 200, (1, 3): 360, (1, 4): 1440},
            b=negatives | {(1, 2): 200, (1, 3): 1800 - hits_at_4, (1, 4): hits_at_4},
        )

    hidden = run(fairtest.tpr_gap, table(1200))
    assert hidden.estimate == pytest.approx(0 if flagged_at_3 < 600 else 0.12)
    assert hidden.low == 0 < 0.12 < hidden.high
    assert run(fairtest.tpr_gap, table(1440)).within(0.1)


def test_a_tie_of_positives_near_the_target_counts_too():
    table = predictions(6000)
    threshold = run(fairtest.tpr_gap, table).facts["threshold"]
    missed = (table.group == "b") & (table.disease == 1) & (table.index % 5 == 0)
    just_over = table.score[(table.disease == 0) & (table.score > threshold)].nsmallest(40).max()
    result = run(fairtest.tpr_gap, table.assign(score=table.score.mask(missed, just_over)))
    assert result.estimate < 0.07
    assert result.high > 0.15


def test_scores_that_do_not_tie_get_no_such_doubt():
    for targets in ({"target_fpr": 0.01}, {"target_tpr": 0.95}):
        assert not run(fairtest.gap, predictions(1000), metric="fpr", **targets).notes


def test_a_few_patients_with_many_rows_widen_the_side_that_they_could_move():
    """Ten patients hold half the rows, and by chance none of them raises false alarms."""
    table = predictions(1000)
    quiet = table[(table.disease == 0) & (table.score < 0.4)].groupby("group").head(10)
    table = pd.concat([table, *[quiet] * 30], ignore_index=True)
    group = run(fairtest.fpr_gap, dataset(table), at(0.4)).groups["a"]
    assert group["fpr_high"] - group["fpr"] > 2 * (group["fpr"] - group["fpr_low"])


def test_the_redrawn_patients_have_the_gap_that_the_benchmark_takes_for_true(reference_data):
    table = stresses.by_view()
    result = run(fairtest.fpr_gap, table, at(stresses.CHEXNET_THRESHOLD))
    assert result.estimate == pytest.approx(stresses.CHEXNET_FPR_GAP)
