"""What a model is given of a row: an image with its text, an edited text, or a path."""

import numpy as np
import pandas as pd
import pytest

from fairtest import InputError, load_dataset
from fairtest.data import item_digest, parts_of, path_digest


def test_a_row_may_have_an_image_and_a_text():
    table = pd.DataFrame({"scan": [np.eye(4)] * 2, "note": ["cough", "fever"]})
    first, second = load_dataset(table, image="scan", text="note").items()
    assert parts_of(first) == (second.picture, "cough")
    assert item_digest(first) != item_digest(second)
    assert "cough" not in repr(first)
    with pytest.raises(InputError, match=r"data row 2\), the cell is blank"):
        load_dataset(table.assign(note=["cough", ""]), image="scan", text="note").items()


def test_edited_texts_change_the_judged_rows_and_nothing_else():
    table = pd.DataFrame({"note": [f"case {n}" for n in range(40)], "y": [0, 1] * 20})
    data = load_dataset(table, text="note", labels=["y"])
    edited = data.with_texts([f"{99 - n} edited" for n in range(40)])
    assert edited.items([0]) == [edited.frame.note[0]] == ["99 edited"]
    (training, _, test), (same, _, other) = data.training_split(), edited.training_split()
    assert training.items() == same.items()
    assert other.items() == [f"{99 - row} edited" for row in test.source_rows]


def test_paths_name_files_and_folders_that_are_no_pictures(saved, tmp_path):
    volume, series = saved(b"volume", "a.nii.gz"), saved(b"slice", "series/1").parent
    data = load_dataset(saved("scan\na.nii.gz\nseries\n"), image="scan")
    assert data.paths() == [volume, series]
    before = path_digest(series)
    saved(b"another", "series/2")
    assert len({before, path_digest(series), path_digest(volume)}) == 3
    with pytest.raises(InputError, match=r"data row 2\), the file is missing"):
        load_dataset(saved("scan\na.nii.gz\nlost\n", "other.csv"), image="scan").paths()


def test_validation_rows_need_no_training_rows():
    table = pd.DataFrame({"part": ["val"] * 10 + ["test"] * 30, "y": [0, 1] * 20})
    assert load_dataset(table, labels=["y"]).validation() is None
    split = {"column": "part", "test": "test", "validation": "val"}
    data = load_dataset(table, labels=["y"], split=split)
    training, validation, test = data.training_split()
    assert (len(data.validation()), len(validation), len(training) + len(test)) == (10, 10, 30)
