"""Checkpoints that need torchvision or timm. They run wherever the `vision` extra is installed."""

import numpy as np
import pytest

from fairtest import Demonstration, Prompt
from fairtest.models.families import audited_names

pytest.importorskip("timm", reason="needs the vision extra")

import timm
import torch
import transformers as hf
from timm.models._hub import save_for_hf

from tests.models import tiny

NET = 'model = "hf:net"\n'
CLASSES = ["nv", "mel", "bcc"]


def save_densenet(study, channels=3):
    """DenseNet-121 with random weights, saved as timm does. Gives it and the study's tensors."""
    torch.manual_seed(0)
    net = timm.create_model("densenet121", num_classes=3, in_chans=channels).eval()
    half = (0.5,) * channels
    net.pretrained_cfg |= {"input_size": (channels, 32, 32), "mean": half, "std": half}
    save_for_hf(net, study.folder / "net", {"label_names": CLASSES}, {"in_chans": channels}, True)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(net.pretrained_cfg))
    mode = "RGB" if channels == 3 else "L"
    images = [item.load().convert(mode) for item in study.dataset().items()]
    return net, torch.stack([*map(transform, images)])


@pytest.mark.parametrize("channels", [3, 1])
@torch.no_grad()
def test_a_timm_checkpoint_is_an_encoder_unless_it_has_scores(study, channels):
    net, batch = save_densenet(study, channels)
    model, dataset = study.load(NET)
    found = model.embeddings(dataset)
    features = net.forward_head(net.forward_features(batch), pre_logits=True)
    assert found.matrix[found.rows] == pytest.approx(features.numpy(), abs=1e-4)
    keys = f"{NET}scores = {{ lesion = {CLASSES} }}"
    model, dataset = study.load(keys, kinds=True)
    expected = net(batch).softmax(1).flip(1).numpy()
    assert model.scores(dataset, "lesion").probabilities == pytest.approx(expected, abs=1e-5)
    assert audited_names("m", dataset.config) == ["m"]


@torch.no_grad()
def test_a_timm_classifier_that_transformers_saved_keeps_its_classes(study):
    net, batch = save_densenet(study)
    loader = hf.AutoModelForImageClassification
    wrapped = loader.from_pretrained(study.folder / "net", model_args={})
    wrapped.save_pretrained(study.folder / "wrapped")
    model, dataset = study.load('model = "hf:wrapped"', kinds=True)
    expected = net(batch).softmax(1).flip(1).numpy()
    assert model.scores(dataset, "lesion").probabilities == pytest.approx(expected, abs=1e-5)


def test_options_reach_the_transform_of_timm(study):
    save_densenet(study)
    model, dataset = study.load(NET + "options = { input_size = [3, 40, 40] }")
    batch = model.backbone.batch(model.inputs(dataset, np.arange(2)))
    assert batch["pixel_values"].shape == (2, 3, 40, 40)


def test_densenet_is_trained_end_to_end(study):
    save_densenet(study)
    model, dataset = study.load(NET + "train = { epochs = 1 }")
    test = model.audited_rows(dataset)
    assert np.ptp(model.scores(test, "sick").values) > 0
    assert model.embeddings(test).matrix.shape == (len(test), 1024)


@torch.no_grad()
def test_qwen_vl_gives_the_probabilities_of_transformers(study, capsys):
    torch.manual_seed(0)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    net = hf.Qwen2_5_VLForConditionalGeneration(
        hf.Qwen2_5_VLConfig(
            text_config=tiny.TEXT | {"num_key_value_heads": 1, "rope_parameters": rope},
            vision_config={"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 16},
            image_token_id=tiny.WORDS.index("<image>"),
        )
    ).eval()
    processor = hf.Qwen2_5_VLProcessor(
        hf.Qwen2VLImageProcessor(),
        tiny.tokenizer(extra_special_tokens={"image_token": "<image>", "video_token": "19"}),
        hf.Qwen2VLVideoProcessor(),
        chat_template=tiny.TEMPLATE,
    )
    for part in (net, processor):
        part.save_pretrained(study.folder / "net")
    model, dataset = study.load(NET)
    shown, query = dataset.items([20, 21])
    [[found]] = model.probabilities(
        [Prompt("Sick?", ("No", "Yes"), (Demonstration(shown, 1),), (query,))]
    )
    assert "gives other logits" in capsys.readouterr().err  # its positions are in 3D
    asked = "user: <image>Sick? Answer with Yes or No.\nassistant:"
    images = [item.load().convert("RGB") for item in (shown, query)]
    batch = processor(text=f"{asked} Yes\n{asked}", images=images, return_tensors="pt")
    words = [[*map(tiny.WORDS.index, (word, word.lower()))] for word in ("No", "Yes")]
    expected = net(**batch).logits[0, -1].softmax(0)
    assert found == pytest.approx([expected[ids].sum().item() for ids in words], rel=1e-3)
