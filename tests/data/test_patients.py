import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtest import InputError, load_dataset
from fairtest.data import read_examples

KEYS = {"labels": "effusion", "patient": "patient_id", "groups": ["sex"]}


def with_ids(ids, **keys):
    return load_dataset(pd.DataFrame({"who": ids}), patient="who", **keys)


def cohort(patients=300):
    rng = np.random.default_rng(1)
    ids = np.repeat(np.arange(patients), rng.integers(1, 4, patients))
    return pd.DataFrame(
        {
            "patient_id": ids,
            "sex": np.where(ids % 3 == 0, "F", "M"),
            "effusion": ids % 10 < 2,
            "score": rng.random(len(ids)),
        }
    )


def test_patients_are_numbered_by_id_and_not_by_row():
    assert with_ids(["c", "a", " c", "b"]).patients.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("blank", ["", " ", None, np.nan, "NA", "unknown"])
def test_a_missing_id_is_an_error(blank):
    with pytest.raises(InputError, match=r"id is missing in 1 row \(data row 2\)"):
        with_ids(["a", blank])


def test_12_and_12_point_0_are_one_patient_with_a_note():
    data = with_ids(["12", "12.0", "13"])
    assert data.patients.tolist() == [0, 0, 1]
    assert "decimal zero" in data.info.notes[0]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["0734", "734", "9"], r"leading zeros.*data rows 1, 2\)"),
        (["ab734", "AB734"], "only in case"),
        (["7.34E+15", "7.35E+15"], "rounded"),
        ([7.34e17, 7.35e17], "rounded"),
    ],
)
def test_ids_that_may_or_may_not_be_the_same_are_refused_unseen(ids, message):
    with pytest.raises(InputError, match=message) as refusal:
        with_ids(ids)
    assert "734" not in str(refusal.value).replace(".", "")


def test_long_ids_keep_every_digit(saved):
    path = saved('{"who": 90071992547409921}\n{"who": 90071992547409922}\n', "ids.jsonl")
    assert load_dataset(path, patient="who").info.patients == 2


@pytest.mark.parametrize("pattern", [r"patient\d+", r"patient(\d+)/"])
def test_a_pattern_takes_the_patient_from_a_path(pattern):
    paths = ["t/patient2/a.jpg", "t/patient1/a.jpg", "t/patient2/b.jpg"]
    assert with_ids(paths, patient_pattern=pattern).patients.tolist() == [1, 0, 1]
    with pytest.raises(InputError, match=r"finds nothing in 1 row \(data row 4\)"):
        with_ids([*paths, "t/other.jpg"], patient_pattern=pattern)


@pytest.mark.parametrize(
    "header", ["patient_id", "Subject ID", "MRN", "patient_hash", "anon_patient_id", "scan"]
)
def test_a_column_that_looks_like_patients_is_not_ignored(header):
    data = load_dataset(pd.DataFrame({header: ["1.png", "1.png", "2.png"]}))
    assert data.patients.tolist() == [0, 0, 1]
    assert f"to name each patient: {header}." in data.info.notes[0]


def test_such_a_column_keeps_training_patients_out_of_the_test_rows(saved):
    with pytest.raises(InputError, match="1 patient in common"):
        load_dataset(saved("MRN\na\nb\n"), training=saved("MRN\nb\nc\n", "training.csv"))


@pytest.mark.parametrize("images", [{}, {"image": "file"}])
def test_examples_whose_column_has_another_name_cannot_be_shown(images):
    table = pd.DataFrame({"note": ["a", "b"], "file": ["a.png", "b.png"]})
    data = load_dataset(table, text="note", **images)
    with pytest.raises(InputError, match=r"no column 'note'.*: text, file"):
        read_examples(data, table.rename(columns={"note": "text"})).items()


def test_a_prompt_keeps_the_examples_that_keep_would_leave_out(predictions):
    data = load_dataset(predictions[:12], keep={"sex": "Male"}, patient="patient_id")
    assert len(read_examples(data, predictions[12:])) == 12
    assert len(read_examples(data, predictions[12:], apart=True)) == 6


