import json
import re
from datetime import date
from importlib.util import find_spec

import numpy as np
import pytest

import fairtest
from fairtest import InputError, ModelError, NotApplicableError
from fairtest.models import device
from fairtest.models.base import Run
from fairtest.models.families import audited_names

pytest.importorskip("transformers", reason="needs the torch extra")

import torch

from fairtest.models.hub import backbone, encoder
from fairtest.models.hub.backbone import Backbone
from fairtest.models.hub.checkpoint import Checkpoint
from tests.models import tiny

NET = 'model = "hf:net"\n'
CLASSES = {"id2label": {0: "Old", 1: "Sick", 2: "Other"}}


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(autouse=True)
def few_rows(study):
    study.table = study.table[:16]
    study.save()


def pixels(study, processor):
    images = [item.load().convert("RGB") for item in study.dataset().items()]
    return processor(images=images, return_tensors="pt")


def embeddings(study, keys="", **more):
    model, dataset = study.load(NET + keys, **more)
    found = model.embeddings(dataset)
    return found.matrix[found.rows]


def close(tensor):
    return pytest.approx(tensor.numpy(), abs=1e-4)


def test_a_pooler_without_weights_is_not_used(study):
    net, processor = tiny.save("vit", study.folder)
    assert embeddings(study) == close(net(**pixels(study, processor)).last_hidden_state[:, 0])


def test_clip_gives_its_projected_image_features(study):
    net, processor = tiny.save("clip", study.folder)
    expected = net.get_image_features(**pixels(study, processor)).pooler_output
    assert embeddings(study) == close(expected)


def test_a_text_is_the_mean_of_its_tokens_whatever_its_batch(study):
    net, tokenizer = tiny.save("bert", study.folder)
    study.table.loc[0, "note"] = "fever " * 1000
    study.table.to_csv(study.folder / "table.csv", index=False)
    found = embeddings(study, "batch = 200", dataset='text = "note"')
    alone = net.bert(**tokenizer(study.table.note[1], return_tensors="pt")).last_hidden_state
    assert found[1] == close(alone[0].mean(0))
    with pytest.raises(InputError, match="cannot read images"):
        embeddings(study)


@pytest.mark.parametrize(
    ("problem", "activation"),
    [(encoder.SOFTMAX, lambda logits: logits.softmax(1)), (encoder.SIGMOIDS, torch.sigmoid)],
)
def test_a_classifier_scores_by_class_name_and_embeds_too(study, problem, activation):
    net, processor = tiny.save("classifier", study.folder, problem_type=problem, **CLASSES)
    batch = pixels(study, processor)
    expected = activation(net(**batch).logits)
    for keys, at in [("", 1), ('scores = {sick = "other"}', 2), ("scores = 0", 0)]:
        model, dataset = study.load(NET + keys)
        assert model.scores(dataset, "sick").values == close(expected[:, at])
    assert embeddings(study) == close(net.vit(**batch).last_hidden_state[:, 0])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("", "a sigmoid for each output"),
        ("scores = {sick = 1, old = 0}", "a sigmoid for each output"),
        ("scores = {sick = 1}", "a softmax over all outputs"),
        (f'options = {{problem_type = "{encoder.SOFTMAX}"}}', "a softmax over all outputs"),
    ],
)
def test_without_a_problem_type_several_binary_labels_get_sigmoids(study, keys, said):
    net, processor = tiny.save("classifier", study.folder, **CLASSES)
    logits = net(**pixels(study, processor)).logits
    model, dataset = study.load(NET + keys)
    expected = logits.sigmoid() if "sigmoid" in said else logits.softmax(1)
    assert model.scores(dataset, "sick").values == close(expected[:, 1])
    assert said in model.info.notes[-1]


def test_one_label_of_outputs_that_look_like_findings_is_a_question(study):
    net, processor = tiny.save("classifier", study.folder, **CLASSES)
    net.classifier.bias -= 8
    net.save_pretrained(study.folder / "net")
    model, dataset = study.load(NET + "scores = {sick = 1}")
    with pytest.raises(InputError, match="look like findings") as error:
        model.scores(dataset, "sick")
    fix = re.search(r"options = \{.*\}", str(error.value))[0]
    found = study.load(f"{NET}scores = {{sick = 1}}\n{fix}")[0].scores(dataset, "sick").values
    assert found == pytest.approx(net(**pixels(study, processor)).logits.sigmoid()[:, 1], rel=1e-3)


@pytest.mark.parametrize("padding", [1, 12, None], ids=["the tokenizer's", "another", "none"])
def test_a_decoder_classifier_gives_each_text_the_score_that_it_has_alone(study, padding):
    net, tokenizer = tiny.save("decoder classifier", study.folder, pad_token_id=padding)
    study.table.note = [f"{'fever ' * row}{row}" for row in range(16)]
    study.save()
    alone = [net(**tokenizer(note, return_tensors="pt")).logits for note in study.table.note]
    model, dataset = study.load(NET + "scores = {sick = 1}", dataset='text = "note"')
    assert model.scores(dataset, "sick").values == close(torch.cat(alone).softmax(1)[:, 1])


