"""Table 2 of Glocker et al. (2023), from the authors' samples."""

import pytest

import fairtest

CONFIG = """
[dataset]
table = '{table}'
patient = "patient_id"
groups = ["race", "sex"]

[models.backbone]
modes = ["PCA Mode 1", "PCA Mode 2", "PCA Mode 3", "PCA Mode 4"]

[embedding_shift]
contrast = {{ column = "disease", between = ["No Finding", "Pleural Effusion"] }}
tsne = false
"""
PAIRS = [
    ("No Finding", "Pleural Effusion"),
    ("Asian", "White"),
    ("Asian", "Black"),
    ("Black", "White"),
    ("Female", "Male"),
]
PUBLISHED = {
    "cxr-foundation": [
        [0, 0.962124, 0.000027, 0.000308, 0],
        [0, 0.001297, 0, 0.004345, 0.001297],
        [0, 0, 0, 1, 0],
        [1, 0, 0, 0.000178, 0],
    ],
    "chexpert-model": [
        [0, 1, 0.020582, 0.398892, 1],
        [0.012141, 1, 0, 0, 0.263349],
        [0, 0.024602, 0.290201, 1, 1],
        [0.123292, 1, 0.398892, 0.161457, 0.147430],
    ],
}


def audit(reference_data, folder, backbone, by):
    table = reference_data / "chexpert-samples" / f"{backbone}.embeddings.csv"
    config = folder / "fairtest.toml"
    config.write_text(CONFIG.format(table=table))
    return fairtest.embedding_shift("backbone", config, by=by)


@pytest.mark.parametrize("backbone", PUBLISHED)
def test_a_config_alone_gives_the_published_p_values(reference_data, tmp_path, backbone):
    found = {
        (test["mode"], tuple(test["groups"])): round(test["p_rows"], 6)
        for by in ("race", "sex")
        for test in audit(reference_data, tmp_path, backbone, by).comparisons
    }
    assert found == {
        (mode, pair): p_value
        for mode, row in enumerate(PUBLISHED[backbone], start=1)
        for pair, p_value in zip(PAIRS, row, strict=True)
    }


def test_the_foundation_model_fails_by_race(reference_data, tmp_path):
    shift = audit(reference_data, tmp_path, "cxr-foundation", "race")
    assert shift.estimate == pytest.approx(0.223)
    assert shift.within(0.10).status == "fail"
    by_race = [test for test in shift.comparisons if not test["contrast"]]
    assert min(test["p_patients"] for test in by_race) < 1e-6
    assert all(test["p_patients"] >= test["p_rows"] for test in by_race)