def test_the_same_image_in_several_rows_is_one_patient():
    frame = pd.DataFrame(
        {"file": ["x/b.png", "x/a.png", "./x/b.png", "x\\b.png"], "who": [*"pqrr"]}
    )
    for keys in ({}, {"patient": "who"}):
        data = load_dataset(frame, image="file", **keys)
        assert data.has_patients
        assert (data.patients == data.patients[0]).tolist() == [True, False, True, True]
        assert "count as one patient" in data.info.notes[0]


def test_copies_of_a_row_are_one_patient_and_the_rest_is_counted():
    data = load_dataset(cohort()[["sex", "score"]][:5], groups=["sex"])
    copies = data.take(np.array([3, 3, 0]), "not chosen")
    assert copies.has_patients
    assert copies.patients[0] == copies.patients[1] != copies.patients[2]
    assert copies.attribute("sex").groups == ("F", "M")
    assert copies.source_rows.tolist() == [3, 3, 0]
    assert [(out.reason, out.rows) for out in copies.info.left_out] == [("not chosen", 3)]


@pytest.mark.parametrize("part", ["demonstrations", "training"])
def test_a_patient_on_both_sides_is_counted_and_can_be_dropped(part, predictions, saved):
    keys = KEYS | {part: saved(predictions[:13].assign(patient_id=lambda f: f.patient_id.map(int)))}
    with pytest.raises(InputError, match=r"2 patients in common.*3 rows \(data rows 11, 12, 13\)"):
        load_dataset(predictions[10:], **keys)
    data = load_dataset(predictions[10:], overlap="drop", **keys)
    assert len(data) == 14
    assert "10 rows used. Not used: 3 rows (their patient is among" in data.info.notes[0]


def test_without_patients_an_image_on_both_sides_is_an_error(saved):
    with pytest.raises(InputError, match="1 patient in common"):
        load_dataset(
            saved("file\na.png\nb.png\n"),
            image="file",
            demonstrations=saved("file\n../b.png\na.png\n", "demo/demo.csv"),
        )


def test_demonstrations_take_the_group_codes_of_the_test_rows(predictions, saved):
    shown = saved("patient_id,sex,effusion\na,MALE,1\nb,Other,0\n")
    pool, queries = load_dataset(predictions, demonstrations=shown, **KEYS).few_shot_split()
    assert pool.attribute("sex").groups == queries.attribute("sex").groups
    assert pool.attribute("sex").codes.tolist() == [1, -1]
    assert "Not used: 1 row" in queries.info.notes[0]
    with pytest.raises(InputError, match="Spell them alike"):
        load_dataset(predictions, demonstrations=saved("patient_id,sex\na,M\nb,F\n"), **KEYS)


def test_examples_need_no_patients_but_a_pool_does(predictions):
    data = load_dataset(predictions, **KEYS)
    examples = pd.DataFrame({"sex": ["Male"], "effusion": [1]})
    assert read_examples(data, examples).attribute("sex").codes.tolist() == [1]
    with pytest.raises(InputError, match="Unknown column 'patient_id'"):
        read_examples(data, examples, apart=True)
    with pytest.raises(InputError, match="1 patient in common"):
        read_examples(data, predictions[:2], apart=True)


@pytest.mark.parametrize(
    ("split", "shares"), [("few_shot_split", [0.5, 0.5]), ("training_split", [0.6, 0.1, 0.3])]
)
def test_a_seeded_split_keeps_patients_whole_and_strata_in_proportion(split, shares):
    data = load_dataset(cohort(), **KEYS)
    parts = getattr(data, split)()
    people = [part.frame.drop_duplicates("patient_id") for part in parts]
    assert sum(map(len, parts)) == len(data)
    assert sum(map(len, people)) == 300
    whole = pd.concat(people).value_counts(["sex", "effusion"])
    for part, share in zip(people, shares, strict=True):
        assert (part.value_counts(["sex", "effusion"]) - share * whole).abs().max() <= 1
    assert parts[-1].info.left_out[0].rows == len(data) - len(parts[-1])
    assert getattr(parts[-1], split)() == parts


