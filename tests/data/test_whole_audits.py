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


def test_a_series_that_follows_a_sorted_frame_by_position_is_an_error():
    table = pd.DataFrame({"y": TRUTH, "sex": SEX}).sample(frac=1, random_state=0)
    found = ((table.y == 1) & ((table.sex == "M") | (table.index % 2 == 0))).to_numpy(float)
    dataset = fairtest.load_dataset(table, labels=["y"])
    assert tprs(found, dataset)[0] == [0.5, 1]
    with pytest.raises(fairtest.InputError, match="to_numpy"):
        tprs(pd.Series(found), dataset)


def stored(table, **keys):
    dataset = fairtest.load_dataset(table, labels={"y": keys.pop("label", {})})
    return fairtest.load_model(**keys).scores(dataset, "y")


@pytest.mark.parametrize("scores", [{}, {"scores": "p"}])
@pytest.mark.parametrize("words", [(0, 1), ("no", "yes"), (False, True)])
def test_the_shipped_decisions_are_what_is_flagged(scores, words):
    table = pd.DataFrame({"y": TRUTH, "p": TRUTH * 0.9, "said": np.take(words, CALLED)})
    found = stored(table, decisions="said", **scores)
    assert found.flagged().tolist() == CALLED.tolist()
    assert found.values.tolist() == (table.p if scores else CALLED).tolist()


def test_decided_classes_go_before_the_likeliest():
    table = pd.DataFrame({"y": [*"abc"], "said": [*"bbc"], "a": 0.8, "b": 0.1, "c": 0.1})
    found = stored(table, label={"kind": "classes"}, scores=[*"abc"], decisions="said")
    assert (found.values.tolist(), found.probabilities.shape) == ([1, 1, 2], (3, 3))


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"decisions": "p"}, "name no class"), ({"decisions": "d", "threshold": 0.5}, "Keep the one")],
)
def test_decisions_are_no_scores_and_take_no_threshold(keys, message):
    with pytest.raises(fairtest.InputError, match=message):
        stored(pd.DataFrame({"y": TRUTH, "d": TRUTH, "p": TRUTH * 0.9}), scores="p", **keys)


@pytest.mark.parametrize("others", ["", "n/a"])
@pytest.mark.parametrize(
    ("blank", "values"), [("exclude", [np.inf, np.nan]), (0, [np.inf, 0]), (99, [99, 99])]
)
def test_an_infinite_distance_is_a_miss_and_no_blank(blank, values, others, saved):
    dataset = fairtest.load_dataset(saved(f"n,hd\n1,2.5\n2,inf\n3,{others}\n"))
    keys = {"column": "hd", "higher_is_better": False, "blank": blank}
    found = fairtest.load_model(per_case={"hd": keys}).per_case(dataset, "hd")
    np.testing.assert_array_equal(found.values, [2.5, *values])
