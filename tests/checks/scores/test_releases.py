"""Floors, and declines against the previous release."""

import numpy as np
import pytest

import fairtest
from tests.checks.scores.samples import audit, dataset, predictions, run

TABLE = predictions(8000)
SICK, IN_B = TABLE.disease == 1, TABLE.group == "b"
NOISE = np.random.default_rng(1).normal(size=len(TABLE))


def decline(new, metric="tpr", table=TABLE, threshold=0.4):
    data = dataset(table.assign(new=new))
    models = [fairtest.load_model(scores=name, threshold=threshold) for name in ("new", "score")]
    return fairtest.decline(*models, data, metric=metric, label="disease", by="group")


def test_a_decline_is_the_largest_loss_and_the_table_has_the_gains_too():
    new = TABLE.score + 0.05 * SICK * np.where(IN_B, -1, 1)
    result = decline(new)
    frame = result.to_frame()
    change = ((new >= 0.4) * 1 - (TABLE.score >= 0.4))[SICK].groupby(TABLE.group)
    assert frame.change.to_dict() == pytest.approx(change.mean().to_dict())
    assert frame.change_low["a"] > 0
    assert (frame.after - frame.before).to_numpy() == pytest.approx(frame.change.to_numpy())
    assert result.estimate == pytest.approx(-frame.change["b"])
    assert (result.check, result.harms[0].group) == ("tpr_decline", "b")
    assert result.within(0.02).status == "fail"
    paired_width = 2 * 1.96 * change.sem()["b"]
    assert (frame.change_high - frame.change_low)["b"] == pytest.approx(paired_width, rel=0.15)


@pytest.mark.parametrize(
    ("metric", "new"),
    [
        ("tpr", TABLE.score - 0.06),
        ("fpr", TABLE.score + 0.06),
        ("auc", TABLE.score + 0.2 * NOISE),
    ],
)
def test_a_loss_that_all_groups_share_is_found(metric, new):
    assert decline(new, metric).within(0.02).status == "fail"


def test_a_gain_passes():
    assert decline(TABLE.score + 0.06).high < 0 > decline(TABLE.score - 0.06, "fpr").high


@pytest.mark.parametrize("hidden", [[], ["patient"]])
@pytest.mark.parametrize("metric", ["tpr", "fpr", "auc"])
def test_the_same_ranking_is_paired_exactly_at_an_automatic_threshold(hidden, metric):
    result = decline(TABLE.score * 7, metric, TABLE.drop(columns=hidden), threshold=None)
    assert result.estimate == 0 < result.high < 0.005


def test_few_patients_who_all_agree_certify_nothing():
    assert not decline(TABLE.score[:100], table=TABLE[:100]).within(0.02)


def test_a_previous_model_that_is_unmeasured_stops_the_comparison():
    result = decline(TABLE.score, table=TABLE.assign(score=1 - TABLE.score))
    assert result.unmeasured[0].startswith("For the previous model")
    assert not result.within(1)


@pytest.mark.parametrize(
    ("metric", "floor"), [("specificity", True), ("npv", True), ("accuracy", True), ("fpr", False)]
)
def test_any_metric_has_a_floor_or_a_ceiling(metric, floor):
    result = run(fairtest.worst_group, TABLE, metric=metric)
    values = result.to_frame()[metric]
    assert result.estimate == (values.min() if floor else values.max())
    verdicts = [result.within(result.estimate + step).status for step in (-0.05, 0.05)]
    assert verdicts == (["pass", "fail"] if floor else ["fail", "pass"])


def test_the_suites_block_a_release_that_serves_everyone_worse(project):
    config = """
        [models.v1]
        scores = "score"
        threshold = 0.4
        [models.v2]
        scores = "score"
        threshold = 0.6
        [limits]
        worst_tpr = 0.75
        worst_specificity = 0.70
        [gate]
        previous = "v1"
    """
    ran, found = audit(project, TABLE, config)
    failed = {check for (check, model), each in found.items() if each["blocks"]}
    assert (ran.ret, failed) == (1, {"worst_tpr", "tpr_decline"})
    for check in ("tpr_gap", "worst_specificity", "fpr_decline", "auc_decline"):
        assert found[check, "v2"]["verdict"] == "pass"
