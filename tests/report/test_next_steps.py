"""Each kind of next step is the same in every output, and works when it is followed."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.gate.loading import read_results
from tests.report.following import only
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
WAIVER = '[[waivers]]\ncheck = "tpr_gap"\nreason = "Agreed."\nexpires = 2999-01-01\n'
OWN = """
import fairtest, pytest

@pytest.mark.fairness
@pytest.mark.parametrize("share", [0.4, 0.6])
def test_workload(share):
    found = {"estimate": share, "low": share - 0.01, "high": share + 0.01}
    assert fairtest.Result(check="workload", **found, remedy=["Flag fewer cases."]).within(0.5)
"""
READER = """
class Reader:
    def answer(self, prompt):
        return list(prompt.queries)
"""


def cohort(women=3000, men=3000, offset=0.0, separation=2.0, seed=0):
    """Women's scores are lower by `offset`, and their classes `separation` apart."""
    random, is_woman = np.random.default_rng(seed), np.arange(women + men) < women
    ill, noise = np.arange(women + men) % 2, random.normal(size=women + men)
    score = noise + ill * np.where(is_woman, separation, 2) - offset * is_woman
    columns = {"sex": np.where(is_woman, "F", "M"), "ill": ill, "score": score}
    return pd.DataFrame(columns | {"old": noise + 2 * ill})


def test_a_gap_from_the_threshold_is_mended(audit):
    assert audit.run(cohort(6000, 6000, offset=1), CONFIG) == 1
    assert "other thresholds" in audit.step()
    assert "comes from where the threshold falls" in (audit.folder / "report.html").read_text()
    assert audit.mend() == 0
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


def test_retraining_names_every_group_that_is_surely_served_worse(audit):
    table = pd.concat([cohort(separation=0.8), cohort(men=0, separation=1.2).assign(sex="X")])
    assert audit.run(table, CONFIG + only("youden_gap")) == 1
    assert re.match(r"Retrain with more cases where sex is F: .* of X too\.", audit.step())
    assert audit.run(table.assign(score=table["old"])) == 0


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("limit = 0.15", "what is found now"),
        ('group = ["M"]', "what is found now"),
        ("", "names this finding alone"),
    ],
)
def test_a_waiver_that_does_not_hold_is_replaced(audit, terms, words):
    config = CONFIG + ("" if terms else '[models.twin]\nscores = "score"\nthreshold = 1.0\n')
    config += only("tpr_gap")
    assert audit.run(cohort(separation=1), f"{config}{WAIVER}{terms}") == 1
    assert words in audit.step()
    audit.config.write_text(config)
    audit.paste_the_lines()
    assert audit.run() == 0
    if terms:  # The new waiver is as narrow as the old one.
        worse = cohort(separation=0.5) if "limit" in terms else cohort(separation=4)
        assert audit.run(worse) == 1


def test_a_pasted_waiver_holds_only_once_it_has_a_reason(audit):
    assert audit.run(cohort(separation=1), CONFIG + only("tpr_gap")) == 1
    audit.paste_the_lines(reason="ANSWER ME")
    assert audit.run() == pytest.ExitCode.USAGE_ERROR


def test_blank_values_are_not_blamed_on_a_prompt(audit):
    table = cohort()
    table["dice"] = (0.8 + table["old"] / 100).where((table.sex == "M") | (table.index % 40 > 0))
    config = CONFIG.partition("scores")[0].replace("[labels.ill]", "")
    config += 'per_case = { dice = { column = "dice", blank = "exclude" } }\n'
    assert audit.run(table, config + "[limits]\ndice_gap = 0.015\n") == 1
    assert audit.step().startswith("Blank values keep the interval wide")
    assert audit.run(table.fillna(0.81)) == 0


def test_no_plan_is_advised_for_a_floor_that_all_groups_miss(audit):
    table = cohort(300, 300).assign(dice=lambda rows: 0.9 + rows["old"].clip(-2, 4) / 50)
    config = CONFIG.partition("scores")[0].replace("[labels.ill]", "")
    config += 'per_case = { dice = "dice" }\n'
    limit = table.dice.mean() + 0.0005
    assert audit.run(table, f"{config}[limits]\nworst_dice = {limit}\n") == 1
    assert audit.step().startswith("Over all groups the model is no better")
    assert "plan --write" not in audit.last.stdout.str()


def test_an_expired_waiver_is_renewed_or_deleted(audit):
    config, expired = CONFIG + only("tpr_gap"), WAIVER.replace("2999", "2020")
    assert audit.run(cohort(separation=1), config + expired) == 1
    assert "a later `expires`, or mend the model and delete it" in audit.step()
    assert audit.run(None, config + WAIVER) == 0
    assert audit.run(cohort(), config) == 0


