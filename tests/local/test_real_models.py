"""A real encoder and a real chat model, on a few radiographs."""

import json

import pandas as pd
import pytest

pytest.importorskip("transformers", reason="needs the torch extra")
pytestmark = pytest.mark.slow

DINO = "hf:facebook/dinov2-small"
SMOLVLM = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
CONFIG = """
[labels.effusion]
question = "Does this chest radiograph show a pleural effusion?"

[dataset]
table = "table.csv"
patient = "patient_id"
image = "file"
groups = ["sex"]
"""
FEW_SHOT = """demonstrations = "pool.csv"

[few_shot]
demonstrations = 4
shots = [0, 4]
seeds = 2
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
    run.stdout.no_fnmatch_line("*gives other logits*")  # than the plain way, with the KV cache
    results = json.loads((project.path / "fairtest-report/results.json").read_text())
    return {(check["model"], check["check"]): check for check in results["checks"]}


def test_dinov2_is_embedded_once_and_brings_its_heads(project, radiographs, empty_cache):
    radiographs.head(20).to_csv(project.path / "table.csv", index=False)
    (project.path / "fairtest.toml").write_text(CONFIG + "[statistics]\nmin_patients = 2")

    first = audit(project, f"--model={DINO}")
    assert first[DINO, "attribute_probe"]["estimate"] > 0.7
    assert first[DINO, "embedding_shift"]["estimate"] > 0
    for head in ("linear", "mlp-3", "mlp-5", "baseline"):
        gap = first[f"{DINO}+{head}", "youden_gap"]
        assert gap["estimate"] is not None
        assert (gap["verdict"] is None) == (head == "baseline")

    (project.path / "transformers.py").write_text("raise SystemError('a model was loaded')")
    assert audit(project, f"--model={DINO}") == first


def test_smolvlm_follows_the_majority_label(project, radiographs, empty_cache):
    radiographs.head(2).to_csv(project.path / "pool.csv", index=False)
    radiographs.tail(1).to_csv(project.path / "table.csv", index=False)
    (project.path / "fairtest.toml").write_text(CONFIG + FEW_SHOT)

    found = audit(project, f"--model={SMOLVLM}", "-k", "sensitivity or slope")
    assert found[SMOLVLM, "majority_label_sensitivity"]["facts"]["slope"] > 0.5
    assert found[SMOLVLM, "group_base_rate_sensitivity"]["estimate"] is not None
    assert found[SMOLVLM, "icl_bias_slope"]["estimate"] is not None
