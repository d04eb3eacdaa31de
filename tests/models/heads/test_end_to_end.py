from datetime import date
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairtest import InputError, ModelError
from fairtest.models.families import audited_names

pytest.importorskip("transformers", reason="needs the torch extra")

import torch

from fairtest.models.heads.fine_tuning import FineTuning
from fairtest.models.hub.checkpoint import Checkpoint
from tests.models import tiny

NET = 'model = "hf:net"\nbatch = 24\n'
TRAIN = "train = {epochs = 4, learning_rate = 0.03}\n"


def audit(study, keys=TRAIN, **more):
    model, dataset = study.load(NET + keys, **more)
    test = model.audited_rows(dataset)
    return model, test, model.scores(test, "sick").values


@pytest.fixture(autouse=True)
def backbone(study):
    return tiny.save("resnet", study.folder)


def test_the_whole_network_learns_and_is_judged_on_the_heads_rows(study, backbone):
    state = torch.get_rng_state()
    model, test, found = audit(study, kinds=True)
    assert torch.equal(state, torch.get_rng_state())
    assert roc_auc_score(test.label("sick").truth, found) > 0.95
    assert np.corrcoef(model.scores(test, "size").values, test.label("size").numbers)[0, 1] > 0.7
    head, dataset = study.load('embeddings = "e*"', "m+linear", kinds=True)
    assert list(head.audited_rows(dataset).source_rows) == list(test.source_rows)
    net, processor = backbone
    batch = processor(
        images=[item.load().convert("RGB") for item in test.items()], return_tensors="pt"
    )
    frozen = net.resnet(**batch).pooler_output.flatten(1).detach().numpy()
    features = model.embeddings(test)
    assert features.matrix.shape == frozen.shape
    assert not np.allclose(features.matrix[features.rows], frozen, atol=0.1)


def test_it_resumes_to_the_same_weights_and_then_loads_nothing(study, monkeypatch, tmp_path):
    unbroken, _, expected = audit(study)
    monkeypatch.setenv("FAIRTEST_CACHE", str(tmp_path / "another"))
    epochs, learn = [], FineTuning._learn

    def interrupted(self, network, optimizer, epoch, advance):
        epochs.append(epoch)
        if (maps := Path("/proc/self/maps")).exists():  # Windows could not delete a mapped file
            assert str(tmp_path / "another") not in maps.read_text()
        if epochs == [1, 2, 3]:
            raise KeyboardInterrupt
        learn(self, network, optimizer, epoch, advance)

    monkeypatch.setattr(FineTuning, "_learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        audit(study)
    resumed, _, found = audit(study)
    assert epochs == [1, 2, 3, 3, 4]
    assert np.array_equal(found, expected)
    assert resumed.info.versions == unbroken.info.versions
    assert (unbroken.info.reused_from, resumed.info.reused_from) == (None, date.today())
    monkeypatch.delattr(Checkpoint, "load")
    assert np.array_equal(audit(study)[2], expected)


def test_it_stops_early_and_keeps_its_best_epoch(study, monkeypatch):
    losses = iter([0.5, 0.3, 0.4, 0.35, 0.5, 0.3])
    monkeypatch.setattr(FineTuning, "_validation_loss", lambda *_: next(losses))
    model, _, found = audit(study, "train = {epochs = 9, patience = 2}")
    assert (model.info.settings["epochs"], model.info.settings["validation loss"]) == (2, 0.3)
    model, _, at_second_epoch = audit(study, "train = {epochs = 2}")
    assert np.array_equal(found, at_second_epoch)
    assert "was its best" in model.info.notes[-1]


def test_other_labels_or_a_damaged_file_mean_another_training(study, empty_cache):
    keys = "train = {epochs = 1}"
    first = audit(study, keys)[0].info
    [weights] = empty_cache.glob("networks-v1/*/*.safetensors")
    weights.write_bytes(b"damaged")
    assert audit(study, keys)[0].info.versions == first.versions
    study.table.sick = 1 - study.table.sick
    study.save()
    assert audit(study, keys)[0].info.versions != first.versions


def test_mistakes(study):
    with pytest.raises(ModelError, match="diverged"):
        audit(study, "train = {learning_rate = 1e30}")
    with pytest.raises(InputError, match="cannot take 'heads'"):
        audit(study, "train = true\nheads = true")


def test_it_replaces_the_pixel_baseline(study):
    config = study.config(
        f'[models.m]\n{NET}{TRAIN}[models.e]\nembeddings = "e*"\nheads = "linear"'
    )
    assert audited_names("m", config, ["m", "e"]) == ["m"]
    assert audited_names("e", config, ["m", "e"]) == ["e", "e+linear"]
