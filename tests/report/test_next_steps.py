"""Each kind of next step is the same in every output, and works when it is followed."""

import csv
import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from fairtest.cli.main import main
from fairtest.gate.loading import read_results
from tests.report.pages import Page, page_of
from tests.report.samples import blocked, failure

CONFIG = """
[dataset]
table = "rows.csv"
groups = ["sex"]
[statistics]
resamples = 200
[labels.ill]
[models.net]
scores = "score"
threshold = 1.0
"""
ONLY = '[[rules]]\nrole = "off"\n[[rules]]\ncheck = {}\nrole = "certify"\n'
READER = """
class Reader:
    def answer(self, prompt):
        return list(prompt.queries)
"""


def only(*checks):
    return ONLY.format(json.dumps(checks))


def cohort(women=3000, men=3000, offset=0.0, separation=2.0, seed=0):
    """Women's scores are lower by `offset`, and their classes `separation` apart."""
    random, is_woman = np.random.default_rng(seed), np.arange(women + men) < women
    ill, noise = np.arange(women + men) % 2, random.normal(size=women + men)
    score = noise + ill * np.where(is_woman, separation, 2) - offset * is_woman
    columns = {"sex": np.where(is_woman, "F", "M"), "ill": ill, "score": score}
    return pd.DataFrame(columns | {"old": noise + 2 * ill})


class Audit:
    def __init__(self, project):
        self.project, self.folder = project, project.path / "fairtest-report"
        self.config = project.path / "fairtest.toml"

    def run(self, table=None, config=None, *arguments):
        if table is not None:
            table.to_csv(self.project.path / "rows.csv", index=False)
        if config is not None:
            self.config.write_text(config)
        self.last = self.project.runpytest_inprocess("suites", "--junitxml=junit.xml", *arguments)
        return self.last.ret

    def step(self):
        """That of the worst finding, which every output must give."""
        worst = read_results(self.folder).checks[0]
        assert worst.blocks
        with (self.folder / "report-tables/checks.csv").open(encoding="utf-8-sig") as file:
            assert next(csv.DictReader(file))["next_step"] == worst.advice
        page = Page((self.folder / "report.html").read_text())
        last_lines = self.last.stdout.str().rpartition("GATE BLOCKED")[2]
        junit = unescape((self.project.path / "junit.xml").read_text())
        summary = (self.folder / "summary.md").read_text().replace("\\", "")
        for text in (last_lines, summary, junit):
            assert worst.advice in text
        plain = worst.advice.replace("`", "")
        assert plain in page.first_screen
        assert f"Next step. {plain}" in page.text
        return worst.advice

    def paste_the_lines(self):
        html = (self.folder / "report.html").read_text()
        lines = map(unescape, re.findall(r"<pre><code>(.*?)</code>", html, re.DOTALL))
        self.config.write_text("\n".join([self.config.read_text(), *lines, ""]))


@pytest.fixture
def audit(project):
    return Audit(project)


def test_a_gap_from_the_threshold_is_mended(audit):
    assert audit.run(cohort(6000, 6000, offset=1), CONFIG) == 1
    assert "Run `fairtest mend`" in audit.step()
    assert "comes from where the threshold falls" in (audit.folder / "report.html").read_text()
    assert main(["mend", "--write"]) == 0
    assert audit.run() == 0
    summary = (audit.folder / "summary.md").read_text()
    assert re.search(r"set the `threshold` of net for ill on \S+, from the test rows", summary)
    assert "may not be lawful" in summary


def test_the_open_gaps_of_an_offset_are_sent_to_mend_too(audit):
    assert audit.run(cohort(2000, 2000, offset=0.35), CONFIG) == 1
    undecided = [f for f in read_results(audit.folder).checks if f.state == "inconclusive"]
    assert undecided
    assert all("Run `fairtest mend`" in each.advice for each in undecided)


def test_a_prompted_model_is_not_told_to_retrain():
    text = page_of(blocked(failure("tpr_gap", metric="tpr", prompt={"examples": 0}))).first_screen
    assert "--fairtest-cases=cases.jsonl writes, and change the prompt or the model." in text
    assert "Retrain" not in text


