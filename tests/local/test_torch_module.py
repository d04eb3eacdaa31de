import numpy as np
import pytest
from PIL import Image

import fairtest
from fairtest import InputError, NotApplicableError
from fairtest.models.identity import identity

from .conftest import ROWS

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


def test_preprocess(study):
    net = Net(1)
    found = scores(study, net, preprocess=lambda image: torch.zeros(1, 3, 3))
    assert found == pytest.approx(net.layers[0].bias.item())


def test_an_unpooled_output_is_refused(study):
    with pytest.raises(InputError, match=r"\(1, 2, 6, 6\).*pooled"):
        scores(study, nn.Conv2d(3, 2, 3))


def test_the_cache_outlives_the_object_and_follows_its_weights(study):
    first = scores(study, Net(1))
    SEEN.clear()
    net = Net(1)
    assert np.array_equal(scores(study, net), first)
    assert len(SEEN) < ROWS / 10
    with torch.no_grad():
        net.layers[0].bias += 1
    assert scores(study, net) == pytest.approx(first + 1, abs=1e-6)


def test_identity_follows_weights_attributes_and_closures():
    def scaled(factor):
        return lambda image: factor * image

    changed = Net(1)
    changed.layers[0].weight.data[0, 0, 0, 0] += 1e-6
    objects = [Net(1), changed, Net(1, gain=2.0), Net(1).bfloat16(), scaled(1), scaled(2)]
    found = [identity(each) for each in objects]
    assert None not in found
    assert len(set(found)) == len(objects)
    assert identity(Net(1).eval()) == found[0]


def test_what_cannot_be_looked_into_has_no_identity(tmp_path):
    for part in (tmp_path, iter([]), eval("lambda: 1")):
        net = Net(1)
        net.part = part
        assert identity(net) is None
