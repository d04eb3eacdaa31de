import numpy as np
import pandas as pd
import pytest

from fairtest import InputError, load_dataset
from fairtest.config.models import CaseColumn
from fairtest.data import read_embeddings, read_scores
from fairtest.data.per_case import read_per_case

VECTORS = np.random.default_rng(0).normal(size=(24, 3)).astype(np.float32)
FEATURES = pd.DataFrame(VECTORS, columns=["emb_0", "emb_1", "emb_2"])
WOMEN = np.arange(24) % 4 < 2


@pytest.fixture
def women(predictions, saved):
    """A filtered dataset, so that positions in it are not positions in the table."""
    return load_dataset(saved(predictions.drop(columns="score")), keep={"sex": "Female"})


def embedded(*arguments, **keys):
    matrix, rows = read_embeddings(*arguments, **keys)
    return matrix[rows]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, None, "", "#DIV/0!"])
def test_a_score_that_is_no_finite_number_is_refused_with_its_rows(bad, predictions, saved):
    scores = predictions.score.astype(object).mask(predictions.index.isin([2, 5]), bad)
    frame = predictions.assign(score=scores)
    for table, source in [(saved(frame), "score"), (frame, "score"), (predictions, scores)]:
        with pytest.raises(InputError, match=r"2 rows \(data rows 3, 6\)"):
            read_scores(load_dataset(table), source)


def test_a_bad_score_in_a_row_that_is_filtered_out_does_no_harm(predictions):
    data = load_dataset(predictions.assign(score=np.where(WOMEN, 1, np.nan)), keep={"sex": "F*"})
    assert read_scores(data, "score").tolist() == [1] * 12


def test_scores_in_a_second_file_are_joined_by_id(women, predictions, saved):
    other = saved(predictions[::-1][["scan", "score"]], "scores.csv")
    scores = read_scores(women, "score", table=other, id="scan")
    assert scores.tolist() == predictions.score[WOMEN].tolist()


@pytest.mark.parametrize("columns", [["scan"], ["patient_id"], ["age"]])
def test_a_file_in_another_order_is_never_matched_by_position(columns, women, predictions, saved):
    other = saved(predictions[::-1][[*columns, "score"]], "scores.csv")
    with pytest.raises(InputError, match="Set `id`"):
        read_scores(women, "score", table=other)


def test_ids_under_another_name_or_in_a_saved_index_are_not_ignored(women, predictions, saved):
    scores = predictions[::-1][["score"]]
    for content in (scores.to_csv(), scores.to_csv(index_label="image_id")):
        with pytest.raises(InputError, match="Set `id`"):
            read_scores(women, "score", table=saved(content, f"{len(content)}.csv"))


def test_the_image_column_is_the_id_by_default(predictions, saved):
    data = load_dataset(predictions.drop(columns="score"), image="scan")
    other = saved(predictions[::-1][["scan", "score"]])
    assert read_scores(data, "score", table=other).tolist() == predictions.score.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f[1:], r"lacks the 'scan' of 1 row \(data row 1\)"),
        (lambda f: pd.concat([f, f[:1]]), r"ids repeat in 2 rows \(data rows 1, 25\)"),
        (lambda f: f.assign(scan=f.scan.str.upper()), "only in case or leading zeros"),
    ],
)
def test_missing_and_repeated_ids_are_errors(change, message, women, predictions):
    with pytest.raises(InputError, match=message):
        read_scores(women, "score", table=change(predictions), id="scan")


def test_an_image_may_repeat_in_outputs_that_follow_the_table_row_by_row(predictions):
    twice = pd.concat([predictions, predictions], ignore_index=True)
    scores = read_scores(load_dataset(twice, image="scan"), "score", table=twice)
    assert scores.tolist() == twice.score.tolist()


def test_outputs_for_rows_that_the_table_lacks_are_noted(predictions):
    data = load_dataset(predictions[:20])
    read_scores(data, "score", table=predictions, id="scan")
    assert "that the table lacks: 4." in data.info.notes[-1]


def test_whole_number_ids_match_their_floats():
    data = load_dataset(pd.DataFrame({"n": [12, 7]}))
    other = pd.DataFrame({"n": ["7.0", "12.0"], "score": [0.1, 0.9]})
    assert read_scores(data, "score", table=other, id="n").tolist() == [0.9, 0.1]


def test_a_series_is_joined_by_its_index(women, predictions):
    shuffled = predictions.sample(frac=1, random_state=0)
    for series in (shuffled.score.loc[predictions.index], shuffled.set_index("scan").score):
        assert read_scores(women, series).tolist() == predictions.score[WOMEN].tolist()
    assert read_scores(load_dataset(shuffled), shuffled.score[::-1]).tolist() == [*shuffled.score]


def test_an_index_that_does_not_fit_is_an_error(predictions, saved):
    with pytest.raises(InputError, match=r"lacks 1 row \(data row 1\)"):
        read_scores(load_dataset(predictions), predictions.score[1:])
    with pytest.raises(InputError, match="labels repeat"):
        read_scores(load_dataset(predictions), predictions.score.set_axis([0] * 24))
    with pytest.raises(InputError, match="unclear what the index"):
        read_scores(load_dataset(saved(predictions[::-1].to_csv())), predictions.score[::-1])