def test_a_checkpoint_with_a_projection_keeps_it(study):
    net, processor = tiny.save("projected images", study.folder)
    assert embeddings(study) == close(net(**pixels(study, processor)).image_embeds)
    net, tokenizer = tiny.save("projected texts", study.folder)
    expected = net(**tokenizer(list(study.table.note), return_tensors="pt")).text_embeds
    assert embeddings(study, dataset='text = "note"') == close(expected)


def test_a_masked_autoencoder_sees_every_patch(study, monkeypatch):
    _, processor = tiny.save("mae", study.folder)
    whole = tiny.hf.ViTMAEModel.from_pretrained(study.folder / "net", mask_ratio=0.0)
    in_order = torch.arange(4.0).expand(len(study.table), 4)
    expected = whole(**pixels(study, processor), noise=in_order).last_hidden_state[:, 0]
    first = embeddings(study)
    assert first == close(expected)
    monkeypatch.setenv("FAIRTEST_CACHE", str(study.folder / "another"))
    assert np.array_equal(embeddings(study), first)


def test_embeddings_of_an_earlier_recipe_are_not_served(study, monkeypatch):
    tiny.save("mae", study.folder)
    with monkeypatch.context() as faulty:
        faulty.setattr(encoder, "RECIPE", encoder.RECIPE - 1)
        faulty.setattr(Backbone, "pooled", lambda _, batch: batch["pixel_values"].flatten(1))
        before = embeddings(study)
    assert embeddings(study).shape != before.shape


def test_any_encoder_that_draws_at_random_is_refused(study, monkeypatch):
    tiny.save("mae", study.folder)
    monkeypatch.setattr(backbone, "_every_patch_in_order", lambda *_: {})
    with pytest.raises(InputError, match="two different embeddings for the same input"):
        embeddings(study)


def test_a_network_of_one_channel_gets_grey_images(study):
    net, processor = tiny.save("grey", study.folder)
    batch = processor(images=[item.load() for item in study.dataset().items()], return_tensors="pt")
    assert embeddings(study) == close(net(**batch).pooler_output)


def test_a_tokenizer_may_lack_padding_or_put_it_first(study):
    net, tokenizer = tiny.save("gpt2", study.folder)
    study.table = study.table[:4].assign(note=["fever", "calm 1 2 3 4", "a", "b"])
    study.save()
    alone = net(**tokenizer("fever", return_tensors="pt")).last_hidden_state
    assert embeddings(study, dataset='text = "note"')[0] == close(alone[0].mean(0))


@pytest.mark.parametrize(("kind", "longest"), [("t5", 450), ("roberta", 398)])
def test_a_long_text_is_cut_where_the_model_ends(study, kind, longest):
    net, tokenizer = tiny.save(kind, study.folder)
    study.table = study.table[:4].assign(note=["fever calm " * 225, "a", "b", "c"])
    study.save()
    batch = tokenizer(study.table.note[0], truncation=True, max_length=longest, return_tensors="pt")
    found = embeddings(study, dataset='text = "note"')
    assert found[0] == close(net(**batch).last_hidden_state[0].mean(0))


def test_classes_go_by_their_names_and_a_binary_label_sums_them(study):
    net, processor = tiny.save("classifier", study.folder, id2label={0: "NV", 1: "MEL", 2: "BCC"})
    expected = net(**pixels(study, processor)).logits.softmax(1)
    keys = 'scores = {lesion = ["nv", "bcc", "mel"], severe = ["mel", "bcc"]}'
    for each in ("", keys):
        model, dataset = study.load(NET + each, kinds=True)
        assert dataset.label("lesion").classes == ("bcc", "mel", "nv")
        assert model.scores(dataset, "lesion").probabilities == close(expected.flip(1))
    assert model.scores(dataset, "severe").values == close(1 - expected[:, 0])
    with pytest.raises(InputError, match="is a number"):
        study.load(NET)[0].scores(dataset, "size")


def test_a_lone_output_is_a_number_as_it_is(study):
    net, processor = tiny.save("classifier", study.folder, num_labels=1)
    model, dataset = study.load(NET + "scores = {size = 0}", kinds=True)
    expected = net(**pixels(study, processor)).logits[:, 0]
    assert model.scores(dataset, "size").values == close(expected)


def test_one_of_two_numbers_is_never_guessed(study):
    tiny.save("classifier", study.folder, problem_type="regression")
    keys = {"image": "file", "labels": {"size": {"kind": "number"}}}
    dataset = fairtest.load_dataset(study.folder / "table.csv", **keys)
    with pytest.raises(InputError, match="Valid choices: LABEL_0, LABEL_1"):
        study.load(NET)[0].scores(dataset, "size")


