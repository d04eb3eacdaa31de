"""Classes, grades and numbers: the labels, and a model's stored outputs for each."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from fairtest import InputError, NotApplicableError, load_dataset
from fairtest.data import as_outputs, read_outputs

NAMES = ["BCC", "MEL", "NV"]
CODES = np.arange(90) % 3
LOGITS = np.random.default_rng(0).normal(size=(90, 3)) + 3 * np.eye(3)[CODES]
CHANCES = softmax(LOGITS, axis=1)
CHOSEN = CHANCES.argmax(axis=1)
WORDS = np.array(NAMES)[CODES]


def dataset(truth, columns=None, **keys):
    return load_dataset(pd.DataFrame({"y": truth, **(columns or {})}), labels={"y": keys})


def outputs(truth, columns, **keys):
    return read_outputs(dataset(truth, columns, **keys), list(columns), "y")


def test_classes_are_sorted_unless_the_config_orders_them():
    label = dataset(["nv", "MEL", "NV ", ""], kind="classes", exclude=[""]).label("y")
    assert (label.classes, label.codes.tolist()) == (("MEL", "NV"), [1, 0, 1, -1])
    label = dataset(["mild", "none"], kind="grades", classes=["none", "mild", "severe"]).label("y")
    assert (label.choices, label.numbers.tolist()) == (("none", "mild", "severe"), [1, 0])
    with pytest.raises(NotApplicableError, match="not binary"):
        _ = label.truth


def test_grades_keep_their_numbers_and_any_step_that_no_row_has():
    assert dataset([1.0, 2.0, 4.0], kind="grades").label("y").classes == ("1", "2", "3", "4")
    assert dataset([2, 0.5, 0], kind="grades").label("y").numbers.tolist() == [2, 0.5, 0]


def test_a_number_is_read_as_people_write_it_and_exclusions_are_counted():
    data = dataset(["61,5", "058Y", "", "-1"], kind="number", exclude=["", -1])
    assert np.array_equal(data.label("y").numbers, [61.5, 58, np.nan, np.nan], equal_nan=True)
    assert [out.rows for out in data.info.left_out] == [2]


@pytest.mark.parametrize(
    ("truth", "keys", "message"),
    [
        (["mild", "severe"], {"kind": "grades"}, "lowest to the highest"),
        (["a", "b", ""], {"kind": "classes"}, r"blank in 1 row \(data row 3\)"),
        (["a", "b", "c"], {"kind": "classes", "classes": ["a", "b"]}, "'c' in 1 row"),
        (["a", "b", "c"], {"kind": "classes", "choices": ["A", "B"]}, "2 `choices` for 3"),
        (["a", "b", "c"], {}, 'add kind = "classes"'),
        (["a", "b"], {"kind": "classes", "positive": ["a"]}, "make a binary label"),
        (["1", "old"], {"kind": "number"}, r"has none in 1 row \(data row 2\)"),
        (range(201), {"kind": "classes"}, "2 to 200 classes"),
    ],
)
def test_a_label_that_is_unclear_is_refused_with_the_fix(truth, keys, message):
    with pytest.raises(InputError, match=message):
        dataset(truth, **keys)


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        ["prob_bcc", "prob_mel", "prob_nv"],
        ["BCC (p)", "MEL (p)", "NV (p)"],
        ["p0", "p1", "p2"],
    ],
)
@pytest.mark.parametrize("matrix", [CHANCES, LOGITS, 100 * CHANCES], ids=["p", "logit", "percent"])
def test_a_column_for_each_class_is_matched_by_name_in_any_order(names, matrix):
    found = outputs(WORDS, {names[n]: matrix[:, n] for n in (2, 0, 1)}, kind="classes")
    assert np.allclose(found.values, CHANCES)


def test_numbered_classes_are_told_from_other_numbers_in_a_name_and_from_positions():
    columns = {f"model1_prob_{n}": CHANCES[:, n] for n in (1, 2, 0)}
    for truth in (CODES, CODES + 1):
        assert np.allclose(outputs(truth, columns, kind="grades").values, CHANCES)


@pytest.mark.parametrize(
    "cell",
    [list, np.asarray, str, lambda row: str(row.tolist()), lambda row: str(list(row)),
     lambda row: f"tensor({row.tolist()}, device='cuda:0')"],
)  # fmt: skip
def test_a_list_in_one_cell_is_a_number_for_each_class(cell):
    column = {"p": [cell(row) for row in CHANCES]}
    assert np.allclose(outputs(WORDS, column, kind="classes").values, CHANCES)
    pairs = {"p": [cell(np.array([1 - p, p])) for p in CHANCES[:, 1]]}
    assert np.allclose(outputs(CODES == 1, pairs).values, CHANCES[:, 1])


@pytest.mark.parametrize("column", [CHANCES[:, [1, 0, 2]].tolist(), np.array([1, 0, 2])[CHOSEN]])
def test_numbered_outputs_in_another_order_are_refused_until_the_config_gives_it(column):
    with pytest.raises(InputError, match="their order is not BCC, MEL, NV"):
        outputs(WORDS, {"p": column}, kind="classes")
    values = outputs(WORDS, {"p": column}, kind="classes", classes=["MEL", "BCC", "NV"]).values
    assert (values if values.ndim == 1 else values.argmax(axis=1))[:3].tolist() == [1, 0, 2]


@pytest.mark.parametrize("said", [np.array(NAMES)[CHOSEN], CHOSEN, CHOSEN.astype(float)])
def test_predicted_classes_come_in_words_or_numbers(said):
    found = outputs(WORDS, {"pred": said}, kind="classes")
    assert found.decided
    assert found.values.tolist() == CHOSEN.tolist()


def test_a_grader_that_gives_fractions_is_taken_to_the_nearest_grade():
    found = outputs([0, 1, 2], {"pred": [-0.7, 1.6, 3.2]}, kind="grades")
    assert (found.values.tolist(), len(found.notes)) == ([0, 2, 2], 1)


@pytest.mark.parametrize("scale", [1, 100])
def test_one_probability_is_no_grade(scale):
    with pytest.raises(InputError, match="make a binary label"):
        outputs(CODES, {"p": scale * CHANCES[:, 2]}, kind="grades")


def test_columns_in_words_stand_for_numbered_classes_if_the_rows_bear_their_order_out():
    columns = dict(zip(NAMES, CHANCES.T, strict=True))
    for truth in (CODES, CODES + 1):
        assert np.allclose(outputs(truth, columns, kind="classes").values, CHANCES)
    with pytest.raises(InputError, match="`choices`"):
        outputs(np.array([1, 0, 2])[CODES], columns, kind="classes")


def test_a_model_that_counts_from_0_is_read_by_the_label_s_choices():
    with pytest.raises(InputError, match="`choices`"):
        outputs(CODES + 1, {"pred": CHOSEN}, kind="grades")
    found = outputs(CODES + 1, {"pred": CHOSEN}, kind="grades", choices=["0", "1", "2"])
    assert found.values.tolist() == CHOSEN.tolist()


def test_a_binary_label_made_from_classes_sums_their_probabilities():
    keys = {"positive": ["MEL", "BCC"], "negative": ["NV"]}
    every = dict(zip(NAMES, LOGITS.T, strict=True))
    for columns in (every, {"MEL": CHANCES[:, 1], "BCC": CHANCES[:, 0]}, {"p": CHANCES.tolist()}):
        assert np.allclose(outputs(WORDS, columns, **keys).values, 1 - CHANCES[:, 2])
    said = outputs(WORDS, {"pred": np.array(NAMES)[CHOSEN]}, **keys)
    assert (said.decided, said.values.tolist()) == (True, (CHOSEN != 2).tolist())
    coded = outputs(CODES, {"pred": CHOSEN}, positive=[1], negative=[0, 2])
    assert coded.values.tolist() == (CHOSEN == 1).tolist()


def test_a_live_models_classes_are_matched_as_stored_ones_are():
    data = dataset(WORDS, kind="classes")
    assert np.allclose(as_outputs(data, "y", LOGITS[:, ::-1], NAMES[::-1]).values, CHANCES)
    assert as_outputs(data, "y", WORDS).values.tolist() == CODES.tolist()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"BCC": CHANCES[:, 0], "MEL": CHANCES[:, 1]}, "no column for the class NV"),
        ({"BCC": 0.1, "MEL": 0.2, "NV": 0.3, "UNK": 0.4}, "do not each name a class"),
        ({"p": [[0.5, 0.5]] * 90}, "2 numbers a row, and the label 'y' has 3"),
        ({"p": ["[0.5, 0.5]", "[1]"] * 45}, "of one length"),
        ({"pred": ["MEL", "AK"] * 45}, "45 rows .* name no class"),
        ({"pred": CHANCES[:, 0]}, "a column for each class"),
    ],
)
def test_outputs_that_do_not_fit_the_classes_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        outputs(WORDS, columns, kind="classes")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, [0.2, 0.9, None]),
        ({}, ["no", "yes", "not run"]),
        ({}, ["[0.8, 0.2]", "[0.1, 0.9]", ""]),
        ({"kind": "classes"}, ["0", "1", ""]),
        ({"kind": "number"}, ["0.2", "0.9", "NA"]),
    ],
)
def test_a_row_without_a_label_needs_no_output(keys, said):
    assert outputs(["0", "1", ""], {"p": said}, exclude=[""], **keys).values[
        :2
    ].round().tolist() == [0, 1]
    with pytest.raises(InputError, match=r"data row 3\)"):
        outputs(["0", "1", "1"], {"p": said}, **keys)


def test_nor_an_id_in_the_file_of_outputs():
    data = dataset(["0", "1", ""], {"scan": list("abc")}, exclude=[""])
    scores = pd.DataFrame({"scan": ["b", "a"], "p": [0.9, 0.2]})
    for found in (
        read_outputs(data, "p", "y", table=scores, id="scan"),
        read_outputs(data, scores.set_index("scan").p, "y"),
    ):
        assert np.array_equal(found.values, [0.2, 0.9, np.nan], equal_nan=True)


def test_scores_keep_the_precision_that_they_were_made_in(tmp_path):
    frame = pd.DataFrame({"y": [0, 1], "p": np.float32([0.1, 0.7])})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "short.csv")
    frame.astype(float).to_csv(tmp_path / "widened.csv")
    for table in (frame, frame.astype({"p": "Float32"}), *tmp_path.iterdir()):
        for source in ("p", frame.p.to_numpy(), frame.p.tolist(), frame.p.astype(np.float16)):
            values = read_outputs(load_dataset(table), source, "y").values
            assert values[1] == values.dtype.type(0.7)


@pytest.mark.parametrize("reset", ["scores", "table"])
def test_an_index_that_disagrees_with_position_is_an_error_with_both_fixes(reset):
    table = pd.DataFrame({"y": [1, 0, 1, 0]}).sort_values("y")
    scores = table.y.astype(float)
    assert not read_outputs(load_dataset(table), scores, "y").notes
    if reset == "table":
        table = table.reset_index(drop=True)
    else:
        scores = scores.reset_index(drop=True)
    with pytest.raises(InputError, match=r"to_numpy\(\).*loc\[table.index\]"):
        read_outputs(load_dataset(table), scores, "y")
    for fixed in (scores.to_numpy(), scores.loc[table.index]):
        assert read_outputs(load_dataset(table), fixed, "y").values.tolist() == list(fixed)