def test_an_array_follows_the_table_or_the_datasets_frame(women, predictions):
    scores = predictions.score.to_numpy()
    for array in (scores, scores[:, None], list(scores), scores[WOMEN]):
        assert read_scores(women, array).tolist() == scores[WOMEN].tolist()
    with pytest.raises(InputError, match=r"23 rows in the scores and 24 in table\.csv"):
        read_scores(women, scores[1:])
    with pytest.raises(InputError, match=r"\[:, 1\]"):
        read_scores(women, np.ones((24, 2)))


def test_an_array_is_not_matched_to_another_table_of_the_same_length(predictions, saved):
    data = load_dataset(predictions[:12], demonstrations=saved(predictions[12:]))
    with pytest.raises(InputError, match="test table only"):
        read_scores(data.few_shot_split()[0], np.ones(12))


def test_a_npy_file_stays_memory_mapped(women, tmp_path):
    np.save(tmp_path / "e.npy", VECTORS)
    matrix, rows = read_embeddings(women, tmp_path / "e.npy")
    assert isinstance(matrix, np.memmap)
    assert np.array_equal(matrix[rows], VECTORS[WOMEN])


@pytest.mark.parametrize(("key", "id"), [("ids", "scan"), ("scan", None), ("scan", "scan")])
def test_a_npz_file_is_joined_by_its_ids(key, id, women, predictions, tmp_path):
    np.savez(tmp_path / "e.npz", x=VECTORS[::-1], **{key: predictions.scan[::-1].to_numpy(str)})
    assert np.array_equal(embedded(women, tmp_path / "e.npz", id=id), VECTORS[WOMEN])


def test_ids_in_a_npz_file_are_never_passed_over(women, tmp_path):
    np.savez(tmp_path / "e.npz", embeddings=VECTORS, ids=np.arange(24))
    with pytest.raises(InputError, match="holds ids under 'ids'"):
        read_embeddings(women, tmp_path / "e.npz")


def test_embeddings_come_from_tables_too(women, predictions, saved):
    wide = pd.concat([predictions[["scan", "age"]], FEATURES], axis=1)[::-1]
    lists = wide[["scan"]].assign(vector=VECTORS[::-1].tolist())
    sources = [
        (saved(wide.to_parquet(index=False), "wide.parquet"), {"id": "scan"}),
        (saved(lists.to_parquet(index=False), "lists.parquet"), {"id": "scan"}),
        (saved(lists.to_json(orient="records", lines=True), "lists.jsonl"), {"id": "scan"}),
        (saved(FEATURES, "plain.csv"), {}),
        ("emb_*", {"table": saved(wide, "wide.csv"), "id": "scan"}),
        (FEATURES, {}),
        (VECTORS[:, :, None, None], {}),
    ]
    for source, keys in sources:
        assert embedded(women, source, **keys) == pytest.approx(VECTORS[WOMEN], abs=1e-6)


def test_embeddings_come_from_the_datasets_own_columns(predictions):
    data = load_dataset(pd.concat([predictions, FEATURES], axis=1), keep={"sex": "Female"})
    assert np.array_equal(embedded(data, "emb_*"), VECTORS[WOMEN])
    assert np.array_equal(embedded(data, ["emb_2", "emb_0"]), VECTORS[WOMEN][:, [2, 0]])


def test_a_stray_column_is_not_taken_for_a_feature(women, saved):
    with pytest.raises(InputError, match="unclear which columns"):
        read_embeddings(women, saved(FEATURES.assign(label=1), "e.csv"))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (VECTORS[:12], r"12 rows in e\.np. and 24 in table\.csv"),
        (np.array([[1], [2, 3]], dtype=object), "Python objects"),
        (VECTORS[:, 0], r"shape \(24,\)"),
        (np.ones((24, 5, 3)), r"shape \(24, 5, 3\)"),
        (np.where(np.arange(24)[:, None] == 4, np.nan, VECTORS), r"NaN.*\(data row 5\)"),
    ],
)
@pytest.mark.parametrize(("save", "name"), [(np.save, "e.npy"), (np.savez, "e.npz")])
def test_unusable_embeddings_are_refused(array, message, save, name, women, tmp_path):
    save(tmp_path / name, array)
    with pytest.raises(InputError, match=message):
        read_embeddings(women, tmp_path / name)


def test_a_missing_or_cut_off_file_is_refused(women, tmp_path, saved):
    with pytest.raises(InputError, match="No such file"):
        read_embeddings(women, tmp_path / "e.npy")
    np.save(tmp_path / "e.npy", VECTORS)
    for content in ((tmp_path / "e.npy").read_bytes()[:-8], b"", b"text"):
        with pytest.raises(InputError, match="damaged"):
            read_embeddings(women, saved(content, "e.npy"))


