import hashlib

import pytest

from fairtest.core.charts import Chart, Series, Table, confusion_table
from fairtest.core.measurement import OperatingPoint
from fairtest.core.model_info import ModelInfo
from fairtest.gate.results import Inapplicable, OwnCheck, Policy, Product
from fairtest.report.files import write_report
from tests.report.pages import Page, page_of
from tests.report.samples import (
    AWKWARD,
    blocked,
    curves,
    decline,
    everything,
    failure,
    finding,
    harm,
    overall,
    passed,
    stopped,
    values_of,
)


def test_each_reason_links_to_its_own_models_finding():
    models = ["net", "net+mlp", "other"]
    page = page_of(blocked(*(failure(model=model) for model in models)))
    links = [link["href"] for link in page.find("a", "quiet")]
    assert links[:3] == ["#finding-1", "#finding-2", "#finding-3"]


def test_many_findings_do_not_fold_away_another_kind_of_reason():
    failures = (failure(label=f"label {n:02}") for n in range(12))
    screen = page_of(blocked(*failures, problems=[stopped("The run broke.")])).first_screen
    assert "The run broke." in screen
    assert "Also: 9 failed." in screen


def test_a_demonstration_a_partial_run_and_a_waiver_show_at_the_top():
    screen = page_of(everything()).first_screen
    assert "Demonstration. The data is synthetic" in screen
    assert "Partial run. Some text." in screen
    assert "Waived until 2026-06-30 (only for M; only as far as 0.25): Some text." in screen
    clean = page_of(passed()).first_screen
    assert not any(word in clean for word in ("Demonstration", "Partial", "Waived"))


def test_every_finding_has_a_cell_in_the_grid_that_links_to_it(study):
    twice = [finding(), finding(limit=0.2), finding("example_base_rates", model=None)]
    results = blocked(*study(5, 2, 1).checks, *everything().checks, *twice)
    page = page_of(results)
    cells = sorted(cell["href"][1:] for cell in page.find("a", "cell"))
    assert cells == sorted(each["id"] for each in page.find("div", "finding"))
    assert len(set(cells)) == len(results.checks)


def test_a_users_own_check_shows_with_its_values():
    own = failure(
        "reading_time",
        groups=(),
        facts={"slowest_reader": 12.5, "slowest_reader_low": 11.0, "slowest_reader_high": 14.0},
        tables=[Table(title="Readers", columns=["a", "a"], rows=[["first", "second"], ["short"]])],
        notes=["Timed twice."],
    ).model_copy(update={"groups": {"F": {"mean_seconds": 41.5}, "M": {"mean_seconds": None}}})
    text = page_of(blocked(own)).text
    assert "Reading time is beyond its limit. Reading time · effusion · by sex" in text
    assert "Group Mean seconds F 41.5 M undefined" in text
    assert "Slowest reader: 12.5 (11.0 to 14.0)" in text
    assert "first second short" in text
    assert "Timed twice." in text


def test_what_an_auditor_asks_for_is_there():
    text = page_of(everything()).text
    for expected in [
        "Attribute Group Patients Effusion sex F 900 300",
        "Rows that were left out Reason Rows Some text. 17",
        "Asked Unanswered ICL bias growth · effusion · by sex 80 20",
        "each estimate must also be within its limit",
        "These checks must apply: youden_gap",
        "Fingerprint 5f1c",
        "Seed: 0",
        "pytest-fairtest 0.1.0",
        "Commit 0123abcd",
        "pytest suites/ --model=candidate",
        "candidate 40 10 9,000 800 1.25",
        "at commit fedc9876.",
        "skipped: Some text.",
        "not a certificate",
    ]:
        assert expected in text


def test_a_limit_that_a_test_changed_shows_beside_the_configs():
    results = passed(finding(limit=0.5), policy=everything().policy)
    assert "youden_gap 0.50 a rule or a test, in place of 0.10 not stated" in page_of(results).text


def test_a_reference_model_is_not_presented_as_audited():
    reference = ModelInfo(name="old", kind="stored outputs", reference=True)
    results = passed(finding(), finding(model="old", limit=None), models=[reference])
    assert "audit of candidate, compared with old" in page_of(results).first_screen


