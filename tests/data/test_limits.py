"""Input that is large is read leanly; past a limit, it is refused before it is unpacked."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from fairtest import InputError, load_dataset
from fairtest.data import read_embeddings

VECTORS = np.random.default_rng(0).normal(size=(24, 130))


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_decompression_bomb_is_refused(pack, saved, monkeypatch):
    monkeypatch.setattr("fairtest.data.limits.ALWAYS_UNPACKED", 1_000_000)
    with pytest.raises(InputError, match="more than 200 times its size"):
        load_dataset(saved(pack(b"0" * 3_000_000)))


@pytest.mark.parametrize(
    ("cell", "rows", "message"),
    [("a", 10_000_001, "10,000,001 rows, and the limit"), ("a" * 10**5, 10**5, "more than 4 GB")],
    ids=["rows", "one long text in every row"],
)
def test_a_small_parquet_file_of_a_vast_table_is_refused(cell, rows, message, tmp_path):
    cells = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [cell])
    pyarrow.parquet.write_table(pa.table({"a": cells}), tmp_path / "t.pq", store_schema=False)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / "t.pq")


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "score"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        load_dataset(tmp_path / "t.xlsx")


def test_too_many_columns_or_features_are_refused(predictions, saved):
    with pytest.raises(InputError, match="40,001 columns, and the limit"):
        load_dataset(saved("\n".join(",".join(mark * 40_001) for mark in "a1")))
    with pytest.raises(InputError, match="32,769 wide, and the limit"):
        read_embeddings(load_dataset(predictions), np.zeros((24, 32_769), np.int8))


@pytest.fixture
def wide(predictions):
    features = pd.DataFrame(VECTORS).add_prefix("emb_")
    return pd.concat([predictions.iloc[:, :3], features, predictions.iloc[:, 3:]], axis=1)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(sep="\t", lineterminator="\r\n").encode("utf-8-sig"),
        lambda frame: frame.to_csv().encode("cp1252"),
        lambda frame: frame.to_csv(decimal=","),
        lambda frame: frame[:9].to_csv() + "," * 137 + "\n\n" + frame[9:].to_csv(),
        lambda frame: frame.assign(scan="two\nlines").to_csv(),
    ],
)
def test_a_table_with_embeddings_reads_as_any_other(save, wide, saved, monkeypatch):
    monkeypatch.setattr("fairtest.data.delimited._BLOCK_BYTES", 20_000)
    data = load_dataset(saved(save(wide)), keep={"sex": "Female"})
    matrix, rows = read_embeddings(data, "emb_*")
    women = wide[wide.sex == "Female"]
    assert np.array_equal(matrix[rows], VECTORS[women.index])
    assert data.frame[["patient_id", "race"]].to_dict() == women[["patient_id", "race"]].to_dict()


@pytest.mark.parametrize("bad", ["", "nan", "failed"])
def test_a_bad_cell_among_embeddings_is_named(bad, wide, saved):
    data = load_dataset(saved(wide.assign(emb_7=[*VECTORS[:23, 7], bad])))
    with pytest.raises(InputError, match=r"data row 24\)"):
        read_embeddings(data, "emb_*")
