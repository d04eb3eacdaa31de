import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairtest
from fairtest.cli.main import main
from fairtest.gate.results import Finding, Results

CONFIG = """\
[dataset]
table = "rows.csv"
patient = "patient"
groups = ["sex"]
[labels.effusion]
[monitor]
date = "day"
horizon = 24
[models.m]
scores = "score"
threshold = 0.5
"""


def production(months=12, rows=600, harmed=(), seed=0):
    """In the `harmed` months of 2022, women's sensitivity is 0.3 in place of 0.85."""
    rng, size = np.random.default_rng(seed), months * rows
    month, patient = np.arange(size) // rows, rng.integers(size, size=size)
    truth, sex = rng.random(size) < 0.4, np.where(patient % 2, "F", "M")
    tpr = np.where((sex == "F") & np.isin(month, harmed), 0.3, 0.85)
    flagged = rng.random(size) < np.where(truth, tpr, 0.2)
    day = (np.datetime64("2022-01") + month).astype("M8[D]") + rng.integers(28, size=size)
    score = (flagged + rng.uniform(0.01, 0.99, size)) / 2
    columns = {"day": day, "patient": patient, "sex": sex, "score": score, "month": month}
    return pd.DataFrame(columns | {"effusion": pd.array(truth, "Int8")})


