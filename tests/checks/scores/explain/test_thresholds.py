from itertools import pairwise

import numpy as np
import pytest

import fairtest
from fairtest.report import explanations
from tests.checks.scores.explain.samples import cohort
from tests.checks.scores.samples import dataset, run


def shifted(rows=8000, shift=0.6):
    table = cohort(rows)
    noise = np.random.default_rng(1).normal(size=rows)
    return table.assign(score=2 * table.disease + shift * (table.group == "b") + noise)


def halves(table):
    chooses = np.random.default_rng(0).permutation(len(table)) % 2 == 0
    return table[chooses], table[~chooses]


def rates(table, threshold, truth):
    rows = table[table.disease == truth]
    return (rows.score >= threshold).groupby(rows.group).mean()


def test_the_gap_and_the_costs_are_those_of_the_other_half():
    table = shifted()
    gap = run(fairtest.fpr_gap, table)
    verdict = gap.within(0.1)
    found, judged = verdict.other_thresholds, halves(table)[1]
    now, then = gap.facts["threshold"], found.best.threshold
    assert (verdict.status, found.outcome) == ("fail", "closes")
    assert found.best.estimate == pytest.approx(np.ptp(rates(judged, then, 0)), abs=0.001)
    missed, alarms = (rates(judged, then, y) - rates(judged, now, y) for y in (1, 0))
    for cost in found.best.costs:
        expected = (-missed[cost.group], alarms[cost.group])
        assert (cost.missed, cost.false_alarms) == pytest.approx(expected, abs=0.005)
    sentence = explanations.threshold(found, brief=False)
    assert f"a would have {-100 * missed['a']:.0f} more misses" in sentence


def test_a_threshold_that_suits_only_the_half_that_chose_it_does_not_close_the_gap():
    table = shifted(shift=0)
    judged = halves(table)[1]
    table.loc[judged.index[(judged.group == "b") & (judged.disease == 0)], "score"] += 3
    assert run(fairtest.fpr_gap, table).within(0.1).other_thresholds.outcome == "stays"


def test_flagging_everyone_is_no_remedy():
    table = shifted(shift=0)
    table["score"] -= 1.8 * (table.group == "b") * table.disease
    found = run(fairtest.youden_gap, table).within(0.1).other_thresholds
    assert found.outcome == "stays"
    assert explanations.threshold(found, brief=True).startswith("No shared threshold")


@pytest.mark.parametrize("rows", [400, 8000])
def test_the_curves_are_right_and_single_out_no_patient(rows):
    table = shifted(rows, shift=1.5)
    misses, alarms = run(fairtest.fpr_gap, table).within(0.1).charts
    assert [line.name for line in misses.series] == ["a", "b"]
    for missed, flagged in zip(misses.series, alarms.series, strict=True):
        own = table[table.group == missed.name]
        for x, miss, alarm in zip(missed.x, missed.y, flagged.y, strict=True):
            expected = (1 - rates(own, x, 1).item(), rates(own, x, 0).item())
            assert (miss, alarm) == pytest.approx(expected, abs=0.00051)
        for low, high in pairwise([-np.inf, *missed.x, np.inf]):
            between = own.disease[own.score.between(low, high, "left")]
            assert min(between.sum(), len(between) - between.sum()) >= 3


def test_only_a_fail_is_explained():
    verdict = run(fairtest.fpr_gap, shifted(1000)).within(0.5)
    assert (verdict.other_thresholds, verdict.charts) == (None, [])


def test_where_no_threshold_can_help():
    table = shifted(3000, shift=0)
    table["score"] -= 1.8 * (table.group == "b") * table.disease
    assert run(fairtest.auc_gap, table).within(0.1).other_thresholds.outcome == "no bearing"
    answers = dataset(table.assign(score=(table.score > 0.8).astype(int)))
    assert run(fairtest.tpr_gap, answers).within(0.1).other_thresholds.outcome == "no scores"
