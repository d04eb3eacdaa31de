"""Every figure against scikit-learn's or pandas'."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import fairtest
from tests.checks.scores.kinds.samples import LESIONS, by_group, cases, dataset

quadratic_kappa = partial(metrics.cohen_kappa_score, weights="quadratic", labels=range(5))
REFERENCES = [
    ("accuracy", "lesion", "called", metrics.accuracy_score),
    ("balanced_accuracy", "lesion", "called", metrics.balanced_accuracy_score),
    ("accuracy", "grade", "graded", metrics.accuracy_score),
    ("balanced_accuracy", "grade", "graded", metrics.balanced_accuracy_score),
    ("kappa", "grade", "graded", quadratic_kappa),
    ("mae", "grade", "graded", metrics.mean_absolute_error),
    ("mae", "age", "estimated", metrics.mean_absolute_error),
    ("mean_error", "age", "estimated", lambda truth, output: (output - truth).mean()),
]
tables = st.builds(
    cases,
    rows=st.integers(240, 400),
    groups=st.sampled_from(["ab", "abc"]),
    seed=st.integers(0, 1000),
    rows_per_patient=st.integers(1, 3),
    right=st.floats(0.4, 1),
)


def expected(table, figure):
    return pytest.approx({name: figure(rows) for name, rows in table.groupby("group")})


@settings(max_examples=8)
@given(tables)
def test_each_group_has_scikit_learns_value(table):
    data = dataset(table)
    for metric, label, column, reference in REFERENCES:
        gap = fairtest.gap(column, data, metric=metric, label=label, by="group")
        values = {
            name: reference(rows[label], rows[column]) for name, rows in table.groupby("group")
        }
        assert by_group(gap, metric) == pytest.approx(values)
        assert gap.estimate == pytest.approx(np.ptp([*values.values()]))
        assert gap.low <= gap.estimate < gap.high


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("tpr", lambda rows, c: metrics.recall_score(rows.lesion == c, rows.called == c)),
        ("fpr", lambda rows, c: (rows.called[rows.lesion != c] == c).mean()),
        ("ppv", lambda rows, c: metrics.precision_score(rows.lesion == c, rows.called == c)),
        ("f1", lambda rows, c: metrics.f1_score(rows.lesion == c, rows.called == c)),
        ("auc", lambda rows, c: metrics.roc_auc_score(rows.lesion == c, rows[c])),
    ],
)
def test_each_class_against_the_rest(metric, reference):
    table = cases(600, "abc", right=0.6)
    model = fairtest.load_model(scores=LESIONS)
    gap = fairtest.gap(model, dataset(table), metric=metric, label="lesion", by="group")
    values = {
        (f"class {name}", group): reference(rows, name)
        for name in LESIONS
        for group, rows in table.groupby("group")
    }
    assert {(row[0], row[1]): row[2] for row in gap.tables[0].rows} == pytest.approx(values)
    assert gap.estimate == pytest.approx(
        np.ptp(np.reshape([*values.values()], (3, 3)), axis=1).max()
    )


def test_the_confusion_table_is_scikit_learns():
    table = cases(300)
    gap = fairtest.gap("called", dataset(table), metric="accuracy", label="lesion", by="group")
    (confusion,) = (each for each in gap.tables if each.is_confusion)
    rows = table[table["group"] == "b"]
    counts = [row[2:] for row in confusion.rows if row[0] == "b"]
    assert counts == metrics.confusion_matrix(rows["lesion"], rows["called"]).tolist()


def test_a_grade_that_no_row_has_still_counts_as_a_step():
    table = cases(600, right=0.6).query("grade != 2 and graded != 2")
    gap = fairtest.gap("graded", dataset(table), metric="kappa", label="grade", by="group")
    assert by_group(gap, "kappa") == expected(table, lambda x: quadratic_kappa(x.grade, x.graded))


def test_balanced_accuracy_of_a_binary_label():
    table = cases(400).assign(high=lambda x: x["grade"] > 2, said=lambda x: 1 * (x["graded"] > 2))
    data = dataset(table, {})
    gap = fairtest.gap("said", data, metric="balanced_accuracy", label="high", by="group")
    reference = expected(table, lambda x: metrics.balanced_accuracy_score(x.high, x.said))
    assert by_group(gap, "balanced_accuracy") == reference


def test_a_binary_label_from_classes_sums_their_probabilities():
    table = cases(600, right=0.6)
    labels = {"cancer": {"column": "lesion", "positive": ["BCC", "MEL"], "negative": ["NV"]}}
    model = fairtest.load_model(scores=LESIONS)
    gap = fairtest.auc_gap(model, dataset(table, labels), label="cancer", by="group")
    reference = expected(table, lambda x: metrics.roc_auc_score(x.lesion != "NV", x.BCC + x.MEL))
    assert by_group(gap, "auc") == reference


def test_figures_and_selection_need_no_label():
    table = cases(400)
    figures = {"dice": "Dice", "hd95": {"column": "hd", "higher_is_better": False}}
    model = fairtest.load_model(per_case=figures, scores="score", threshold=0.7)
    data = dataset(table, {})
    dice = fairtest.worst_group(model, data, metric="dice", by="group")
    distance = fairtest.worst_group(model, data, metric="hd95", by="group")
    assert dice.estimate == pytest.approx(table.groupby("group")["Dice"].mean().min())
    assert distance.estimate == pytest.approx(table.groupby("group")["hd"].mean().max())
    assert (dice.higher_is_better, distance.higher_is_better) == (True, False)
    selected = fairtest.selection_rate_gap(model, data, by="group")
    assert by_group(selected, "selection_rate") == expected(
        table, lambda x: (x.score >= 0.7).mean()
    )


@pytest.mark.parametrize(
    ("label", "column", "output", "function"),
    [
        ("grade", "graded", "decisions", lambda t, p, sample_weight: np.mean(abs(t - p) <= 1)),
        ("age", "estimated", "scores", lambda t, p, sample_weight: np.mean((t - p) ** 2) ** 0.5),
    ],
)
def test_a_users_metric_gets_grades_and_numbers(label, column, output, function):
    table = cases(400, right=0.5).assign(grade=lambda x: x.grade + 1, graded=lambda x: x.graded + 1)
    metric = fairtest.Metric("mine", function, higher_is_better=False, output=output)
    gap = fairtest.gap(column, dataset(table), metric=metric, label=label, by="group")
    assert by_group(gap, "mine") == expected(table, lambda x: function(x[label], x[column], None))
    assert gap.low <= gap.estimate < gap.high


def test_a_users_metric_gets_a_probability_for_each_class():
    def of_the_truth(truth, probabilities, sample_weight):
        return probabilities[np.arange(len(truth)), truth].mean()

    table = cases(300)
    metric = fairtest.Metric("mine", of_the_truth, higher_is_better=True, output="probabilities")
    model = fairtest.load_model(scores=LESIONS)
    gap = fairtest.gap(model, dataset(table), metric=metric, label="lesion", by="group")
    reference = expected(table, lambda x: np.mean([row[row.lesion] for _, row in x.iterrows()]))
    assert by_group(gap, "mine") == reference


@pytest.mark.parametrize("patients", [True, False])
def test_the_order_of_the_rows_moves_nothing(patients):
    table = cases(300, right=0.6).drop(columns=[] if patients else "patient")
    both = dataset(table), dataset(table.sample(frac=1, random_state=1))
    for metric, label, column, _ in REFERENCES:
        first, second = (
            fairtest.gap(column, data, metric=metric, label=label, by="group") for data in both
        )
        assert first.groups == second.groups
        assert (first.low, first.high) == (second.low, second.high)


def test_an_interval_follows_the_unit():
    table = cases(300)
    years, tiny = (
        fairtest.gap("estimated", dataset(rows), metric="mae", label="age", by="group")
        for rows in (table, table.assign(age=table.age * 1e-6, estimated=table.estimated * 1e-6))
    )
    assert tiny.high == pytest.approx(years.high * 1e-6, rel=1e-4)
