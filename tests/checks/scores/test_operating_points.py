"""How scores become decisions."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import fairtest
from tests.checks.scores.samples import audit, dataset, predictions, run

TABLE = predictions(2000, decimals=3)
SPLIT = {"column": "part", "test": "test", "validation": "tune"}


def threshold_for(rows, target_tpr=None, target_fpr=None):
    fpr, tpr, thresholds = roc_curve(rows.disease, rows.score, drop_intermediate=False)
    return thresholds[tpr >= target_tpr][0] if target_tpr else thresholds[fpr <= target_fpr][-1]


def test_a_target_sensitivity_is_reached_by_the_highest_threshold():
    data = dataset(TABLE, sections={"performance": {"target_tpr": 0.9}})
    result = run(fairtest.fpr_gap, data)
    assert result.operating_point.threshold == threshold_for(TABLE, target_tpr=0.9)
    assert result.facts["sensitivity"] >= 0.9
    assert run(fairtest.gap, TABLE, metric="fpr", target_tpr=0.9).estimate == result.estimate
    by_keyword = run(fairtest.fpr_gap, data, target_fpr=0.1).operating_point
    assert by_keyword.threshold == threshold_for(TABLE, target_fpr=0.1)


@pytest.mark.parametrize(
    "targets", [{"target_tpr": 0.9, "target_fpr": 0.1}, {"target_tpr": 90}, {"target_tpr": 0}]
)
def test_an_impossible_target_is_refused(targets):
    with pytest.raises(fairtest.InputError, match="target_tpr"):
        run(fairtest.gap, TABLE, metric="tpr", **targets)


@pytest.mark.parametrize("target", [{"target_tpr": 0.9}, {"target_fpr": 0.1}])
def test_a_threshold_from_validation_rows_is_judged_as_if_deployed(target):
    table = TABLE.assign(part=np.where(TABLE.index < 500, "tune", "test"))
    performance = {"performance": target | {"threshold_on": "validation"}}
    result = run(fairtest.youden_gap, dataset(table, sections=performance, split=SPLIT))
    threshold = threshold_for(table[:500], **target)
    deployed = fairtest.load_model(scores="score", threshold=threshold)
    point = result.operating_point
    assert (point.threshold, point.found_on) == (threshold, "validation")
    assert result.groups == run(fairtest.youden_gap, dataset(table, split=SPLIT), deployed).groups
    assert result.to_frame().rows.sum() == 1500


def test_without_validation_rows_none_is_found_on_the_test_rows_instead():
    data = dataset(TABLE, sections={"performance": {"threshold_on": "validation"}})
    with pytest.raises(fairtest.InputError, match="no validation rows"):
        run(fairtest.youden_gap, data)


def test_each_group_keeps_its_own_threshold_when_audited_by_another_attribute():
    table = TABLE.assign(site=["x", "y"] * 1000)
    model = fairtest.load_model(scores="score", threshold={"by": "site", "x": 0.3, "y": 0.6})
    result = run(fairtest.tpr_gap, table, model)
    found = (table.score >= table.site.map({"x": 0.3, "y": 0.6}))[table.disease == 1]
    assert result.to_frame().tpr.to_dict() == found.groupby(table.group).mean().to_dict()
    assert result.operating_point.by_group == {"x": 0.3, "y": 0.6}


def test_the_decision_names_an_automatic_threshold(project):
    ran, _ = audit(project, TABLE, '[models.m]\nscores = "score"\n[performance]\ntarget_tpr = 0.9')
    threshold = threshold_for(TABLE, target_tpr=0.9)
    ran.stdout.fnmatch_lines([f"*automatic threshold*{threshold:g}*sensitivity of at least 0.9*"])
