"""A user's metric, and a user's check on a model's outputs."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fairtest
from tests.checks.scores.samples import audit, dataset, predictions, run


def squared_error(truth, score, sample_weight):
    return np.average((truth - score) ** 2, weights=sample_weight)


def recall(truth, said, sample_weight):
    return np.average(said, weights=truth * sample_weight)


@pytest.fixture
def brier():
    return fairtest.Metric("brier", squared_error, higher_is_better=False)


def test_a_metric_of_scikit_learn_gives_a_gap():
    table = predictions(900, "abc", rows_per_patient=3)
    brier = fairtest.Metric("brier", metrics.brier_score_loss, higher_is_better=False)
    result = run(fairtest.gap, dataset(table, resamples=200), metric=brier)
    expected = {
        name: metrics.brier_score_loss(rows.disease, rows.score)
        for name, rows in table.groupby("group")
    }
    assert result.check == "brier_gap"
    assert result.to_frame().brier.to_dict() == pytest.approx(expected)
    assert result.low <= result.estimate < result.high
    assert result.estimate == pytest.approx(np.ptp([*expected.values()]))


def test_its_interval_is_of_patients_and_not_of_rows(brier):
    table = predictions(1000)
    errors = ((table.disease - table.score) ** 2)[table.group == "a"]
    for rows in (table, pd.concat([table] * 5, ignore_index=True)):
        group = run(fairtest.gap, rows, metric=brier).groups["a"]
        width = group["brier_high"] - group["brier_low"]
        assert width == pytest.approx(2 * 1.96 * errors.sem(), rel=0.2)


@pytest.mark.parametrize(
    "check", [fairtest.gap, fairtest.worst_group, partial(fairtest.decline, "new")]
)
def test_a_users_recall_agrees_with_our_tpr(check):
    table = predictions(2000, rows_per_patient=2)
    table["new"] = table.score + np.random.default_rng(0).normal(0, 0.1, len(table))
    own = fairtest.Metric("recall", recall, higher_is_better=True, output="decisions")
    theirs, ours = (run(check, table, metric=metric) for metric in (own, "tpr"))
    assert theirs.estimate == pytest.approx(ours.estimate)
    assert (theirs.low, theirs.high) == pytest.approx((ours.low, ours.high), abs=0.02)


def test_a_perfect_value_still_has_an_interval(brier):
    table = predictions(100)
    result = run(fairtest.worst_group, table.assign(score=table.disease), metric=brier)
    assert (result.check, result.estimate, result.higher_is_better) == ("worst_brier", 0, False)
    assert result.high > 0.05


@pytest.mark.parametrize(
    "check", [fairtest.gap, fairtest.worst_group, partial(fairtest.decline, "score")]
)
@pytest.mark.parametrize("value", [0.0, 0.3])
def test_a_metric_that_nothing_moves_is_not_measured(check, value):
    own = fairtest.Metric(
        "stuck", lambda _, score, **__: value + (score > 50).mean(), higher_is_better=False
    )
    assert "in every resample" in run(check, predictions(200), metric=own).unmeasured[0]


def test_a_group_in_which_it_is_undefined_stops_a_pass():
    table = predictions(900, "abc")
    table.loc[table.group == "c", "disease"] = 0
    own = fairtest.Metric("recall", recall, higher_is_better=True, output="decisions", needs="all")
    result = run(fairtest.gap, table, metric=own)
    assert result.groups["c"]["recall"] is None
    assert not result.within(1)


@pytest.mark.parametrize(
    ("name", "function", "keys", "message"),
    [
        ("mcc", metrics.matthews_corrcoef, {}, 'set output="decisions"'),
        ("bare", lambda truth, score: 0, {}, "sample_weight"),
        ("wide", lambda *_, **__: 3, {"range": (0, 1)}, "outside its `range`"),
        ("tpr", recall, {}, "uses the name tpr itself"),
        ("my metric", recall, {}, "letters, digits and underscores"),
        ("few", recall, {"needs": "postive"}, "Did you mean 'positive'"),
    ],
)
def test_mistakes_name_their_fix(name, function, keys, message):
    with pytest.raises(fairtest.InputError, match=message):
        run(
            fairtest.gap,
            predictions(60),
            metric=fairtest.Metric(name, function, higher_is_better=True, **keys),
        )


def test_its_checks_work_in_the_config_as_ours_do(project):
    with (project.path / "conftest.py").open("a") as conftest:
        conftest.write(
            "\nimport fairtest\n"
            "def squared(truth, score, sample_weight): return ((truth - score) ** 2).mean()\n"
            'fairtest.Metric("brier", squared, higher_is_better=False)\n'
        )
    config = """
        [models.m]
        scores = "score"
        [limits]
        brier_gap = 0.05
        worst_brier = 0.1
        [gate]
        require = ["brier_gap"]
        [[waivers]]
        check = "worst_brier"
        reason = "It is recalibrated on site."
        expires = 2999-01-01
    """
    ran, found = audit(project, predictions(6000), config)
    assert ran.ret == 0
    assert [found[check, "m"]["verdict"] for check in ("brier_gap", "worst_brier")] == [
        "pass",
        "fail",
    ]
    assert "brier" in (project.path / "fairtest-report" / "report.html").read_text()
    ran, _ = audit(project, predictions(), config.replace("brier_gap =", "breir_gap ="))
    assert ran.ret == 4
    assert "Did you mean 'brier_gap'" in ran.stderr.str() + ran.stdout.str()


def test_outputs_are_what_the_checks_judge():
    table = predictions()
    found = fairtest.outputs("score", dataset(table), label="disease")
    threshold = run(fairtest.tpr_gap, table).facts["threshold"]
    assert isinstance(found, fairtest.Outputs)
    assert found.answered.all()
    assert np.array_equal(found.scores, table.score)
    assert np.array_equal(found.decisions, table.score >= threshold)
