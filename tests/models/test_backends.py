from types import SimpleNamespace

import numpy as np
import pytest

import fairtest
from fairtest.config import make_config
from fairtest.config.models import encoder_of
from fairtest.models.backends import BACK_ENDS, BackEnd, capabilities_of
from fairtest.models.base import Model, Scores
from fairtest.models.capabilities import CHAT, Capabilities

CONFIG = {
    "models": {
        "v1": {"scores": "p", "embeddings": "e.npy"},
        "v1+tta": {"scores": "q"},
        "v1+mlp-3": {"scores": "r"},
        "chat": {"model": "openai:gpt-6-luna"},
    }
}


@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("v1", ("scores", "embeddings")),
        ("v1+tta", ("scores",)),
        ("v1+linear", ("scores",)),
        ("chat", CHAT.outputs),
        ("bedrock:anthropic.claude-opus-5-6", CHAT.outputs),
        ("python:no_such_module:build", None),
    ],
)
def test_outputs_are_known_without_loading(name, outputs):
    assert capabilities_of(name, make_config(CONFIG)).outputs == outputs


def test_only_a_head_has_an_encoder():
    names = ["v1", "v1+tta", "v1+mlp-3", "v1+linear", "v1+tta+linear"]
    found = [encoder_of(name, CONFIG["models"]) for name in names]
    assert found == [None, None, None, "v1", "v1+tta"]


def test_a_new_scoring_back_end_is_one_entry(monkeypatch):
    class Constant(Model):
        def scores(self, dataset, label):
            return Scores(np.zeros(len(dataset)))

    entry = BackEnd("FILE", Capabilities(outputs=("scores",)), lambda name, *_: Constant(name))
    monkeypatch.setitem(BACK_ENDS, "onnx:", entry)
    found = capabilities_of("onnx:net.onnx", make_config({}))
    assert found.gives("scores")
    assert not any([found.gives("answers", "prompted answers"), found.costly, found.can_refuse])
    assert isinstance(fairtest.load_model("onnx:net.onnx"), Constant)


@pytest.mark.parametrize(
    ("method", "outputs"),
    [("score", ["scores"]), ("embed", ["embeddings"]), ("answer", list(CHAT.outputs))],
)
def test_a_loaded_object_records_what_it_gives(method, outputs):
    assert fairtest.load_model(SimpleNamespace(**{method: list})).record().outputs == outputs