def test_the_sign_off_names_the_results_by_their_digest(tmp_path):
    write_report(passed(), tmp_path)
    digest = hashlib.sha256((tmp_path / "results.json").read_bytes()).hexdigest()
    assert f"SHA-256 is {digest}" in Page((tmp_path / "report.html").read_text()).text


def test_three_gaps_share_one_table():
    text = page_of(passed(*map(finding, ["youden_gap", "tpr_gap", "fpr_gap"]))).text
    assert text.count("0.600 0.569 to 0.662") == 1


def test_checks_that_disagree_on_a_value_keep_both():
    other = finding("tpr_gap").model_copy(
        update={"groups": {"F": values_of(0.3), "M": values_of(0.4)}}
    )
    text = page_of(passed(finding(), other)).text
    assert "Sensitivity (TPR) gap · measured for tpr_gap" in text
    assert "measured for youden_gap F 1,200 900 300 0.600" in text
    assert "measured for tpr_gap F 1,200 900 300 0.300" in text


def test_a_chart_that_every_attribute_has_is_drawn_once():
    contrast = curves("Disease", ["ill", "well"])
    shifts = [
        finding("embedding_shift", by=by, charts=[curves(by, ["F", "M"]), contrast])
        for by in ("sex", "race")
    ]
    assert len(page_of(passed(*shifts)).find("figure", "chart")) == 3


def test_the_disease_contrast_is_kept_apart_from_the_tests_that_gate(study):
    text = page_of(study(0, 0, 1)).text
    assert text.count("Kolmogorov-Smirnov tests") == 2
    assert text.count("disease contrast (never gates)") == 1


def test_checks_that_did_not_apply_collapse_to_their_reasons():
    entries = [
        Inapplicable(check=check, model=model, label=label, by="sex", reason="takes no prompts")
        for check in ("icl_bias_slope", "majority_label_sensitivity")
        for model in "ab"
        for label in "xyz"
    ]
    text = page_of(passed(not_applicable=entries)).text
    assert text.count("takes no prompts") == 1
    assert "ICL bias growth sex, x, y, z a, b takes no prompts" in text


@pytest.mark.parametrize("kind", ["curve", "response", "scatter"])
@pytest.mark.parametrize("values", [[], [None], [0.0], [5.0, 5.0], [1e-12, 1e12]])
def test_a_chart_with_little_or_nothing_to_draw_still_renders(kind, values):
    series = [Series(name="F", x=values, y=values)]
    chart = Chart(kind=kind, title="Odd", x_label="x", y_label="y", series=series)
    assert len(page_of(passed(finding(charts=[chart]))).find("figure", "chart")) == 1


def test_names_stay_text():
    plain, awkward = page_of(everything()), page_of(everything(**AWKWARD))
    assert sorted((tag, *found) for tag, found in awkward.elements) == sorted(
        (tag, *found) for tag, found in plain.elements
    )
    for name in (AWKWARD["model"], AWKWARD["label"], AWKWARD["by"], *AWKWARD["groups"]):
        assert name in awkward.text


def test_the_papers_full_study_is_under_3_mb(study):
    results = study(models=4, labels=4, encoders=2)
    page = page_of(results)
    assert len(results.checks) == 4 * 4 * 2 * 3 + 2 * 2
    assert len(page.find("figure", "chart")) == 4 * 4 * (2 + 2) + 2 * 3 * 9
    assert len(page.html.encode()) < 3_000_000


def test_what_a_submission_needs_is_there_or_said_to_be_missing():
    whole = [overall("tpr", 0.81, 0.78, 0.84)]
    counts = {"tp": 240, "fp": 180, "fn": 60, "tn": 720, "ppv": 240 / 420, "npv": 720 / 780}
    point = OperatingPoint(source="deployed", threshold=0.5)
    audited = finding(overall=whole, operating_point=point, limit_why="Agreed with radiology.")
    results = passed(
        audited.model_copy(update={"groups": {"F": values_of(0) | counts}}),
        finding("tpr_gap", by="age"),
        product=Product(name="EffusionCheck", reference_standard="Two radiologists"),
        policy=Policy(limits={"youden_gap": 0.1, "tpr_gap": 0.1}, given_limits=["youden_gap"]),
    )
    text = page_of(results).text
    assert "Product EffusionCheck Version not stated Intended use not stated" in text
    assert "Reference standard Two radiologists" in text
    assert "effusion 0.5 (deployed) 0.810 0.780 to 0.840" in text
    assert "F 240 60 180 720 0.571 0.923" in text
    assert "youden_gap 0.10 the config Agreed with radiology. 1 passed" in text
    assert "tpr_gap 0.10 the default not stated" in text