@pytest.mark.parametrize(
    "ids", [[f"ISIC_{n}" for n in range(24)], np.arange(124, 100, -1), np.arange(24, 0, -1)]
)
def test_ids_under_any_name_need_id_and_can_be_joined(ids, predictions, saved, tmp_path):
    table = predictions.assign(image_name=ids)
    data = load_dataset(saved(table.drop(columns="score")), keep={"sex": "Female"})
    outputs = FEATURES.assign(ImageID=ids, score=table.score).sort_values("ImageID")
    scores = outputs[["ImageID", "score"]].reset_index(drop=True)
    wide = saved(outputs.drop(columns="score"), "e.csv")
    np.savez(tmp_path / "e.npz", x=VECTORS[outputs.index], ImageID=np.array(list(outputs.ImageID)))
    readers = [
        (read_scores, "score", saved(scores, "s.csv"), table.score),
        (read_scores, "score", scores, table.score),
        (embedded, "emb_*", wide, VECTORS),
        (embedded, wide, None, VECTORS),
        (embedded, tmp_path / "e.npz", None, VECTORS),
    ]
    for read, source, other, expected in readers:
        with pytest.raises(InputError, match=r"Set `id`|unclear which columns"):
            read(data, source, table=other)
        found = read(data, source, table=other, id="image_name=ImageID")
        assert found == pytest.approx(np.asarray(expected)[WOMEN], abs=1e-6)
    with pytest.raises(InputError, match='id = "image_name=ImageID"'):
        read_scores(data, "score", table=scores)
    with pytest.raises(InputError, match='id = "COLUMN=ImageID"'):
        read_scores(data, "score", table=scores, id="ImageID")


@pytest.mark.parametrize(
    ("beside", "noted"),
    [
        (lambda f: {}, True),
        (
            lambda f: {"row": f.index + 1, "other": f.score.astype(object).mask(f.index < 1, "NA")},
            True,
        ),
        (lambda f: {"patient_id": f.patient_id, "effusion": f.effusion == 1}, True),
        (lambda f: {"ImageID": f.scan, "age": 0}, False),
    ],
)
def test_a_file_in_the_tables_order_is_read_with_a_note_unless_ids_prove_it(
    beside, noted, predictions, saved
):
    data = load_dataset(saved(predictions.assign(score=0.5)))
    other = saved(predictions[["score"]].assign(**beside(predictions)), "s.csv")
    assert read_scores(data, "score", table=other).tolist() == predictions.score.tolist()
    assert ("matched by position" in " ".join(data.info.notes)) == noted


def test_repeated_ids_prove_no_order(women, predictions, saved):
    swapped = predictions.iloc[np.arange(24) ^ 1][["patient_id", "effusion", "score"]]
    with pytest.raises(InputError, match="'effusion' differs"):
        read_scores(women, "score", table=saved(swapped, "s.csv"))


def test_an_array_that_could_follow_the_table_or_the_resampled_frame_is_refused(predictions):
    table = predictions.assign(sex=["F"] * 8 + ["M"] * 16)
    data = load_dataset(table, resample={"by": "sex", "rows": 12})
    expected = data.frame.score.to_numpy()
    with pytest.raises(InputError, match="both have 24 rows"):
        read_scores(data, expected)
    with pytest.raises(InputError, match="both have 24 rows"):
        read_embeddings(data, VECTORS)
    for indexed in (table.score, pd.DataFrame(expected, index=data.frame.index)):
        assert read_scores(data, indexed).tolist() == expected.tolist()


@pytest.mark.parametrize("words", [("False", "True"), ("no", "Yes")])
def test_decisions_in_words_are_scores(words, predictions, saved):
    table = predictions.assign(said=np.take(words, predictions.effusion))
    data = load_dataset(saved(table))
    for source, keys in [("said", {}), (table.said, {}), ("said", {"table": table, "id": "scan"})]:
        assert read_scores(data, source, **keys).tolist() == predictions.effusion.tolist()
    with pytest.raises(InputError, match=r"data row 1\)"):
        read_scores(data, table.said.mask(table.index == 0, ""))


def test_the_truth_is_not_read_for_a_joined_file_s_outputs_of_its_name(tmp_path):
    truth = pd.DataFrame({"id": ["a", "b"], "sex": ["F", "M"], "edema": [0, 1]})
    truth.assign(edema=[0.9, 0.2]).to_csv(tmp_path / "scores.csv", index=False)
    join = {"table": str(tmp_path / "scores.csv"), "id": "id", "on": "id"}
    with pytest.raises(InputError, match=r"joined scores\.csv have a column 'edema'"):
        read_scores(load_dataset(truth, join=join, labels=["edema"]), "edema")


def test_a_distance_of_minus_one_is_no_small_distance():
    keys = CaseColumn(column="hd", higher_is_better=False)
    with pytest.raises(InputError, match=r"data row 2\)"):
        read_per_case(load_dataset(pd.DataFrame({"hd": [2.5, -1, 0]})), "hd", keys)
    signed = load_dataset(pd.DataFrame({"hd": [2.5, -1, -0.5]}))
    assert read_per_case(signed, "hd", keys)[0].tolist() == [2.5, -1, -0.5]
