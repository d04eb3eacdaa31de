"""From a user's files to every output: awkward names stay, and private values never arrive."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.models.hosted.conftest import loopback_only, no_real_credentials, one_certificate, server  # noqa: F401
from tests.models.hosted.server import KEY
from tests.report.pages import Page

GROUPS = ["=1+1", "<u>$x$</u>"]
LABEL, MODEL = "<s>ill</s>", "<em>net</em>"
PRIVATE = ["MRN-", "private-", KEY]
CONFIG = f"""
[dataset]
table = "private-table.csv"
patient = "patient"
image = "file"
groups = ["site"]

[labels."{LABEL}"]
column = "ill"
question = "Is the patient ill?"

[models."{MODEL}"]
scores = {{ "{LABEL}" = "score" }}
embeddings = "private-features.npy"

[models.hosted]
model = "openai:any"
price = {{ input = 0, output = 0 }}

[statistics]
resamples = 200

[embedding_shift]
tsne = false

[few_shot]
demonstrations = 8
shots = [0, 8]
seeds = 2
queries = 24
"""
OWN_TESTS = """
import pytest
import fairtest

@pytest.mark.fairness
def test_own_check():
    assert fairtest.Result(check="reading_time", estimate=0.4, low=0.3, high=0.5).within(0.2)

@pytest.mark.fairness
def test_broken():
    raise ValueError("patient MRN-0001 in private-0001.png")
"""


@pytest.fixture
def audit(project, server):  # noqa: F811
    random, rows = np.random.default_rng(0), np.arange(120)
    table = pd.DataFrame(
        {
            "patient": [f"MRN-{row:04}" for row in rows],
            "file": [f"private-{row:04}.png" for row in rows],
            "site": np.array(GROUPS)[rows // 2 % 2],
            "ill": rows % 2,
            "score": random.normal(size=len(rows)) + rows % 2,
        }
    )
    table.to_csv(project.path / "private-table.csv", index=False)
    np.save(project.path / "private-features.npy", random.normal(size=(len(rows), 6)))
    for row, name in enumerate(table["file"]):
        Image.new("L", (8, 8), row).save(project.path / name)
    (project.path / "fairtest.toml").write_text(CONFIG)
    (project.path / "suites" / "test_own.py").write_text(OWN_TESTS)

    def run(*arguments):
        assert project.runpytest_inprocess("suites", *arguments).ret == 1
        folder = project.path / "fairtest-report"
        return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}

    return run


def leaks(outputs):
    return [(name, text) for name in outputs for text in PRIVATE if text in outputs[name]]


def test_a_whole_audit(audit):
    outputs = audit()
    results = json.loads(outputs["results.json"])
    assert {"youden_gap", "embedding_shift", "icl_bias_slope"} <= {
        finding["check"] for finding in results["checks"]
    }
    assert results["usage"][0]["requests"] > 0
    assert leaks(outputs) == []

    page = Page(outputs["report.html"])
    assert "Reading time is beyond its limit." in page.first_screen
    assert all(name in page.text for name in (*GROUPS, LABEL, MODEL))
    assert not {"u", "s", "em"} & {tag for tag, _ in page.elements}
    assert r"\<em\>net\</em\>" in outputs["summary.md"]
    assert ",'=1+1," in outputs["groups.csv"]


def test_a_provider_that_quotes_the_key_back(audit, server):  # noqa: F811
    server.key = "another"
    outputs = audit("--model=hosted", "-k", "youden_gap")
    assert "HTTP 401" in outputs["report.html"]
    assert leaks(outputs) == []
