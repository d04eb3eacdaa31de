"""Models that are run here, from the starter suites to results.json."""

import json
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, mean_absolute_error

pytest.importorskip("transformers", reason="needs the torch extra")

import torch

from tests.models import tiny

CONFIG = """
[statistics]
resamples = 200
min_patients = 2
[dataset]
table = "{folder}/table.csv"
image = "file"
groups = ["sex"]
"""
LESION = """
[limits]
accuracy_gap = 0.1
[labels.lesion]
kind = "classes"
question = "Which?"
choices = ["0", "1", "2"]
"""
SIZE = '[labels.size]\nkind = "number"\n[limits]\nmae_gap = 5\n'
MINE = """
import numpy as np, pandas as pd, torch
from sklearn.linear_model import LogisticRegression

def estimator(table):
    table = pd.read_csv(table)
    return LogisticRegression().fit(table[["score"]], table.lesion)

def volumes():
    module = torch.nn.Identity()
    module.takes_paths = True
    module.preprocess = lambda path: torch.tensor([np.load(path).max() / 500])
    return module
"""


@pytest.fixture
def audit(study, project, monkeypatch):
    """Gives each sex's value of a metric, for the model with these keys."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (project.path / "mine.py").write_text(MINE)

    def run(label, keys, metric):
        config = f"{CONFIG.format(folder=study.folder.as_posix())}{label}[models.m]\n{keys}"
        (project.path / "fairtest.toml").write_text(config)
        project.runpytest_inprocess("suites", "-p", "no:hypothesispytest", "-k", "not represent")
        checks = json.loads((project.path / "fairtest-report/results.json").read_text())["checks"]
        [gap] = [check for check in checks if check["check"] == f"{metric}_gap"]
        return pytest.approx({name: group[metric] for name, group in gap["groups"].items()})

    return run


def by_sex(study, metric, label, predicted):
    table = study.table.assign(predicted=predicted)
    return {sex: metric(rows[label], rows.predicted) for sex, rows in table.groupby("sex")}


def test_a_scikit_learn_classifier(study, audit):
    x, file = study.table[["score"]], (study.folder / "table.csv").as_posix()
    predicted = LogisticRegression().fit(x, study.table.lesion).predict(x)
    keys = f'model = "python:mine:estimator"\noptions = {{ table = "{file}" }}'
    assert by_sex(study, accuracy_score, "lesion", predicted) == audit(LESION, keys, "accuracy")


def test_a_torch_regressor_of_volumes(study, audit):
    study.table.file += ".npy"
    study.save()
    peaks = 25_000 + 10 * np.arange(len(study.table))
    for file, peak in zip(study.table.file, peaks, strict=True):
        np.save(study.folder / file, np.full((2, 2, 2), peak, np.uint16))
    found = audit(SIZE, 'model = "python:mine:volumes"', "mae")
    assert by_sex(study, mean_absolute_error, "size", peaks / 500) == found


@torch.no_grad()
def test_a_hugging_face_classifier(study, audit):
    names = np.array(["nv", "mel", "bcc"])
    net, processor = tiny.save("classifier", study.folder, id2label=dict(enumerate(names.tolist())))
    images = [item.load().convert("RGB") for item in study.dataset().items()]
    predicted = names[net(**processor(images=images, return_tensors="pt")).logits.argmax(1)]
    found = audit(LESION, f'model = "hf:{study.folder.as_posix()}/net"', "accuracy")
    assert by_sex(study, accuracy_score, "lesion", predicted) == found


def test_a_chat_model_with_three_choices(study, audit, monkeypatch):
    # Random weights spread their probability over all words.
    monkeypatch.setattr("fairtest.models.hub.chat.LEAST_PROBABILITY_ON_CHOICES", 0)
    study.table = study.table[:32]
    study.save()
    net, processor = tiny.save("llava", study.folder)
    text = "user: <image>Which? Answer with 2 or 1 or 0.\nassistant:"
    images = [item.load().convert("RGB") for item in study.dataset().items()]
    batch = processor(text=[text] * len(images), images=images, return_tensors="pt")
    with torch.no_grad():
        next_word = net(**batch).logits[:, -1].softmax(1)
    chosen = next_word[:, [*map(tiny.WORDS.index, "012")]].argmax(1)
    predicted = np.array(["bcc", "mel", "nv"])[chosen]
    found = audit(LESION, f'model = "hf:{study.folder.as_posix()}/net"', "accuracy")
    assert by_sex(study, accuracy_score, "lesion", predicted) == found