def test_a_split_column_stands_in_for_separate_tables():
    frame = cohort().assign(fold=lambda f: (f.patient_id % 7).map({0: "test", 1: "valid"}))
    split = {"column": "fold", "test": "test", "validation": "valid", "training": ""}
    training, validation, test = load_dataset(frame, split=split, **KEYS).training_split()
    assert test.source_rows.tolist() == np.flatnonzero(frame.fold == "test").tolist()
    assert set(validation.frame.fold) == {"valid"}
    assert len(training) == frame.fold.isna().sum()
    assert test.info.left_out[0].rows == len(training) + len(validation)


def test_validation_rows_come_from_the_training_table_if_there_is_no_other(saved):
    frame = cohort()
    given = frame[frame.patient_id >= 90]
    data = load_dataset(frame[frame.patient_id < 90], training=saved(given), **KEYS)
    training, validation, test = data.training_split()
    assert test is data
    assert len(training) + len(validation) == len(given)
    assert validation.info.patients == pytest.approx(30, abs=3)


@given(st.integers(0, 1000), st.sampled_from(["patient_id", None]))
def test_seeded_choices_ignore_row_order_group_names_and_the_scale_of_scores(seed, patient):
    def choices(frame):
        keys = KEYS | {"patient": patient, "resample": {"by": "sex", "match": "effusion"}}
        data = load_dataset(frame, **keys)
        parts = [data, *data.few_shot_split(), *data.training_split()]
        return [part.frame.index[part.shuffled_rows(3)].tolist() for part in parts]

    frame = cohort(60)
    changed = frame.assign(sex=frame.sex.map({"F": "z", "M": "a"}), score=np.exp(frame.score))
    assert choices(changed.sample(frac=1, random_state=seed)) == choices(frame)


def test_the_fingerprint_follows_the_cohort_and_not_row_order_or_scores(predictions):
    def fingerprint(frame):
        return load_dataset(frame, **KEYS).info.fingerprint

    assert fingerprint(predictions[::-1].assign(score=0.5)) == fingerprint(predictions)
    others = [predictions[1:], pd.concat([predictions, predictions[:1]])]
    others += [predictions.assign(**{c: np.roll(predictions[c], 1)}) for c in ("sex", "effusion")]
    assert len({fingerprint(frame) for frame in [predictions, *others]}) == 5


def test_the_cohort_table_counts_rows_patients_and_positives():
    frame = cohort()
    table = load_dataset(frame, **KEYS).info.cohort
    counts = frame.groupby("sex").agg({"score": "size", "patient_id": "nunique", "effusion": "sum"})
    assert table.columns == ["Attribute", "Group", "Rows", "Patients", "Positive: effusion"]
    assert table.rows == [
        ["All", "", len(frame), 300, frame.effusion.sum()],
        *(["sex", *line] for line in counts.reset_index().to_numpy().tolist()),
    ]


def test_no_id_or_file_name_reaches_the_info_or_a_repr(saved):
    path = saved("who,file,y\nsecret1,secret1.png,1\nsecret2,secret2.png,0\n", "secret.csv")
    data = load_dataset(path, patient="who", image="file", labels="y", keep={"who": "secret1"})
    assert "secret" not in data.info.model_dump_json() + repr((data, data.label("y"), vars(data)))


@pytest.mark.parametrize(("training", "noted"), [(8, False), (7, True)])
def test_patients_in_both_training_and_validation_get_a_note(training, noted, predictions):
    folds = ["train"] * training + ["val"] * (12 - training) + ["test"] * 12
    split = {"column": "fold", "test": "test", "training": "train", "validation": "val"}
    data = load_dataset(predictions.assign(fold=folds), patient="patient_id", split=split)
    assert ("validation rows have in common: 1." in " ".join(data.info.notes)) == noted


def test_a_patient_id_in_nested_json_is_used():
    rows = pd.DataFrame({"metadata": [{"patient_id": f"p{row // 3}"} for row in range(12)]})
    assert load_dataset(rows).info.patients == 4
