"""A value that one patient alone holds may be a file name or a note, and is named by its row."""

import numpy as np
import pandas as pd
import pytest

from fairtest import InputError, load_dataset
from fairtest.data import read_outputs

STRAY = "Error reading MRN770005.dcm"


def table(stray=STRAY):
    """The stray value is in data rows 1 and 2, which are one patient's."""
    cells = [stray, stray, *["Asian or Asian British", "no"] * 4]
    return pd.DataFrame({"who": np.arange(10) // 2, "x": cells, "y": ["a", "b"] * 5})


@pytest.mark.parametrize(
    "keys",
    [
        {"groups": ["x", "x*y"]},
        {"groups": ["x"], "exclude": {"x": ["Err*"]}},
        {"groups": ["x"], "merge": {"x": {"other": ["Err*"]}}},
    ],
)
def test_a_group_is_named_by_its_row(keys):
    said = load_dataset(table(), patient="who", **keys).info.model_dump_json()
    assert "MRN" not in said
    assert "data row 1" in said
    assert "Asian or Asian British" in said


def test_a_class_is_named_by_its_row_and_still_matched():
    data = load_dataset(table(), patient="who", labels={"x": {"kind": "classes"}})
    label = data.label("x")
    assert label.classes[1] == "the value of data row 1"
    assert read_outputs(data, "x", "x").values.tolist() == label.codes.tolist()


@pytest.mark.parametrize(
    "fail",
    [
        lambda load: load(labels=["x"]),
        lambda load: load(labels={"x": {"kind": "grades"}}),
        lambda load: load(labels={"x": {"kind": "classes", "choices": ["a", "b"]}}),
        lambda load: load(keep={"x": ["nothing"]}),
        lambda load: load().matches("x", "nothing"),
        lambda load: read_outputs(load(labels={"y": {"kind": "classes"}}), "x", "y"),
        lambda load: read_outputs(load(labels={"x": {"kind": "classes"}}), "y", "x"),
    ],
)
def test_an_error_names_it_by_its_row(fail):
    with pytest.raises(InputError, match="the value of data row 1") as error:
        fail(lambda **keys: load_dataset(table(), patient="who", **keys))
    assert "MRN" not in str(error.value)


@pytest.mark.parametrize(
    ("value", "is_shown"),
    [(value, True) for value in ("-1.0", "Other", "C3b", "MEL", "unclear")]
    + [(value, False) for value in ("770005", "Jo Doe", "Kowalski", "SMITH", "Li")],
)
def test_a_short_code_is_shown(value, is_shown):
    assert (value in load_dataset(table(value), patient="who").attribute("x").groups) == is_shown


def test_a_record_number_in_a_few_rows_is_not_shown_where_patients_are_unknown():
    assert "MRN" not in load_dataset(table(), groups=["x"]).info.model_dump_json()
