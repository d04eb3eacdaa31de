from datetime import date

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fairtest
from fairtest import InputError, NotApplicableError
from fairtest.models.families import audited_names

torch = pytest.importorskip("torch", reason="needs the torch extra")

from fairtest.models.base import Embeddings, Run  # noqa: E402
from fairtest.models.heads import head, training  # noqa: E402
from fairtest.models.heads.targets import LabelTarget  # noqa: E402

STORED = 'embeddings = ["e1", "e2"]\nheads = true\n'
ENCODER = """
import numpy as np
class Encoder:
    def embed(self, inputs): return [np.mean(image, axis=0) for image in inputs]
"""


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATES", (0.1, 0.01))
    monkeypatch.setattr(training, "MOST_EPOCHS", 20)


def audit(study, keys, name, **more):
    model, dataset = study.load(keys, name, **more)
    test = model.audited_rows(dataset)
    return model, test, model.scores(test, "sick").values


def trained(x, truth, hidden_layers):
    x, truth = x.astype(np.float32), np.where(truth < 0, np.nan, truth).astype(np.float32)
    targets = tuple(LabelTarget(str(at), "binary") for at in range(truth.shape[1]))
    weights = training.train_head(
        (x[:300], truth[:300]), (x[300:400], truth[300:400]), targets, hidden_layers, 0
    )
    return weights, expit(head._predict(weights, Embeddings(x, np.arange(400, len(x)))))


def test_the_linear_head_is_a_logistic_regression_that_ignores_excluded_values(monkeypatch):
    monkeypatch.setattr(training, "MOST_EPOCHS", 100)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 4))
    truth = (rng.logistic(size=(1000, 2)) < 2 * x[:, :2]).astype(int)
    masked = truth.copy()
    masked[::2, 1] = -1
    _, found = trained(100 * x + 7, masked, 0)
    for label, rows in enumerate([np.arange(300), np.arange(1, 300, 2)]):
        peer = LogisticRegression().fit(x[rows], truth[rows, label]).predict_proba(x[400:])[:, 1]
        assert np.abs(found[:, label] - peer).mean() < 0.06


def test_an_mlp_learns_what_no_line_can_and_reports_its_validation_loss():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    truth = (x[:, :1] * x[:, 1:] > 0).astype(int)
    weights, found = trained(x, truth, 3)
    assert sum(name.startswith("weight") for name in weights) == 4
    assert roc_auc_score(truth[400:], found) > 0.95
    assert roc_auc_score(truth[400:], trained(x, truth, 0)[1]) < 0.7
    chosen = expit(head._predict(weights, Embeddings(x, np.arange(300, 400))))
    loss = -np.log(np.where(truth[300:400], chosen, 1 - chosen)).mean()
    assert loss == pytest.approx(weights["loss"], abs=1e-4)


def test_a_head_is_judged_on_patients_it_never_saw(study):
    model, test, found = audit(study, STORED, "m+linear")
    seen = {p for part in test.training_split()[:2] for p in part.frame.patient}
    assert seen.isdisjoint(test.frame.patient)
    assert len(seen) + test.frame.patient.nunique() == study.table.patient.nunique()
    assert roc_auc_score(test.label("sick").truth, found) > 0.9
    assert sum(left.rows for left in test.info.left_out) >= len(study.table) - len(test)
    assert "the rarer answers: 12." in model.info.notes[-1]
    with pytest.raises(NotApplicableError):
        model.embeddings(test)


def test_it_is_trained_once_and_seeded_whatever_the_row_order(study, monkeypatch, tmp_path):
    def by_file():
        _, test, found = audit(study, STORED, "m+mlp-3")
        return dict(zip(test.frame.file, found, strict=True))

    state = torch.get_rng_state()
    first = by_file()
    assert torch.equal(state, torch.get_rng_state())
    with monkeypatch.context() as patch:
        patch.delattr(training, "train_head")
        assert by_file() == first
    monkeypatch.setenv("FAIRTEST_CACHE", str(tmp_path / "another"))
    study.table.sample(frac=1, random_state=0).to_csv(study.folder / "table.csv", index=False)
    assert by_file() == pytest.approx(first, abs=1e-12)


