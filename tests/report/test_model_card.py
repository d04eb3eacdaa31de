import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.cli.main import main
from fairtest.report.files import write_report
from fairtest.report.model_card import model_card
from tests.report.pages import Page
from tests.report.samples import AWKWARD, blocked, everything, judged, passed
from tests.report.test_exports import MARKDOWN


@pytest.fixture(scope="module")
def findings():
    """Sensitivity is 0.75 in A and 0.80 in B. C has four positive patients."""
    found = {"A": (150, 50), "B": (160, 40), "C": (3, 1)}
    rows = [
        (site, ill, score)
        for site, (hits, misses) in found.items()
        for ill, score, count in ((1, 0.9, hits), (1, 0.1, misses), (0, 0.1, 180), (0, 0.9, 20))
        for _ in np.arange(count)
    ]
    table = pd.DataFrame(rows, columns=["site", "ill", "score"])
    dataset = fairtest.load_dataset(table, labels=["ill"], groups=["site"])
    model = fairtest.load_model(scores="score", threshold=0.5)
    tpr, fpr = (
        c(model, dataset, label="ill", by="site") for c in (fairtest.tpr_gap, fairtest.fpr_gap)
    )
    return [
        judged(tpr, role="screen", up_to=1, no_claim=True),
        judged(fpr, 0.02, role="screen", up_to=0.2),
    ]


def test_it_gives_each_groups_values_and_every_limit_and_bound(findings):
    text = Page(MARKDOWN.render(model_card(passed(*findings)))).text
    own = findings[0].groups["A"]
    assert f"A 400 0.750 ({own['tpr_low']:.3f} to {own['tpr_high']:.3f}) 0.100 (" in text
    assert "C 204 too few patients 0.100 (" in text
    assert "Widest bound: 0.20, where the limit is 0.02" in text
    assert "No claim Sensitivity (TPR) gap" in text
    assert f"{findings[1].high:.3f} 0.02 0.20" in text


def test_the_command_writes_it_and_the_next_report_removes_it(findings, tmp_path):
    write_report(blocked(*findings), tmp_path / "old")
    main(["report", str(tmp_path / "old"), "--model-card", "--output", str(tmp_path)])
    assert (tmp_path / "model-card.md").read_text().startswith("## Fairness audit")
    write_report(blocked(), tmp_path)
    assert not (tmp_path / "model-card.md").exists()


def test_names_stay_text():
    plain, awkward = (Page(MARKDOWN.render(model_card(everything(**n)))) for n in ({}, AWKWARD))
    assert awkward.elements == plain.elements
    assert AWKWARD["model"] in awkward.text
