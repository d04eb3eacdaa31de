import pytest

from fairtest import InputError, NotApplicableError

pytest.importorskip("transformers", reason="needs the torch extra")

import torch

from fairtest.models.hub.checkpoint import Checkpoint
from tests.models import tiny

TEXTS = {"sick": ["no fever 1", "fever 2"], "lesion": ["A 3", "B 4", "calm calm 5"]}
NET = 'model = "hf:net"\n'
KEYS = NET + f"zero_shot = {{sick = {TEXTS['sick']}, lesion = {TEXTS['lesion']}}}\n"


@pytest.fixture(autouse=True)
def few_rows(study):
    study.table = study.table[:12]
    study.save()


def piped(study, label):
    """What transformers' own pipeline gives, in the order of the texts."""
    pipeline = tiny.hf.pipeline(
        "zero-shot-image-classification", str(study.folder / "net"), device="cpu"
    )
    images = [item.load() for item in study.dataset().items()]
    found = pipeline(images, candidate_labels=TEXTS[label], hypothesis_template="{}")
    by_text = [{each["label"]: each["score"] for each in image} for image in found]
    return torch.tensor([[image[text] for text in TEXTS[label]] for image in by_text])


@pytest.mark.parametrize(("kind", "said"), [("clip with texts", "softmax"), ("siglip", "sigmoid")])
def test_scores_and_embeddings_are_transformers_own(study, kind, said, monkeypatch):
    net, processor = tiny.save(kind, study.folder)
    model, dataset = study.load(KEYS + "threshold = {sick = 0.4}", kinds=True)
    found = model.scores(dataset, "sick")
    assert found.values == pytest.approx(piped(study, "sick")[:, 1].numpy(), abs=1e-4)
    assert found.values.std() > 1e-3
    assert (found.threshold, said in model.info.notes[-1]) == (0.4, True)
    assert list(model.scores(dataset, "lesion").values) == piped(study, "lesion").argmax(1).tolist()

    images = processor(images=[item.load() for item in dataset.items()], return_tensors="pt")
    expected = net.get_image_features(**images).pooler_output.detach().numpy()
    embedded = model.embeddings(dataset)
    assert embedded.matrix[embedded.rows] == pytest.approx(expected, abs=1e-4)

    monkeypatch.delattr(Checkpoint, "load")
    again, dataset = study.load(KEYS, kinds=True)
    assert list(again.scores(dataset, "sick").values) == list(found.values)


def test_siglip_can_set_its_texts_against_each_other(study):
    tiny.save("siglip", study.folder)
    options = 'options = {problem_type = "single_label_classification"}'
    model, dataset = study.load(KEYS + options, kinds=True)
    expected = piped(study, "sick").logit().softmax(1)[:, 1].numpy()
    assert model.scores(dataset, "sick").values == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "texts", "columns", "error", "message"),
    [
        (
            "siglip",
            'old = ["a", "b"]',
            'image = "file"',
            NotApplicableError,
            "no `zero_shot` texts",
        ),
        ("siglip", 'sick = ["a", "b", "c"]', 'image = "file"', InputError, "negative, positive"),
        ("siglip", 'sick = ["a", "b"]', 'text = "note"', InputError, "scores images"),
        ("vit", 'sick = ["a", "b"]', 'image = "file"', InputError, "cannot compare images"),
    ],
)
def test_mistakes(study, kind, texts, columns, error, message):
    tiny.save(kind, study.folder)
    model, dataset = study.load(f"{NET}zero_shot = {{{texts}}}", dataset=columns)
    with pytest.raises(error, match=message):
        model.scores(dataset, "sick")
