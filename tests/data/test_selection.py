"""Joining, filtering and resampling."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest import InputError, load_dataset

SCANS = pd.DataFrame(
    {
        "Path": [f"train/patient{n:02d}/view{row}.jpg" for row, n in enumerate([1, 2, 2, 3, 4])],
        "view": ["Frontal", "Frontal", "Lateral", "frontal", "Frontal"],
    }
)
BY_PATH = {"patient": "Path", "patient_pattern": r"patient\d+"}


def races(data):
    race = data.attribute("race")
    return [race.groups[code] for code in race.codes]


def test_a_workbook_is_joined_on_the_patient_for_every_table(tmp_path, saved):
    people = {"PATIENT": [f"patient{n:02d}" for n in (9, 3, 2, 1, 1)], "race": list("bbabb")}
    pd.DataFrame(people).to_excel(tmp_path / "people.xlsx", index=False)
    data = load_dataset(
        SCANS,
        **BY_PATH,
        demonstrations=saved("Path,view\npatient09/a.jpg,Frontal\npatient09/b.jpg,Lateral\n"),
        join={"table": tmp_path / "people.xlsx", "id": "PATIENT"},
        keep={"view": "Frontal"},
        groups=["race"],
    )
    assert races(data) == ["b", "a", "b", "missing"]
    assert (data.source_rows.tolist(), data.source_size) == ([0, 1, 3, 4], 5)
    assert [(out.reason, out.rows) for out in data.info.left_out] == [("view is not Frontal", 1)]
    assert "table lacks them: 1." in data.info.notes[0]
    assert races(data.few_shot_split()[0]) == ["b"]
    assert "Not used: 1 row (view is not Frontal)" in data.info.notes[1]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("id,race\npatient01,a\npatient01,b\n", "repeat the id.*'race'"),
        ("id,race\n1,a\n2,b\n", "No id in column 'Path'"),
        ("id,race\nPATIENT01,a\npatient02,b\n", "only in case or leading zeros"),
    ],
)
def test_a_doubtful_join_is_refused(people, message, saved):
    with pytest.raises(InputError, match=message):
        load_dataset(SCANS, **BY_PATH, join={"table": saved(people), "id": "id"})


def test_a_join_can_be_on_another_column(saved):
    join = {"table": saved("k,race\nLateral,a\nFrontal,b\n"), "id": "k", "on": "view"}
    assert races(load_dataset(SCANS[:3], join=join)) == ["b", "b", "a"]


def test_a_filter_that_leaves_nothing_lists_the_values():
    with pytest.raises(InputError, match=r"leaves no row.*'Frontal' \(3 rows\)"):
        load_dataset(SCANS, keep={"view": "AP"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"patient_pattern": "a"}, "needs `patient`"),
        ({"patient": "Path", "patient_pattern": "("}, "not a regular expression"),
        ({"bands": {"age": [60, 40]}}, "must rise"),
        ({"join": {"table": "t.csv", "id": "id"}}, "`join` needs"),
        ({"resample": {"rows": 5}}, "attribute to balance"),
    ],
)
def test_keys_that_disagree_are_explained(keys, message):
    with pytest.raises(InputError, match=message):
        load_dataset(SCANS, **keys)


def confounded(size, own_effect=0.0):
    """Synthetic: the model is worse on the old, and group b is older, sicker and smaller."""
    rng = np.random.default_rng(2)
    in_b = rng.random(size) < 0.35
    old = rng.random(size) < np.where(in_b, 0.8, 0.2)
    sick = rng.random(size) < np.where(in_b, 0.5, 0.3)
    return pd.DataFrame(
        {
            "race": np.where(in_b, "b", "a"),
            "age": np.where(old, 60, 20) + rng.integers(0, 30, size),
            "sick": sick,
            "score": sick * (np.where(old, 0.8, 2.5) - own_effect * in_b) + rng.normal(size=size),
        }
    )


def resampled(frame, **resample):
    keys = {"labels": "sick", "groups": ["race"], "bands": {"age": [60]}}
    return load_dataset(frame, resample=resample or None, **keys)


def test_a_gap_that_age_explains_shows_before_balancing_and_is_gone_after():
    def gap(frame, **resample):
        return fairtest.youden_gap("score", resampled(frame, **resample), label="sick", by="race")

    balance = {"by": "race", "match": ["age", "sick"]}
    assert gap(confounded(20_000)).low > 0.2
    assert gap(confounded(20_000), **balance).high < 0.1
    assert gap(confounded(20_000, own_effect=0.8), **balance).low > 0.1


def test_balanced_groups_have_the_size_and_make_up_that_was_asked_for():
    frame = confounded(2000)
    data = resampled(frame, by="race", match=["age", "sick"], rows=1500)
    counts = pd.crosstab([data.frame.age >= 60, data.frame.sick], data.frame.race)
    whole = frame.groupby([frame.age >= 60, frame.sick]).size()
    assert counts.a.tolist() == counts.b.tolist()
    assert counts.a.tolist() == pytest.approx((whole * 1500 / 2000).tolist(), abs=1)
    distinct = data.frame.index.nunique()
    assert (len(data), data.info.patients) == (3000, distinct)
    assert sum(out.rows for out in data.info.left_out) == 2000 - distinct
    assert f"{3000 - distinct:,} are copies" in data.info.notes[0]


def test_copies_do_not_narrow_an_interval():
    def width(rows):
        data = resampled(confounded(1500), by="race", rows=rows)
        group = fairtest.youden_gap("score", data, label="sick", by="race").groups["b"]
        return group["youden_j_high"] - group["youden_j_low"]

    assert width(10_000) == pytest.approx(width(1000), rel=0.15)


def test_an_equal_sample_repeats_no_row_while_there_are_enough():
    data = resampled(confounded(2000), by="race", rows=300)
    assert data.frame.race.value_counts().tolist() == [300, 300]
    assert data.frame.index.is_unique


def test_one_row_per_patient(predictions):
    data = load_dataset(predictions, patient="patient_id", resample={"one_per_patient": True})
    assert sorted(data.frame.patient_id) == sorted(set(predictions.patient_id))
    assert data.info.left_out[0].rows == 12
    assert set(data.source_rows % 2) == {0, 1}


def test_rows_without_a_match_are_counted_and_too_many_are_refused():
    frame = confounded(2000)
    lacking = frame[~((frame.race == "b") & (frame.age < 60) & frame.sick)]
    data = resampled(lacking, by="race", match=["age", "sick"])
    assert data.info.left_out[0].rows == ((lacking.age < 60) & lacking.sick).sum()
    with pytest.raises(InputError, match=r"would lose.*the group 'b'"):
        resampled(frame[(frame.race == "a") | (frame.age >= 60)], by="race", match=["age"])


def test_a_head_trains_on_plain_rows_and_is_judged_on_balanced_ones():
    training, validation, test = resampled(confounded(2000), by="race").training_split()
    assert training.frame.index.is_unique
    assert len(training) == pytest.approx(1200, abs=4)
    assert test.frame.race.value_counts().nunique() == 1
    assert not {*training.source_rows, *validation.source_rows} & {*test.source_rows}


def test_several_tables_are_joined_and_an_error_names_the_one_that_has_the_column(saved):
    join = [
        {"table": saved("scan,lesion\nb,\na,L1\n", "lesions.csv"), "id": "scan", "on": "scan"},
        {"table": saved("scan,sex\nb,M\na,F\n", "people.csv"), "id": "scan", "on": "scan"},
    ]
    table = saved("scan,y\na,0\nb,1\n")
    assert load_dataset(table, join=join).attribute("sex").codes.tolist() == [0, 1]
    with pytest.raises(InputError, match=r"'lesion' of lesions\.csv.*\(data row 1\)"):
        load_dataset(table, join=join, patient="lesion")
