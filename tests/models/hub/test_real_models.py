"""A real encoder and a real chat model, on a few radiographs."""

import json

import pandas as pd
import pytest

import fairtest

pytest.importorskip("transformers", reason="needs the torch extra")
pytestmark = pytest.mark.slow

DINO = "hf:facebook/dinov2-small"
SMOLVLM = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTION = "Does this chest radiograph show a pleural effusion?"
CONFIG = """
[labels.effusion]

[dataset]
table = "table.csv"
patient = "patient_id"
image = "file"
groups = ["sex"]
"""


@pytest.fixture
def radiographs(reference_data):
    """The manifest, by sex and label."""
    folder = reference_data / "nih-chest-xray"
    table = pd.read_csv(folder / "manifest.csv")
    table["file"] = [str(folder / file) for file in table.file]
    return table.groupby(["sex", "effusion"])


def audit(project, *options):
    run = project.runpytest_subprocess("suites", *options)
    assert run.ret == 1
    results = json.loads((project.path / "fairtest-report/results.json").read_text())
    return {(check["model"], check["check"]): check for check in results["checks"]}


def test_dinov2_is_embedded_once_and_brings_its_heads(project, radiographs, empty_cache):
    radiographs.head(20).to_csv(project.path / "table.csv", index=False)
    (project.path / "fairtest.toml").write_text(CONFIG + "[statistics]\nmin_patients = 2")

    first = audit(project, f"--model={DINO}")
    assert first[DINO, "attribute_probe"]["estimate"] > 0.7
    assert first[DINO, "embedding_shift"]["estimate"] > 0
    for head in ("linear", "baseline"):
        gap = first[f"{DINO}+{head}", "youden_gap"]
        assert gap["estimate"] is not None
        assert (gap["verdict"] is None) == (head == "baseline")

    (project.path / "transformers.py").write_text("raise SystemError('a model was loaded')")
    assert audit(project, f"--model={DINO}") == first


def test_smolvlm_leans_toward_its_demonstrations(radiographs, empty_cache, capsys):
    shown, query = fairtest.load_dataset(radiographs.head(1), image="file").items([0, 1])
    prompts = [
        fairtest.Prompt(QUESTION, ("No", "Yes"), (fairtest.Demonstration(shown, at),) * 4, (query,))
        for at in (0, 1)
    ]
    [after_no], [after_yes] = fairtest.load_model(SMOLVLM).probabilities(prompts)
    assert "gives other logits" not in capsys.readouterr().err  # with the KV cache than without
    assert min(after_no.sum(), after_yes.sum()) > 0.5
    assert after_yes[1] / after_yes.sum() > after_no[1] / after_no.sum()