def test_a_decline_does_not_repeat_the_overall_values():
    whole = [overall("tpr", 0.812), overall("auc", 0.9)]
    point = OperatingPoint(source="deployed", threshold=0.5)
    page = page_of(passed(finding(overall=whole, operating_point=point), decline(overall=whole)))
    assert page.text.rpartition("Each cell gives")[0].count("0.812 0.900") == 1


def test_other_kinds_of_model_give_their_overall_value():
    found = finding("mae_gap", label="age", groups=(), overall=[overall("mae", 4.25)])
    assert "all patients Label Mean absolute error age 4.25" in page_of(passed(found)).text


def test_the_classes_of_a_label_keep_their_values_apart_and_share_a_confusion_table():
    table = confusion_table(["NV", "MEL"], {"F": [[90, 10], [3, 7]]})
    whole = Table(title="Each class", columns=["Class", "TPR"], rows=[["NV", 0.9], ["MEL", 0.7]])
    findings = [
        finding(check, [group], of_class=name, tables=[table, whole])
        for check, group, name in (("tpr_gap", "F", "class MEL"), ("fpr_gap", "M", "class NV"))
    ]
    text = page_of(passed(*findings)).text
    assert "class MEL F 1,200" in text
    assert "class NV M 1,200" in text
    assert text.count("Confusion table") == text.count("Each class Class TPR NV 0.900 MEL") == 1


def test_a_users_metric_gets_its_section_from_the_results_alone():
    own = OwnCheck(
        name="unregistered_gap",
        title="Brier gap",
        asks="Is it as well calibrated for all?",
        metric="unregistered",
        metric_title="Brier score",
        metric_rises=False,
        form="gap",
    )
    found = failure(own.name, harms=[harm("F", "M", 0.17, 0.13, 0.21)])
    text = page_of(blocked(found, own_checks=[own])).text
    assert "Brier score in each group 1 failed What it asks Is it as well calibrated" in text
    assert (
        "When sex is F rather than M, Brier score for effusion is 0.170 higher (0.130 to 0.210)."
        in text
    )


def test_only_a_tables_own_share_columns_are_percentages():
    columns = ["Kept", "Answer rate"]
    table = Table(title="Rates", columns=columns, rows=[[0.25, 0.5]], shares=["Kept"])
    assert "Kept Answer rate 25.0% 0.500" in page_of(passed(finding(tables=[table]))).text


def test_a_confusion_table_is_shaded_by_the_true_class_for_each_group():
    table = confusion_table(["NV", "MEL"], {"F": [[90, 10], [0, 0]], "M": [[5, 5], [0, 20]]})
    page = page_of(passed(finding(tables=[table])))
    assert "Confusion table: M True class ↓, called → NV MEL NV 5 5 MEL 0 20" in page.text
    shades = [cell["style"].split("/ ")[1] for cell in page.find("td") if "style" in cell]
    assert shades == ["40%)", "4%)", "22%)", "22%)", "45%)"]


def test_a_few_shot_picture_has_its_table():
    line = Series(name="F", x=[0, 8], y=[0.04, -0.2], low=[0, -0.3], high=[0.1, -0.1])
    chart = Chart(kind="response", title="Gap", x_label="Shots", y_label="Gap", series=[line])
    text = page_of(passed(finding("icl_bias_slope", charts=[chart]))).text
    assert "F 0 0.040 0.000 to 0.100 F 8 -0.200 -0.300 to -0.100" in text


def test_the_worst_evidence_comes_before_the_sign_off_and_the_rest_after_it():
    fails = [failure(label=f"bad {n:02}") for n in reversed(range(30))]
    text = page_of(blocked(*fails, finding(label="good"))).text
    front, _, appendix = text.partition("Signature")
    evidence = front.partition("Other findings that need attention")[0].rpartition("What it asks")
    assert evidence[2].index("bad 29 · by sex") < evidence[2].index("bad 28 · by sex")
    assert "bad 00" not in evidence[2]
    assert "Fail Youden J gap · bad 00 · by sex 0.170" in front
    assert "Pass Youden J gap · good · by sex" in appendix
    assert "Pass Youden J gap · good" not in front