@pytest.fixture
def monitor(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(table, config=CONFIG):
        table.to_csv("rows.csv", index=False)
        Path("fairtest.toml").write_text(config)
        return main(["monitor"]), "".join(capsys.readouterr())

    return run


def stored(check="tpr_gap"):
    findings = json.loads(Path("fairtest-report/monitor/monitor.json").read_text())["findings"]
    return next(each for each in findings if each["check"] == check)


def test_an_alarm_names_the_group_the_cases_and_since_when(monitor):
    table = production(harmed=range(7, 12)).replace({"F": "<b>F"})
    code, said = monitor(table)
    (alarm,) = stored()["alarms"]
    assert (code, alarm["group"], alarm["against"], alarm["until"]) == (1, "<b>F", "M", 11)
    assert 7 == alarm["began"] <= alarm["since"] <= 9
    sick = table[(table["month"] >= alarm["first_period"]) & (table["effusion"] == 1)]
    found = (sick["score"] >= 0.5).groupby(sick["sex"])
    extra = round(found.size()["<b>F"] * (found.mean()["M"] - found.mean()["<b>F"]))
    assert f"About {extra} more effusion cases are missed" in said
    assert f"since 2022-{alarm['since'] + 1:02}" in said
    assert not stored("fpr_gap")["alarms"]
    page = Path("fairtest-report/monitor/report.html").read_text()
    assert "<svg" in page
    assert "<b>F" not in page


def test_silence_says_what_it_could_see_and_names_what_is_missing(monitor):
    table = production(months=26)
    table = table[~table["month"].isin([3, 4]) & ((table["month"] != 8) | (table["sex"] == "M"))]
    table.loc[table["month"] > 23, "effusion"] = None
    code, said = monitor(table)
    assert code == 0
    assert 0.15 < stored()["detectable"] < 0.25
    for words in (
        "That is not a pass",
        "No rows in 2022-04 to 2022-05",
        "No rows of sex F in 2022-09",
        "No row has a label for effusion in 2024-01 to 2024-02",
        "In no error rate: 1,200 rows",
        "ran out with 2023-12",
        "months since 2024-02",
    ):
        assert words in said


def test_an_alarm_that_has_ended_is_listed_and_does_not_exit_1(monitor):
    code, said = monitor(production(months=18, harmed=(1, 2, 3)))
    assert code == 0
    assert "Earlier alarms, now ended" in said


@pytest.mark.parametrize("unlabelled", [["F"], ["M"], ["F", "M"]])
def test_an_alarm_stands_until_new_labels_end_it(monitor, unlabelled):
    table = production(months=20, harmed=range(3, 20))
    table.loc[(table["month"] > 5) & table["sex"].isin(unlabelled), "effusion"] = None
    code, said = monitor(table)
    assert (code, stored()["detectable"]) == (1, None)
    assert "for lack of new labels" in said


def test_without_labels_flag_rates_are_held_to_the_release_at_its_threshold(monitor):
    release = fairtest.load_dataset(production(seed=1), patient="patient", labels=["effusion"])
    result = fairtest.tpr_gap("score", release, label="effusion", by="sex")
    finding = Finding(**result.model_dump())
    Path("release.json").write_text(Results(checks=[finding]).model_dump_json())
    config = CONFIG.replace("threshold = 0.5", "").replace(
        "horizon = 24", 'reference = "release.json"'
    )
    code, said = monitor(production(harmed=range(12)).drop(columns="effusion"), config)
    assert code == 0
    assert "Nothing could be measured" in said
    assert f"the threshold {result.operating_point.threshold}" in said
    assert "of F were flagged" in said
    assert "of M were flagged" not in said
    assert "Get labels" in said


@pytest.mark.parametrize(
    ("waiver", "code"),
    [
        ("expires = 2999-01-01", 0),
        ("expires = 2020-01-01", 1),
        ("expires = 2999-01-01\nlimit = 0.2", 1),
        ('expires = 2999-01-01\ngroup = "M"', 1),
    ],
)
def test_a_waiver_silences_only_what_it_accepts(monitor, waiver, code):
    config = CONFIG + '[[rules]]\ncheck = "youden_gap"\nrole = "report"\nwhy = "As TPR."\n'
    config += f'[[waivers]]\ncheck = "tpr_gap"\nreason = "Known."\n{waiver}'
    assert monitor(production(harmed=range(12)), config)[0] == code


@pytest.mark.parametrize(("check", "metric"), [("worst_tpr", "tpr"), ("worst_group", "auc")])
def test_a_floor_alarms_for_the_group_under_it(monitor, check, metric):
    monitor(production(months=6, harmed=range(6)), CONFIG + f"[limits]\n{check} = 0.7")
    (alarm,) = stored(check)["alarms"]
    assert (stored(check)["metric"], alarm["group"]) == (metric, "F")
    assert alarm["value"] == alarm["estimate"] < alarm["bound"] < 0.7


def test_a_number_is_monitored_too(monitor):
    table = production(months=4)
    table["effusion"] = table["score"] + np.where(table["sex"] == "F", 3, 1) * table["score"]
    config = CONFIG.replace("threshold = 0.5", "[limits]\nmae_gap = 0.2")
    code, _ = monitor(table, config.replace("effusion]", 'effusion]\nkind = "number"'))
    assert (code, [alarm["group"] for alarm in stored("mae_gap")["alarms"]]) == (1, ["F"])


@pytest.mark.parametrize(("period", "span"), [("week", "2021-W52 to"), ("quarter", "2022-Q1 to")])
def test_each_class_is_monitored_by_week_or_quarter(monitor, period, span):
    table = production(months=4)[lambda rows: rows["day"].dt.day < 8].reset_index()
    table["effusion"] = np.array(["a", "b", "c"])[table.index % 3]
    table["score"] = table["effusion"].mask((table["sex"] == "F") & (table["effusion"] == "b"), "c")
    config = CONFIG.replace("threshold = 0.5", "").replace("horizon = 24", f'period = "{period}"')
    _, said = monitor(table, config.replace("effusion]", 'effusion]\nkind = "classes"'))
    alarm = stored()["alarms"][-1]
    extra, cases = alarm["extra_cases"]["tpr"]
    assert (alarm["group"], alarm["of_class"], extra) == ("F", "class b", cases)
    assert span in said


def test_the_present_period_waits_and_is_counted(monitor):
    table = production(months=3)
    table.loc[:99, "day"] = pd.Timestamp(date.today())
    assert "100 rows (of the present month)" in monitor(table)[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold = 0.5", "", "no deployed threshold"),
        ('date = "day"', 'date = "dai"', "Did you mean 'day'"),
        ('[monitor]\ndate = "day"\nhorizon = 24', "", "no [monitor] table"),
        ('scores = "score"\nthreshold = 0.5', 'model = "demo:fair"', "runs no model"),
    ],
)
def test_a_mistake_exits_4_and_leaves_no_earlier_report(monitor, old, new, message):
    table = production(months=2)
    monitor(table)
    code, said = monitor(table, CONFIG.replace(old, new))
    assert (code, message in said) == (4, True)
    assert not Path("fairtest-report/monitor/report.html").exists()
