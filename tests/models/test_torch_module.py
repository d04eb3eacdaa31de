import json
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fairtest
from fairtest import InputError, ModelError, NotApplicableError
from fairtest.models import device
from fairtest.models.batched import TRIAL_INPUTS
from tests.models.conftest import ROWS

torch = pytest.importorskip("torch", reason="needs the torch extra")
nn = torch.nn
SEEN = []


class Net(nn.Module):
    def __init__(self, outputs, gain=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.gain = gain
        self.layers = nn.Sequential(nn.Conv2d(1, outputs, 3), nn.Dropout(), nn.AdaptiveAvgPool2d(1))

    def forward(self, pixels):
        SEEN.extend(pixels)
        return self.gain * self.layers(pixels)


def by_hand(net, study):
    pixels = torch.tensor(study.pixels[:, None] / 255, dtype=torch.float32)
    return net.eval()(pixels).flatten(1).detach()


def scores(study, net, **keys):
    return fairtest.load_model(net, **keys).scores(study.dataset(), "sick").values


def test_a_classifier_runs_in_eval_mode_and_is_left_as_it_was(study):
    net = Net(1)
    found = scores(study, net)
    assert net.layers[1].training
    assert found == pytest.approx(by_hand(net, study)[:, 0].numpy(), abs=1e-6)
    with pytest.raises(NotApplicableError):
        fairtest.load_model(net).embeddings(study.dataset())


def test_two_outputs_for_one_label_are_two_classes(study):
    keys = {"image": "file", "labels": ["sick"]}
    dataset = fairtest.load_dataset(study.folder / "table.csv", **keys)
    found = fairtest.load_model(Net(2)).scores(dataset, "sick").values
    assert found == pytest.approx(by_hand(Net(2), study).softmax(1)[:, 1].numpy(), abs=1e-6)


@pytest.mark.parametrize("outputs", [2, 14])
def test_a_classifier_of_several_labels_is_never_taken_for_an_encoder(study, outputs):
    with pytest.raises(InputError, match="say which one is the score"):
        scores(study, Net(outputs))
    found = scores(study, Net(outputs), scores={"sick": 1})
    assert found == pytest.approx(by_hand(Net(outputs), study)[:, 1].numpy(), abs=1e-6)
    with pytest.raises(InputError, match="no output 14"):
        scores(study, Net(outputs), scores={"sick": 14})


@pytest.mark.parametrize(("outputs", "keys"), [(128, {}), (5, {"heads": False})])
def test_an_encoder(study, outputs, keys):
    model, dataset = fairtest.load_model(Net(outputs), **keys), study.dataset()
    found = model.embeddings(dataset)
    assert found.matrix[found.rows] == pytest.approx(by_hand(Net(outputs), study).numpy(), abs=1e-6)
    with pytest.raises(NotApplicableError):
        model.scores(dataset, "sick")


def test_images_of_several_sizes_keep_their_rows(study):
    Image.new("L", (20, 12), 255).save(study.folder / "5.png")
    found = scores(study, Net(1))
    assert np.delete(found, 5) == pytest.approx(
        np.delete(by_hand(Net(1), study).numpy(), 5), abs=1e-6
    )
    assert found[5] == pytest.approx(Net(1).eval()(torch.ones(1, 1, 12, 20)).item(), abs=1e-6)


class Travelling(Net):
    """Records its moves and makes none, since there is no GPU to test on."""

    def to(self, place):
        self.moves = [*getattr(self, "moves", []), str(place)]
        return self


@pytest.mark.parametrize(("dtype", "place"), [(torch.float32, "mps"), (torch.float64, "cpu")])
def test_a_module_goes_to_a_device_that_holds_it_and_comes_back(monkeypatch, dtype, place):
    monkeypatch.setattr(device, "best_device", lambda: torch.device("mps"))
    net = Travelling(1).type(dtype)
    with pytest.raises(KeyboardInterrupt), device.borrowed(net):
        raise KeyboardInterrupt
    assert net.moves == [place, "cpu"]


def test_a_module_in_float64_runs_in_it_and_is_returned(study, monkeypatch):
    monkeypatch.setattr(device, "best_device", lambda: torch.device("mps"))
    net = Travelling(1).double()
    assert scores(study, net) == pytest.approx(by_hand(Net(1), study)[:, 0].numpy(), abs=1e-6)
    assert net.moves[-1] == "cpu"


def test_preprocess(study):
    net = Net(1)
    found = scores(study, net, preprocess=lambda image: torch.zeros(1, 3, 3))
    assert found == pytest.approx(net.layers[0].bias.item())


def test_an_unpooled_output_is_refused(study):
    with pytest.raises(InputError, match=r"\(1, 2, 6, 6\).*pooled"):
        scores(study, nn.Conv2d(3, 2, 3))


def test_outputs_outlive_a_module_only_under_a_version(study):
    for keys, seen_again in [
        ({}, ROWS + 1 + 2 * TRIAL_INPUTS),
        ({"version": "1"}, 2 + 1 + 2 * TRIAL_INPUTS),
    ]:
        first = scores(study, Net(1), **keys)
        SEEN.clear()
        assert np.array_equal(scores(study, Net(1), **keys), first)
        assert len(SEEN) == seen_again


def test_classes_grades_and_numbers(study):
    dataset, logits = study.dataset(kinds=True), by_hand(Net(3), study)
    model = fairtest.load_model(Net(3))
    assert model.scores(dataset, "grade").probabilities == pytest.approx(
        logits.softmax(1).numpy(), abs=1e-6
    )
    with pytest.raises(NotApplicableError):
        model.embeddings(dataset)
    keys = {"grade": [2, 1, 0], "size": 1, "severe": [1, 2]}
    model, logits = fairtest.load_model(Net(5), scores=keys), by_hand(Net(5), study)
    found = {label: model.scores(dataset, label) for label in keys}
    assert list(found["grade"].values) == logits[:, [2, 1, 0]].argmax(1).tolist()
    assert found["size"].values == pytest.approx(logits[:, 1].numpy(), abs=1e-6)
    assert found["severe"].values == pytest.approx(
        logits.softmax(1)[:, 1:3].sum(1).numpy(), abs=1e-6
    )
    with pytest.raises(InputError, match="which ones are the classes"):
        fairtest.load_model(Net(5)).scores(dataset, "grade")


def test_what_preprocess_or_forward_raises_is_not_quoted(study):
    def preprocess(text):
        raise KeyError(text)

    dataset = study.dataset('text = "note"')
    with pytest.raises(ModelError, match=r"preprocess.* KeyError \(test_torch_module.py") as error:
        fairtest.load_model(Net(1), preprocess=preprocess).scores(dataset, "sick")
    assert " day " not in str(error.value)
    with pytest.raises(ModelError, match=r"forward.* RuntimeError \(test_torch_module.py"):
        fairtest.load_model(Net(1), preprocess=lambda text: [1.0]).scores(dataset, "sick")


HELPED = """
import torch, helper

def build():
    module = torch.nn.Identity()
    module.preprocess = lambda note: torch.tensor([helper.value(note)])
    return module
"""
HELPER = "def value(note):\n    return float(note.split()[1]) * ({} if note[0] == 'B' else 1)"
AUDIT = """
[statistics]
resamples = 200
[dataset]
table = "table.csv"
text = "note"
groups = ["site"]
[labels.sick]
[models.m]
model = "python:mine:build"
threshold = 0.5
"""


def test_an_edit_to_a_helper_of_preprocess_is_seen(project, empty_cache, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    row = np.arange(2000)
    table = pd.DataFrame({"site": np.where(row < 300, "B", "A"), "sick": row % 2})
    table["note"] = table.site + " " + (0.1 + 0.8 * table.sick).astype(str)
    table.to_csv(project.path / "table.csv", index=False)
    (project.path / "mine.py").write_text(HELPED)

    def audit(factor, keys=""):
        (project.path / "helper.py").write_text(HELPER.format(factor))
        (project.path / "fairtest.toml").write_text(AUDIT + keys)
        run = project.runpytest_inprocess("suites", "-p", "no:hypothesispytest")
        checks = json.loads((project.path / "fairtest-report/results.json").read_text())["checks"]
        [gap] = [check["estimate"] for check in checks if check["check"] == "tpr_gap"]
        said = " ".join(run.stdout.str().split())
        return run.ret, gap, "reused" in said and str(date.today()) in said

    assert audit(1) == (0, 0, False)
    assert audit(0.5) == (1, 1, False)
    assert audit(1, 'version = "1"') == (0, 0, False)
    assert audit(1, 'version = "1"') == (0, 0, True)
