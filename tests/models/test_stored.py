import numpy as np
import pytest

import fairtest
from fairtest import InputError, NotApplicableError
from fairtest.models.base import Run
from fairtest.models.families import audited_names, named_model


def test_one_column_serves_any_label(study):
    model, dataset = study.load('scores = "score"\nthreshold = 0.5')
    for label in dataset.labels:
        found = model.scores(dataset, label)
        assert found.values == pytest.approx(study.table.score.to_numpy())
        assert found.threshold == 0.5


def test_scores_and_thresholds_by_label(study):
    model, dataset = study.load('scores = {sick = "score", old = "e2"}\nthreshold = {old = 1}')
    assert model.scores(dataset, "old").values == pytest.approx(study.table.e2.to_numpy())
    assert [model.scores(dataset, label).threshold for label in ("sick", "old")] == [None, 1]


def test_a_label_without_scores_does_not_apply(study):
    model, dataset = study.load('scores = {sick = "score"}')
    with pytest.raises(NotApplicableError):
        model.scores(dataset, "old")


def test_a_file_of_scores_is_joined_by_id(study):
    study.table[["file", "e2"]][::-1].rename(columns={"e2": "p"}).to_csv(study.folder / "p.csv")
    model, dataset = study.load('scores = "p"\ntable = "p.csv"\nid = "file"')
    assert model.scores(dataset, "sick").values == pytest.approx(study.table.e2.to_numpy())


@pytest.mark.parametrize("key", ["embeddings", "modes"])
def test_embeddings_and_modes(study, key):
    model, dataset = study.load(f'{key} = ["e1", "e2"]')
    found = model.embeddings(dataset)
    assert found.matrix[found.rows] == pytest.approx(study.table[["e1", "e2"]].to_numpy())
    assert found.projected == (key == "modes")


def test_arrays_and_series_give_the_result_of_the_column(study):
    dataset = fairtest.load_dataset(study.table, labels=["sick"], groups=["sex"])
    score = study.table.score
    sources = ["score", score, score.to_numpy(), list(score)]
    sources.append(fairtest.load_model(scores={"sick": score}))
    gaps = {fairtest.youden_gap(s, dataset, label="sick", by="sex").estimate for s in sources}
    assert len(gaps) == 1
    assert fairtest.load_model(np.ones((len(score), 3))).embeddings(dataset).matrix.shape[1] == 3


@pytest.mark.parametrize(
    "keys",
    [
        'scores = "e1"',
        'scores = {old = "e1", sick = "e2"}',
        'per_case = {error = {column = "e1", higher_is_better = false}}',
        'modes = "e*"',
    ],
)
def test_the_version_is_of_all_outputs_and_the_rows_that_have_them(study, keys):
    def version(rows=None):
        study.save()
        model, dataset = study.load(keys)
        model.audited_rows(dataset if rows is None else dataset.take(rows, "a part"))
        return model.info.versions

    first = version()
    assert version(np.arange(5)) == first
    study.table = study.table[::-1]
    assert version() == first
    study.table["e1"] = np.roll(study.table.e1, 1)
    assert version() != first


def test_columns_of_classes(study):
    study.table[["p_mel", "p_nv", "p_bcc"]] = np.eye(3)[(study.table.grade + 1) % 3] * 0.7 + 0.1
    study.save()
    keys = 'scores = {lesion = ["p_mel", "p_nv", "p_bcc"], grade = "grade", size = "e2"}\n'
    model, dataset = study.load(keys + "threshold = 0.5", kinds=True)
    found = model.scores(dataset, "lesion")
    assert list(np.array(dataset.label("lesion").classes)[found.values]) == list(study.table.lesion)
    assert found.probabilities.shape == (len(dataset), 3)
    assert list(model.scores(dataset, "grade").values) == list(study.table.grade)
    assert model.scores(dataset, "size").values == pytest.approx(study.table.e2.to_numpy())
    model, dataset = study.load(keys + "threshold = {size = 0.5}", kinds=True)
    with pytest.raises(InputError, match="no binary label"):
        model.scores(dataset, "size")


def test_scores_on_the_validation_rows(study):
    whole, tables = study.table, 'validation = "validation.csv"'
    whole[["file", "e2"]].to_csv(study.folder / "all.csv", index=False)
    whole[["e2"]][:60].to_csv(study.folder / "test.csv", index=False)
    whole[60:].to_csv(study.folder / "validation.csv", index=False)
    study.table = whole[:60]
    study.save()
    for keys in ("", 'table = "all.csv"\nid = "file"'):
        model, dataset = study.load(f'scores = "e2"\n{keys}', dataset=tables)
        rows, found = model.validation_scores(dataset, "sick")
        assert list(rows.frame.e2) == list(found.values) == list(whole.e2[60:])
    for rows, message in [(tables, "follows the test rows"), ("", "no validation rows")]:
        model, dataset = study.load('scores = "e2"\ntable = "test.csv"', dataset=rows)
        with pytest.raises(InputError, match=message):
            model.validation_scores(dataset, "sick")