def test_of_an_image_with_a_text_an_encoder_says_which_it_reads(study):
    for kind, alone, word in [
        ("vit", 'image = "file"', "image"),
        ("bert", 'text = "note"', "text"),
    ]:
        tiny.save(kind, study.folder)
        model, dataset = study.load(NET, dataset='image = "file"\ntext = "note"')
        found = model.embeddings(dataset)
        assert found.matrix[found.rows] == pytest.approx(embeddings(study, dataset=alone), abs=1e-4)
        assert f"reads only one: {word}" in model.info.notes[0]
        assert model.reads_text(dataset) == (word == "text")


def test_weights_that_change_under_a_loaded_model_are_noticed(study):
    tiny.save("vit", study.folder)
    embeddings(study)
    model, dataset = study.load(NET)
    model.embeddings(dataset)
    assert model.info.reused_from == date.today()
    tiny.save("vit", study.folder, seed=1)
    with pytest.raises(ModelError, match="changed since it was loaded"):
        model.audited_rows(dataset)


def test_a_timm_checkpoint_names_its_extra(study):
    if find_spec("timm"):
        pytest.skip("timm is installed")
    tiny.save("vit", study.folder)
    config = {"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {}}
    (study.folder / "net/config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"pip install '\.\[vision\]'"):
        embeddings(study)


def test_a_classifier_of_other_classes_must_be_declared_an_encoder(study):
    tiny.save("classifier", study.folder, num_labels=5)
    model, dataset = study.load(NET)
    with pytest.raises(InputError, match=r"Valid choices: LABEL_0.*heads = true"):
        model.scores(dataset, "sick")
    model, dataset = study.load(NET + "heads = true")
    with pytest.raises(NotApplicableError):
        model.scores(dataset, "sick")


def test_a_second_run_loads_nothing_until_the_weights_or_options_change(study, monkeypatch):
    tiny.save("vit", study.folder)
    first = embeddings(study)
    with monkeypatch.context() as patch:
        patch.delattr(Checkpoint, "load")
        assert np.array_equal(embeddings(study, "batch = 3"), first)
    assert not np.allclose(embeddings(study, "options = {do_normalize = false}"), first)
    tiny.save("vit", study.folder, seed=1)
    assert not np.allclose(embeddings(study), first)


@pytest.mark.parametrize(
    ("kind", "keys", "added"),
    [
        ("vit", "", ["linear", "baseline"]),
        ("vit", "heads = true", ["linear", "mlp-3", "mlp-5", "baseline"]),
        ("clip", 'zero_shot = {sick = ["calm", "fever"]}', []),
        ("vit", 'heads = ["mlp-5"]', ["mlp-5", "baseline"]),
        ("vit", "heads = false", []),
        ("classifier", "", []),
        ("llama", "", []),
    ],
)
def test_heads_come_with_an_encoder(study, kind, keys, added):
    tiny.save(kind, study.folder)
    names = audited_names("hf:net", study.config(f'[models."hf:net"]\n{keys}'))
    assert names == ["hf:net", *(f"hf:net+{head}" for head in added)]


def test_random_weights_are_refused(study):
    tiny.save("vit", study.folder)
    file = study.folder / "net/config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match="would be random"):
        embeddings(study)


def test_a_pickle_is_never_loaded(study):
    net, _ = tiny.save("vit", study.folder)
    (study.folder / "net/model.safetensors").unlink()
    torch.save(net.state_dict(), study.folder / "net/pytorch_model.bin")
    with pytest.raises(InputError, match="loads safetensors"):
        embeddings(study)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('model = "hf:no/such-model"', "Cannot find the model hf:no/such-model.*offline"),
        ('model = "hf:a/b/c"', "Cannot find"),
        ('model = "hf:"', "Cannot find"),
        ('model = "hf:."', "no readable config.json"),
        (NET + 'revision = "v1"', "no `revision`"),
        (NET + "threshold = 0.5", "an encoder, so it cannot take 'threshold'"),
        (NET + "options = {do_normalise = false}", "Did you mean 'do_normalize'"),
    ],
)
def test_mistakes_are_one_paragraph(study, keys, message):
    def embed():
        model, dataset = study.load(keys, run=Run(offline=True))
        model.embeddings(dataset)

    tiny.save("vit", study.folder)
    with pytest.raises(InputError, match=message) as error:
        embed()
    assert "\n" not in str(error.value)


def test_a_missing_extra_gives_its_install_command(study, monkeypatch):
    monkeypatch.setattr(device, "find_spec", lambda package: None)
    for keys, name in [(NET, "m"), ('embeddings = "e*"', "m+linear")]:
        with pytest.raises(InputError, match=r"pip install '\.\[torch\]'"):
            study.load(keys, name)
