import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairtest

CONFIGS = Path(__file__).parents[2] / "configs"
# The spellings of the real workbook, and what each must become.
RACES = {
    "White": "White",
    "White, non-Hispanic": "White",
    "White or Caucasian": "White",
    "Black or African American": "Black",
    "Black, Hispanic": "Black",
    "Asian": "Asian",
    "Asian - Historical Conv": "Asian",
    "Native Hawaiian or Other Pacific Islander": None,
    "Patient Refused": None,
    "": None,
}


def load(name, folder, *, paper_split=False):
    text = (CONFIGS / name).read_text()
    if paper_split:
        text = re.sub(r"(?m)^table = .*\n", "", text)
        text = re.sub(r"(?m)^# (table|demonstrations) = ", r"\1 = ", text)
    (folder / "fairtest.toml").write_text(text)
    return fairtest.load_dataset(folder / "fairtest.toml")


def stand_in_images(folder, names):
    rng = np.random.default_rng(0)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8), dtype=np.uint8)).save(folder / name)


def stand_in_workbook(folder, patients):
    races = dict(zip(patients, np.resize(list(RACES), len(patients)), strict=True))
    sheet = pd.DataFrame({"PATIENT": list(races), "PRIMARY_RACE": list(races.values())})
    sheet = sheet.assign(GENDER="Female", AGE_AT_CXR=50, ETHNICITY="Unknown")
    sheet[::-1].to_excel(folder / "CHEXPERT DEMO.xlsx", index=False)
    return races


def copy_splits(reference_data, folder, pattern):
    paths = list((reference_data / "biasicl-splits").glob(pattern))
    return pd.concat(pd.read_csv(shutil.copy(path, folder)) for path in paths)


def group_names(dataset, by):
    attribute = dataset.attribute(by)
    return [attribute.groups[code] if code >= 0 else None for code in attribute.codes]


def counts(dataset, label, by):
    """Per group, its rows and its positives."""
    truth = pd.Series(dataset.label(label).truth).groupby(np.array(group_names(dataset, by)))
    return {group: (len(values), values.sum()) for group, values in truth}


def test_biasicl_s_ddi_split(reference_data, tmp_path):
    stand_in_images(tmp_path, copy_splits(reference_data, tmp_path, "ddi_*")["DDI_file"])
    dataset = load("ddi.toml", tmp_path, paper_split=True)
    pool, queries = dataset.few_shot_split()
    assert (len(pool.items()), len(queries.items())) == (311, 104)
    assert counts(queries, "malignant", "skin_tone") == {"FST I-II": (52, 12), "FST V-VI": (52, 14)}
    assert sorted(n for _, n in counts(pool, "malignant", "skin_tone").values()) == [34, 37]

    result = fairtest.group_base_rate_sensitivity(
        "demo:fair", dataset, label="malignant", by="skin_tone"
    )
    (note,) = [note for note in result.notes if "pool is short" in note]
    assert all(figure in note for figure in ("34", "37", "40"))


def test_biasicl_s_chexpert_split(reference_data, tmp_path):
    paths = copy_splits(reference_data, tmp_path, "chexpert_*")["Path"]
    stand_in_images(tmp_path, paths)
    races = stand_in_workbook(tmp_path, paths.str.split("/").str[2].unique())
    pool, queries = load("chexpert.toml", tmp_path, paper_split=True).few_shot_split()
    for rows, size, patients in [(pool, 400, 390), (queries, 100, 97)]:
        assert (len(rows.items()), rows.info.patients) == (size, patients)
        half = (size / 2, size / 4)
        assert counts(rows, "pneumothorax", "Sex") == {"Female": half, "Male": half}
        expected = [RACES[races[path.split("/")[2]]] for path in rows.frame["Path"]]
        assert group_names(rows, "PRIMARY_RACE") == expected


def test_ddi_as_distributed(tmp_path):
    files = [f"{n:06d}.png" for n in range(1, 7)]
    table = {"DDI_file": files, "skin_tone": [12, 34, 56] * 2, "malignant": [True, False] * 3}
    pd.DataFrame(table).to_csv(tmp_path / "ddi_metadata.csv")
    stand_in_images(tmp_path, files)
    dataset = load("ddi.toml", tmp_path)
    assert len(dataset.items()) == 4
    assert counts(dataset, "malignant", "skin_tone") == {"FST I-II": (2, 1), "FST V-VI": (2, 1)}
    assert [left.rows for left in dataset.info.left_out] == [2]


@pytest.fixture
def chexpert(tmp_path):
    patients = [f"patient{n:05d}" for n in range(1, 13)]
    table = pd.DataFrame(
        {
            "Path": f"CheXpert-v1.0/train/{patient}/study1/view1_{view.lower()}.jpg",
            "Sex": ["Female", "Male", "Female", "Unknown"][n % 4],
            "Age": 20 + 5 * n,
            "Frontal/Lateral": view,
            "Pneumothorax": [1.0, 0.0, -1.0, None][n % 4],
        }
        for n, patient in enumerate(patients)
        for view in ("Frontal", "Lateral")
    )
    stand_in_images(tmp_path, table["Path"])
    stand_in_workbook(tmp_path, patients[:10])
    table.to_csv(tmp_path / "CheXpert-v1.0/train.csv", index=False)
    return load("chexpert.toml", tmp_path)


def test_chexpert_as_distributed(chexpert):
    assert len(chexpert.items()) == chexpert.info.patients == 12
    assert list(chexpert.label("pneumothorax").truth) == [1, 0, 0, 0] * 3
    assert group_names(chexpert, "PRIMARY_RACE") == [*RACES.values(), None, None]
    assert chexpert.attribute("Sex").groups == ("Female", "Male")


def test_chexpert_s_line_for_glocker_s_cohort_keeps_the_non_hispanic(chexpert, tmp_path):
    sheet = pd.read_excel(tmp_path / "CHEXPERT DEMO.xlsx", engine="calamine")
    sheet.loc[:2, "ETHNICITY"] = ["Non-Hispanic/Non-Latino", "Not Hispanic", "Hispanic/Latino"]
    sheet.loc[:1, "PRIMARY_RACE"] = ["Asian", "White"]
    sheet.to_excel(tmp_path / "CHEXPERT DEMO.xlsx", index=False)
    config = tmp_path / "fairtest.toml"
    config.write_text(re.sub(r"(?m)^keep = .*\n(# .*\n)# keep", r"\1keep", config.read_text()))
    assert len(fairtest.load_dataset(config)) == 2


def test_chexpert_s_exclusions_are_counted(chexpert):
    # Lateral views; unknown sex; other races; a blank race or no entry in the workbook.
    assert sorted(left.rows for left in chexpert.info.left_out) == [2, 3, 3, 12]