@pytest.mark.parametrize(("name", "meant"), [("o3", "openai:o3"), ("google/vit", "hf:google/vit")])
def test_a_name_without_its_back_end(name, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        fairtest.load_model(name)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "nothing to audit"),
        ("scores = {}", "nothing to audit"),
        ('scores = {sik = "score"}', "Did you mean 'sick'.*Valid choices: sick, old"),
        ('scores = "score"\nthreshold = {sik = 0.5}', "'sik' in the threshold"),
        ('scores = "score"\nthreshold = true', "threshold"),
        ("scores = 3", "Name the column"),
        ('embeddings = "e*"\nmodes = "e*"', "both"),
        ('embeddings = "e*"\nthreshold = 0.5', "no `scores`"),
        ('modes = "e*"\nheads = true', "no `embeddings`"),
        ('embeddings = "e*"\nheads = ["mlp3"]', "Did you mean 'mlp-3'"),
        ('embeddings = "e*"\ntraining_embeddings = "t.npy"', "no heads"),
        ('scores = "score"\nbase_url = "http://127.0.0.1"', "cannot take 'base_url'"),
        ('model = "gpt-4o"\nscores = "score"', "hosted, so it cannot take 'scores'"),
        ('model = "demo:fair"\nthreshold = 0.5', "cannot take 'threshold'"),
        ('model = "hf:a/b+linear"', "Name the encoder alone"),
    ],
)
def test_keys_that_do_not_belong_are_refused(study, keys, message):
    with pytest.raises(InputError, match=message):
        study.load(keys)


def test_a_misspelt_label_in_an_argument_is_an_error(study):
    model = fairtest.load_model(scores={"sik": "score"})
    with pytest.raises(InputError, match="Did you mean 'sick'"):
        model.scores(study.dataset(), "sick")


@pytest.mark.parametrize(
    ("name", "message"),
    [("n", "Unknown model"), ("m+mlp3", "Did you mean 'mlp-3'"), ("gpt-4o+linear", "Only stored")],
)
def test_wrong_names(study, name, message):
    with pytest.raises(InputError, match=message):
        audited_names(name, study.config('[models.m]\nscores = "score"'))


def test_a_table_may_go_by_a_back_ends_name(study):
    config = study.config('[models."demo:fair"]\n[models.gpt-run]\nscores = "score"')
    assert named_model("demo:fair", config, Run()).gives_answers
    assert named_model("gpt-run", config, Run()).kind == "stored outputs"


def test_a_threshold_for_each_group(study):
    model, dataset = study.load('scores = "score"\nthreshold = {sick = {by = "sex", f = 0, M = 1}}')
    found = model.scores(dataset, "sick")
    assert found.group_thresholds.of_group == {"F": 0, "M": 1}
    assert list(found.flagged()) == list(study.table.score >= (study.table.sex == "M"))
    assert model.scores(dataset, "old").flagged() is None


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        ("{sick = {F = 0, M = 1}}", "names their attribute"),
        ('{by = "sex", F = 0}', "no value for M"),
        ('{by = "sex", F = 0, M = 1, X = 2}', "Unknown group 'X'"),
        ('{by = "sex", F = 0, f = 0, M = 1}', "twice"),
        ('{by = "sex", F = true, M = 1}', "threshold.groups.F"),
        ("nan", "finite"),
    ],
)
def test_wrong_thresholds(study, threshold, message):
    with pytest.raises(InputError, match=message):
        scores(study, f'scores = "score"\nthreshold = {threshold}')


def scores(study, keys, label="sick"):
    model, dataset = study.load(keys)
    return model.scores(dataset, label)


def test_figures_for_each_case(study):
    study.table.e1 = study.table.e1.clip(0, 1)
    study.save()
    keys = 'per_case = {dice = "e1", hd95 = {column = "e2", higher_is_better = false}}'
    model, dataset = study.load(keys)
    assert model.per_case(dataset, "dice").higher_is_better
    assert not model.per_case(dataset, "hd95").higher_is_better
    assert model.per_case(dataset, "hd95").values == pytest.approx(study.table.e2.to_numpy())
    with pytest.raises(NotApplicableError):
        model.per_case(dataset, "iou")
    with pytest.raises(InputError, match="Say which way is better"):
        study.load('per_case = {hd95 = "e2"}')