def test_a_file_of_embeddings_is_never_matched_to_another_tables_rows(study):
    for name, rows in {"table": study.table[:60], "train": study.table[60:][::-1]}.items():
        rows.to_csv(study.folder / f"{name}.csv", index=False)
        np.save(study.folder / f"{name}.npy", rows[["e1", "e2"]].to_numpy())
    keys, tables = 'embeddings = "table.npy"\nheads = true\n', 'training = "train.csv"'
    with pytest.raises(InputError, match="Add training_embeddings"):
        audit(study, keys, "m+linear", dataset=tables)
    keys += 'training_embeddings = "train.npy"'
    _, test, found = audit(study, keys, "m+linear", dataset=tables)
    assert len(test) == 60
    assert roc_auc_score(test.label("sick").truth, found) > 0.9


def test_one_head_learns_classes_grades_and_numbers(study, monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATES", (0.1,))
    monkeypatch.setattr(training, "MOST_EPOCHS", 100)
    model, test, _ = audit(study, STORED, "m+linear", kinds=True)
    for label in ("lesion", "grade"):
        assert np.mean(model.scores(test, label).values == test.label(label).codes) > 0.7
    assert np.abs(model.scores(test, "size").values - test.label("size").numbers).mean() < 2


@pytest.mark.parametrize(("version", "reused_from"), [("", None), ('version = "1"', date.today())])
def test_a_head_outlives_a_run_only_as_its_features_do(study, monkeypatch, version, reused_from):
    study.write_module(ENCODER)
    monkeypatch.setattr(training, "MOST_EPOCHS", 2)
    trainings, train = [], training.train_head
    monkeypatch.setattr(training, "train_head", lambda *a: trainings.append(1) or train(*a))
    for run in ("1", "1", "2"):
        model, *_ = audit(
            study, f'model = "python:mine:Encoder"\n{version}', "m+linear", run=Run(run)
        )
    assert (len(trainings), model.info.reused_from) == (1 if version else 2, reused_from)


def test_a_label_with_one_class_cannot_be_learnt(study):
    study.table.assign(sick=study.table.index == 0).to_csv(study.folder / "table.csv", index=False)
    with pytest.raises(InputError, match="cannot learn 'sick'"):
        audit(study, STORED, "m+linear")


def test_which_models_come_with_an_encoder(study):
    models = f'[models.m]\n{STORED}[models.plain]\nembeddings = "e*"\n[models.old]\nscores = "e1"'
    config, heads = study.config(models), ["m", "m+linear", "m+mlp-3", "m+mlp-5"]
    assert audited_names("m", config, ["m", "plain"]) == [*heads, "m+baseline"]
    assert audited_names("m", config, ["m", "old"]) == [*heads, "old+test-rows"]
    assert audited_names("m", study.config(models, 'training = "t.csv"'), ["m", "old"]) == heads
    assert audited_names("m+linear", config) == ["m+linear"]
    assert audited_names("plain", config) == ["plain"]


@pytest.mark.parametrize("dataset", ['image = "file"', 'text = "note"'])
def test_baselines_share_the_heads_rows_and_do_not_gate(study, dataset):
    keys = STORED + 'scores = "e1"'
    model, rows, _ = audit(study, keys, "m+linear", dataset=dataset)
    assert not model.info.reference
    for name in ("m+baseline", "m+test-rows"):
        model, test, found = audit(study, keys, name, dataset=dataset)
        assert list(test.source_rows) == list(rows.source_rows)
        assert roc_auc_score(test.label("sick").truth, found) > 0.9
        assert (model.info.name, model.info.reference) == (name, True)


def test_a_head_on_a_python_encoder_by_name(study, monkeypatch):
    study.write_module(ENCODER)
    monkeypatch.chdir(study.folder)
    model = fairtest.load_model("python:mine:Encoder+linear")
    result = fairtest.youden_gap(model, study.dataset(), label="sick", by="sex")
    assert result.model == "python:mine:Encoder+linear"
    assert all(group["auc"] > 0.9 for group in result.groups.values())