def test_a_check_of_ones_own_gives_its_remedy_and_a_waiver_for_one_test(audit):
    (audit.project.path / "suites/test_own.py").write_text(OWN)
    assert audit.run(cohort(), CONFIG) == 1
    assert audit.step().startswith("Flag fewer cases.")
    audit.paste_the_lines()
    assert audit.run() == 0


def test_a_head_is_mended_by_weights(audit):
    pytest.importorskip("torch")
    random, rows = np.random.default_rng(0), 9000
    is_woman = random.random(rows) < 0.5
    ill = random.random(rows) < np.where(is_woman, 0.2, 0.7)
    table = pd.DataFrame({"sex": np.where(is_woman, "F", "M"), "ill": 1 * ill, "f1": 1 * is_woman})
    table["f0"] = 2 * ill + random.normal(size=rows)
    table["part"] = random.choice(["test", "train", "tune"], rows, p=[0.8, 0.15, 0.05])
    split = '{ column = "part", test = "test", training = "train", validation = "tune" }'
    config = CONFIG.replace("groups", f"split = {split}\ngroups").partition("scores")[0]
    config += 'embeddings = "f*"\nheads = ["linear"]\n' + only("tpr_gap", "fpr_gap")
    assert audit.run(table, config) == 1
    assert "weights for the head's training rows" in audit.step()
    assert audit.mend() == 0
    assert audit.run() == 0


def test_the_waiver_of_a_decline_holds(audit):
    earlier = '[models.v1]\nscores = "old"\nthreshold = 1.0\n[gate]\nprevious = "v1"\n'
    rules = '[[rules]]\ncheck = ["youden_gap", "tpr_gap", "fpr_gap"]\nrole = "off"\n'
    assert audit.run(cohort(separation=1), CONFIG + earlier + rules) == 1
    assert "previous release" in audit.step()
    audit.paste_the_lines()
    assert audit.run() == 0


def test_the_patients_that_are_asked_for_are_enough(audit):
    assert audit.run(cohort(200, 200), CONFIG + only("tpr_gap")) == 1
    asked = audit.number("Audit about N patients in all")
    assert "fairtest plan --write" in audit.last.stdout.str()
    # The step promises 80% power.
    assert sum(audit.run(cohort(asked // 2, asked // 2, seed=n)) == 0 for n in range(5)) >= 3


def test_a_small_group_is_told_once_how_large_it_must_be(audit):
    assert audit.run(cohort(women=12), CONFIG + only("tpr_gap")) == 1
    asked = audit.number("about N positive patients in F")
    assert sum(audit.run(cohort(women=2 * asked, seed=n)) == 0 for n in range(5)) >= 3


def test_what_was_not_measured_passes_once_its_cause_is_removed(audit):
    table = cohort()
    assert audit.run(table.assign(score=2 - table["score"]), CONFIG) == 1
    assert "Fix the problem that this finding describes" in audit.step()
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


def test_a_shift_in_a_tiny_sample_asks_for_patients(audit):
    config = CONFIG.partition("scores")[0] + 'embeddings = "features.npy"\n'
    config += "[embedding_shift]\ntsne = false\n" + only("embedding_shift")

    def run(each):
        features = np.random.default_rng(0).normal(size=(2 * each, 8)) * np.arange(8, 0, -1)
        np.save(audit.project.path / "features.npy", features)
        return audit.run(cohort(each, each), config.replace("[labels.ill]", ""))

    assert run(15) == 1
    assert run(audit.number("Audit about N patients in all") // 2) == 0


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


def test_the_patients_that_are_asked_for_allow_for_each_scarce_class():
    def judged(patients, seed):
        random, is_woman = np.random.default_rng(seed), np.arange(patients) % 4 == 0
        women, men, guess = (
            random.choice(list("abc"), patients, p=shares)
            for shares in ([0.94, 0.04, 0.02], [0.6, 0.1, 0.3], None)
        )
        table = pd.DataFrame({"sex": is_woman, "ill": np.where(is_woman, women, men)})
        table["said"] = np.where(random.random(patients) < 0.7, table["ill"], guess)
        rows = fairtest.load_dataset(table, labels={"ill": {"kind": "classes"}})
        found = fairtest.gap("said", rows, metric="balanced_accuracy", label="ill", by="sex")
        assert min(pair.low for pair in found.harms) >= -found.high
        return found.within(0.1)

    asked = (re.search(r"([\d,]+) patients in all", judged(600, n).advice) for n in range(9))
    patients = int(np.median([int(each[1].replace(",", "")) for each in asked if each]))
    assert sum(judged(patients, seed).status == "pass" for seed in range(10, 30)) >= 14