def test_a_gap_in_ranking_is_not_sent_to_mend_and_its_waiver_holds(audit):
    assert audit.run(cohort(separation=1), CONFIG) == 1
    step = audit.step()
    assert step.startswith("Retrain with more cases where sex is F")
    assert "fairtest mend" not in step
    audit.paste_the_lines()
    assert audit.run() == 0

    expired = re.sub(r"expires = \S+", "expires = 2020-01-01", audit.config.read_text())
    assert audit.run(None, expired) == 1
    assert "a later `expires`" in audit.step()
    assert audit.run(None, expired.replace("2020", "2999")) == 0


def test_the_waiver_of_a_decline_holds(audit):
    earlier = '[models.v1]\nscores = "old"\nthreshold = 1.0\n[gate]\nprevious = "v1"\n'
    rules = '[[rules]]\ncheck = ["youden_gap", "tpr_gap", "fpr_gap"]\nrole = "off"\n'
    assert audit.run(cohort(separation=1), CONFIG + earlier + rules) == 1
    assert "previous release" in audit.step()
    audit.paste_the_lines()
    assert audit.run() == 0


def test_the_patients_that_are_asked_for_are_enough(audit):
    assert audit.run(cohort(200, 200), CONFIG + only("tpr_gap")) == 1
    asked = int(
        re.search(r"Audit about ([\d,]+) patients in all", audit.step())[1].replace(",", "")
    )
    assert "fairtest plan --write" in audit.last.stdout.str()
    # The step promises 80% power.
    assert sum(audit.run(cohort(asked // 2, asked // 2, seed=n)) == 0 for n in range(5)) >= 3


def test_a_small_group_is_told_once_how_large_it_must_be(audit):
    assert audit.run(cohort(women=12), CONFIG + only("tpr_gap")) == 1
    asked = int(
        re.search(r"about ([\d,]+) positive patients in F", audit.step())[1].replace(",", "")
    )
    assert sum(audit.run(cohort(women=2 * asked, seed=n)) == 0 for n in range(5)) >= 3


def test_what_was_not_measured_passes_once_its_cause_is_removed(audit):
    table = cohort()
    assert audit.run(table.assign(score=2 - table["score"]), CONFIG) == 1
    assert "Remove the cause that it names" in audit.step()
    assert "inverted" in Page((audit.folder / "report.html").read_text()).first_screen
    assert audit.run(table) == 0


def test_a_shift_is_only_reported_once_its_classifier_passes(audit):
    table = cohort()
    features = np.random.default_rng(0).normal(size=(len(table), 4)) * [8, 4, 2, 1]
    features[:, 0] += 8 * (table["sex"] == "F")
    np.save(audit.project.path / "features.npy", features)
    config = CONFIG + 'embeddings = "features.npy"\n[embedding_shift]\ntsne = false\n'
    assert audit.run(table, config) == 1
    assert 'role = "report"' in audit.step()
    page = Page((audit.folder / "report.html").read_text())
    assert "misses and false alarms by sex: 2 passed." in page.first_screen
    assert not re.search(r"\bmodes?\b|KS|AUC", page.first_screen.partition("What was audited")[0])
    assert "(mode 1) carry little or nothing of ill" in page.text
    audit.paste_the_lines()
    assert audit.run() == 0


def test_unread_replies_are_in_the_file_that_the_step_names(audit):
    table = cohort()
    table["note"] = np.where(table["score"] > 1, "Present", "Absent")
    audit.project.makepyfile(reader=READER)
    config = CONFIG.replace('scores = "score"\nthreshold = 1.0', 'model = "python:reader:Reader"')
    config = config.replace("groups", 'text = "note"\ngroups') + only("tpr_gap")
    config = config.replace("[labels.ill]", '[labels.ill]\nquestion = "Is the patient ill?"')
    assert audit.run(table, config) == 1
    option = re.search(r"`(--fairtest-cases=(\S+))`", audit.step())
    assert audit.run(None, None, option[1]) == 1
    cases = map(json.loads, (audit.project.path / option[2]).read_text().splitlines())
    assert {each["reply"] for each in cases if each["status"] == "unparseable"} == {
        "Absent",
        "Present",
    }
    read = config.replace("[labels.ill]", '[labels.ill]\nchoices = ["Absent", "Present"]')
    assert audit.run(None, read) == 0
