"""Ways in which a report could mislead, tried on the results of real checks."""

import csv
import re

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.core.measurement import OperatingPoint, PromptInfo
from fairtest.core.model_info import ModelInfo
from fairtest.gate.decision import decide
from fairtest.report.markdown import summary
from tests.report.pages import Page, page_of, terminal_of
from tests.report.samples import blocked, finding, judged, passed


def cases(group, tpr, fpr, patients=500):
    """Two rows a patient, and exactly these rates. Half of the patients are ill."""
    place = np.arange(patients) / patients
    return pd.DataFrame(
        {
            "sex": group,
            "patient": [f"{group}{n // 2}" for n in range(2 * patients)],
            "effusion": np.repeat([1, 0], patients),
            "score": np.where(np.concatenate([place < tpr, place < fpr]), 0.9, 0.1),
        }
    )


def audited(check, *groups):
    dataset = fairtest.load_dataset(
        pd.concat(groups, ignore_index=True), labels=["effusion"], groups=["sex"], patient="patient"
    )
    model = fairtest.load_model(scores="score", threshold=0.5)
    return judged(check(model, dataset, label="effusion", by="sex"))


def test_a_gap_of_false_alarms_is_not_told_as_one_of_misses():
    found = audited(fairtest.youden_gap, cases("F", 0.85, 0.45), cases("M", 0.80, 0.10))
    screen = page_of(blocked(found)).first_screen
    assert "F rather than M, 5 fewer of every 100 effusion cases are missed" in screen
    assert "35 more of every 100 cases without effusion are flagged" in screen
    assert "The gap is all false alarms." in screen


def test_a_youden_gap_gives_its_misses_and_the_rows_that_are_behind_them():
    found = audited(fairtest.youden_gap, cases("F", 0.80, 0.29), cases("M", 0.83, 0.15))
    page = page_of(blocked(found))
    assert found.estimate == pytest.approx(0.17)
    assert re.search(r"3 more of every 100 effusion cases are missed \(\d+ fewer to", page.text)
    assert "F 400 100 145 355 0.734" in page.text
    assert "M 415 85 75 425 0.847" in page.text


def test_the_opening_and_the_figures_name_the_same_pair_and_not_a_small_extreme():
    groups = [cases("A", 0.9, 0.1), cases("B", 0.6, 0.1), cases("C", 0.8, 0.1)]
    found = audited(fairtest.tpr_gap, *groups, cases("tiny", 0.4, 0.1, patients=10))
    assert "When sex is B rather than A, 30 more" in page_of(blocked(found)).first_screen
    assert "A 0.90, B 0.60" in found.message
    assert "tiny" not in found.message


def test_the_examples_picture_its_table_and_its_sentence_agree():
    demo = fairtest.load_model("demo:biased"), fairtest.load_dataset("demo:cohort")
    found = judged(fairtest.icl_bias_slope(*demo, label="irregular", by="tone"))
    line, page = found.charts[0].series[0], page_of(blocked(found))
    assert line.x[0] == 0
    drawn = line.y[0]
    assert (
        f"against {abs(100 * drawn):.0f} {'more' if drawn > 0 else 'fewer'} with none" in page.text
    )
    assert f"{drawn:+.2f} at 0 shots" in page.text
    assert f"{line.name} 0 {drawn:.3f}" in page.text


def test_what_was_not_measured_reads_as_a_sentence_everywhere(tmp_path):
    nothing = dict.fromkeys(("estimate", "low", "high"))
    found = judged(fairtest.Result(check="tpr_gap", **nothing, unmeasured=["no answer came"]))
    assert found.message == "tpr_gap: not measured: no answer came"
    terminal = terminal_of(blocked(found), tmp_path)
    files = [path.read_text() for path in tmp_path.rglob("*.*")]
    for text in ("\n".join(terminal), *files):
        assert "no answer came" in text
        assert "cannot pass" not in text


RELEASE = """
[dataset]
table = "table.csv"
patient = "patient"
groups = ["sex"]
[labels.effusion]
[models.net]
scores = "score"
threshold = 0.5
[statistics]
resamples = 200
[[waivers]]
check = "tpr_gap"
group = "F"
reason = "Women are read twice."
expires = 2999-01-01
[[waivers]]
check = "youden_gap"
reason = "Known."
expires = 2999-01-01
"""


def test_a_gap_that_changes_sides_is_a_regression_which_no_waiver_covers(project):
    def release(women, men, *arguments):
        pd.concat([cases("F", women, 0.1), cases("M", men, 0.1)]).to_csv(project.path / "table.csv")
        return project.runpytest_inprocess("suites/test_subgroups.py", *arguments)

    (project.path / "fairtest.toml").write_text(RELEASE)
    assert release(0.6, 0.87, "--fairtest-report=old").ret == 0
    run = release(0.87, 0.61, "--fairtest-baseline=old/results.json")
    folder = project.path / "fairtest-report"
    page, markdown = Page((folder / "report.html").read_text()), (folder / "summary.md").read_text()
    with (folder / "report-tables" / "checks.csv").open(encoding="utf-8-sig") as file:
        states = {row["check"]: row["state"] for row in csv.DictReader(file)}

    assert states == {"tpr_gap": "fail", "youden_gap": "regressed", "fpr_gap": "certified"}
    for text in (
        run.stdout.str(),
        page.first_screen,
        markdown,
        page.text.rpartition("Sign-off")[2],
    ):
        assert "3 findings: 1 failed, 1 regressed, 1 certified." in text
    for text in (run.stdout.str(), page.text, markdown):
        assert "is M, 26 more of every 100 effusion cases are missed than in the last" in text
        assert "Its waiver does not cover this: it is only for F." in text
        assert "Its waiver does not cover a regression." in text
        assert "accepted for now" not in text


def test_what_was_judged_stands_with_the_decision(tmp_path):
    point = OperatingPoint(source="target_fpr", threshold=0.0069, target=0.2)
    results = decide(
        passed(
            finding(operating_point=point),
            finding(model="chat", prompt=PromptInfo(examples=0)),
            models=[ModelInfo(name="chat", kind="hosted", reused_from="2026-01-05")],
        )
    )
    unfolded = Page(page_of(results).html.partition("<details")[0]).first_screen
    for text in (unfolded, "\n".join(terminal_of(results, tmp_path)), summary(results)):
        assert "at an automatic threshold (effusion 0.0069)" in text
        assert "with no examples" in text
        assert "reused from the cache, the oldest from 2026-01-05" in text
