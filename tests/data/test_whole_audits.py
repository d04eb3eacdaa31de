"""Inputs that could move a result in silence or stop a sound audit, with their right values."""

import numpy as np
import pandas as pd
import pytest

import fairtest

SEX = np.repeat(["F", "M"], 200)
TRUTH = np.resize(np.repeat([1, 0], 100), 400)
CALLED = np.where(np.arange(400) % 5 == 0, 1 - TRUTH, TRUTH)


def tprs(model, dataset):
    gap = fairtest.tpr_gap(model, dataset, label="y", by="sex")
    return [row["tpr"] for row in gap.groups.values()], gap


@pytest.mark.parametrize(
    ("truths", "calls"),
    [
        (("benign", "malignant"), ("benign", "malignant")),
        (("benign", "malignant"), ("Benign ", "MALIGNANT")),
        (("benign", "malignant"), ("no", "yes")),
        (("nevus", "melanoma"), (0, 1)),
    ],
)
def test_predicted_classes_in_words(truths, calls, saved):
    table = pd.DataFrame({"sex": SEX, "y": np.take(truths, TRUTH), "p": np.take(calls, CALLED)})
    label = {"negative": truths[0], "positive": truths[1]}
    assert tprs("p", fairtest.load_dataset(saved(table), labels={"y": label}))[0] == [0.8, 0.8]


@pytest.mark.parametrize(("truth", "score"), [("", ""), ("-1", "NA"), ("unsure", "not run")])
def test_an_excluded_row_needs_no_score_and_is_counted(truth, score, saved):
    table = pd.DataFrame({"sex": [*SEX, "F"], "y": [*TRUTH, truth], "p": [*CALLED * 0.9, score]})
    dataset = fairtest.load_dataset(saved(table), labels={"y": {"exclude": [truth]}})
    assert tprs(fairtest.load_model(scores="p", threshold=0.5), dataset)[0] == [0.8, 0.8]
    assert [left.rows for left in dataset.info.left_out] == [1]


def test_a_series_that_follows_a_sorted_frame_by_position_is_doubted_in_the_result():
    table = pd.DataFrame({"y": TRUTH, "sex": SEX}).sample(frac=1, random_state=0)
    found = ((table.y == 1) & ((table.sex == "M") | (table.index % 2 == 0))).to_numpy(float)
    dataset = fairtest.load_dataset(table, labels=["y"])
    assert tprs(found, dataset)[0] == [0.5, 1]
    with pytest.warns(UserWarning, match="by index"):
        _, gap = tprs(pd.Series(found), dataset)
    assert any("to_numpy" in note for note in gap.notes)
