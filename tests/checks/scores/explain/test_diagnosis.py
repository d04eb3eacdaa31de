"""Ranking or threshold, and the errors across thresholds."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fairtest
from tests.checks.scores.explain.samples import cohort
from tests.checks.scores.samples import run


def planted(rows=4000, offset=0.0, loss=0.0):
    table = cohort(rows)
    in_b, noise = table.group == "b", np.random.default_rng(1).normal(size=rows)
    return table.assign(score=noise + table.disease * (2 - loss * in_b) + offset * in_b)


@pytest.mark.parametrize("check", [fairtest.tpr_gap, fairtest.fpr_gap])
def test_an_offset_is_a_matter_of_the_threshold(check):
    assert run(check, planted(offset=0.8)).diagnosis.cause == "threshold"


@pytest.mark.parametrize("check", [fairtest.tpr_gap, fairtest.youden_gap, fairtest.auc_gap])
def test_worse_ranking_is_named_with_both_aucs(check):
    table = planted(loss=0.8)
    found = run(check, table).diagnosis
    aucs = [roc_auc_score(rows.disease, rows.score) for _, rows in table.groupby("group")]
    assert (found.cause, found.group, found.against) == ("ranking", "b", "a")
    assert [found.other_auc, found.auc] == pytest.approx(aucs)
    assert 0 < found.low < aucs[0] - aucs[1] < found.high


def test_few_patients_tell_no_cause():
    assert run(fairtest.tpr_gap, planted(80, loss=0.4)).diagnosis.cause == "unsure"


def test_where_neither_is_the_cause():
    table = planted(loss=0.8)
    probabilities = table.assign(score=1 / (1 + np.exp(-table.score)))
    assert run(fairtest.calibration_gap, probabilities).diagnosis.cause == "no bearing"
    said = run(fairtest.tpr_gap, table.assign(score=(table.score > 0.8).astype(int)))
    assert (said.diagnosis.cause, said.charts) == ("no scores", [])


@pytest.mark.parametrize("rows", [400, 8000])
def test_the_curves_are_right_and_single_out_no_patient(rows):
    table = planted(rows, offset=1.5)
    misses, alarms = run(fairtest.fpr_gap, table).charts
    assert [line.name for line in misses.series] == ["a", "b"]
    for missed, flagged in zip(misses.series, alarms.series, strict=True):
        own = table[table.group == missed.name]
        for x, miss, alarm in zip(missed.x, missed.y, flagged.y, strict=True):
            fpr, tpr = (own.score >= x).groupby(own.disease).mean()
            assert (miss, alarm) == pytest.approx((1 - tpr, fpr), abs=0.00051)
        for low, high in pairwise([-np.inf, *missed.x, np.inf]):
            between = own.disease[own.score.between(low, high, "left")]
            assert min(between.sum(), len(between) - between.sum()) >= 3


def test_groups_that_may_be_alike_get_no_curves():
    assert not run(fairtest.fpr_gap, planted()).charts
