"""The terminal, the summary and the page give the same decision."""

import re

import pytest

from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.measurement import OperatingPoint, PromptInfo
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.gate.results import Inapplicable, Plan, Planned, Policy
from fairtest.report.markdown import summary
from fairtest.report.terminal import plan_lines
from tests.report.pages import page_of, terminal_of
from tests.report.samples import (
    blocked,
    decline,
    failure,
    finding,
    harm,
    passed,
    stopped,
    waiver_for,
)


@pytest.fixture(params=["terminal", "summary", "page"])
def shown(request, tmp_path):
    return {
        "terminal": lambda results: "\n".join(terminal_of(results, tmp_path)),
        "summary": lambda results: re.sub(r"[\\*]", "", summary(results)),
        "page": lambda results: page_of(results).text,
    }[request.param]


def undecided(high=0.19, **fields):
    harms = [harm("M", "F", 0.07, -0.03, high), harm("F", "M", -0.07, -high, 0.03)]
    return finding("tpr_gap", estimate=0.07, high=high, harms=harms, **fields)


def screened(up_to, **fields):
    return undecided(role="screen", up_to=up_to, **fields)


def test_the_decision_comes_first_then_the_harm_the_loose_bounds_and_what_to_do(shown):
    fail = failure("fpr_gap", harms=[harm("F", "M", 0.17, 0.13, 0.21)])
    text = shown(blocked(fail, screened(0.25), finding()))
    text = text[re.search("GATE BLOCKED|Release blocked", text).start() :]
    in_order = [
        "3 findings: 1 failed, 1 only bounded, 1 passed.",
        "Who is harmed",
        "1. When sex is F rather than M, 17 more of every 100 cases without effusion",
        "Bounded only loosely",
        "When sex is M rather than F, 7 more of every 100 effusion cases are missed (3 fewer to 19",
        "What to do",
        "For 1: ",
    ]
    places = [text.index(each) for each in in_order]
    assert places == sorted(places)


def test_the_headline_gives_the_widest_bound_whatever_the_units(shown):
    in_mm = finding("mae_gap", limit=20, estimate=19, high=22, role="screen", up_to=23, unit="mm")
    text = shown(passed(in_mm, screened(0.25), screened(0.4, by="site"), finding()))
    widest = (
        "Widest bound: 0.40, where the limit is 0.10 (Sensitivity (TPR) gap · effusion · by site)"
    )
    assert widest in text


def test_what_a_pass_does_not_cover_is_listed(shown):
    results = passed(
        finding(),
        screened(1, no_claim=True, label="hernia", why="9 positives"),
        finding("fpr_gap", role="report", why="Prevalence differs."),
        plan=Plan(findings=[Planned(check="auc_gap", role="off", why="Not used.")]),
    )
    text = shown(results)
    assert "3 findings: 1 with no claim, 1 passed, 1 only reported." in text
    assert "No claim is made for 1 finding (Sensitivity (TPR) gap; for hernia; by sex)." in text
    assert "Widest bound" not in text
    assert "too few patients" not in text
    assert "by sex). Reason: Prevalence differs." in text
    assert "Switched off: 1 finding (AUC gap). Reason: Not used." in text


def test_one_findings_reason_is_not_given_for_another(shown):
    reported = [finding(by=by, role="report", why=f"Few by {by}.") for by in ("age", "site")]
    assert not re.search(r"by age, site\)\. Reason", shown(passed(finding(), *reported)))


def test_a_screened_finding_within_its_limit_is_a_pass_and_in_no_doubt(shown):
    text = shown(passed(finding(role="screen", up_to=0.3, harms=[harm("F", "M", 0.03, 0, 0.06)])))
    assert "1 finding: 1 passed." in text
    assert not re.search("doubt|Widest bound|reservations", text)


def test_a_pass_with_reservations_does_not_read_as_a_clean_one():
    screen = page_of(passed(failure(waiver=waiver_for()))).first_screen
    assert "Gate passed, with reservations" in screen
    assert "Every check" not in screen
    assert "Gate passed on a partial run" in page_of(passed(partial="Few ran.")).first_screen
    assert "Every check that was judged is within its limit" in page_of(passed()).first_screen


def test_a_run_that_only_inconclusives_block_points_to_the_plan(shown):
    fair = finding(high=0.15)
    assert "fairtest plan --write" in shown(blocked(fair))
    assert "fairtest plan --write" not in shown(blocked(failure(), fair))
    # The plan's bounds would let neither through.
    for other in (finding(low=0.02, high=0.15), finding(caveats=["Blanks fall on one group."])):
        assert "fairtest plan --write" not in shown(blocked(fair, other))


def test_no_claim_is_not_called_a_bound(shown):
    assert "(10 in 100), no claim" in shown(blocked(screened(1, no_claim=True, low=0.2, high=0.4)))


def test_a_slice_that_is_surely_served_worse_is_told_though_nothing_judges_it(shown):
    harms = [harm("site = B", "all patients", 0.17, 0.13, 0.21)]
    text = shown(passed(failure("worst_slice", by=None, limit=None, metric="tpr", harms=harms)))
    assert "Where site = B, 17 more of every 100 effusion cases are missed than among all" in text
    assert "Harmed, but only reported" in text


def test_many_long_names_are_counted_and_not_listed():
    names = [f"The University Teaching Hospital of town {n}" for n in range(12)]
    harms = [harm(name, names[0], 0.05, -0.1, 0.2) for name in names]
    text = page_of(blocked(finding("tpr_gap", names, high=0.2, harms=harms))).text
    assert "A gap of up to 0.200 is not ruled out. In doubt: all 12 groups." in text


def test_an_inconclusive_finding_says_what_is_in_its_way(shown):
    assert "This may be chance. F is small." in shown(blocked(undecided(caveats=["F is small"])))


@pytest.mark.parametrize(
    ("terms", "sentence"),
    [
        ({"state": "expired"}, "Its waiver expired after 2026-06-30."),
        ({"group": ["F"]}, "does not cover this: it is only for F."),
    ],
)
def test_a_waiver_that_does_not_hold_is_flagged_on_its_finding(shown, terms, sentence):
    assert sentence in shown(blocked(failure(waiver=waiver_for(**terms))))


def test_the_sign_off_counts_declines_and_expired_waivers():
    results = blocked(decline(), waivers=[waiver_for(state="expired")])
    line = page_of(results).text.rpartition("Sign-off")[2]
    assert "Worse than in an earlier release: 1 finding. Expired: 1 waiver." in line


def test_an_earlier_release_is_shown_and_not_gated(shown):
    old = failure(model="v1", role="report", is_previous=True)
    text = shown(passed(finding(), old, policy=Policy(previous=["v1"])))
    assert "v1 is an earlier release: it is shown, and not gated." in text
    assert "1 finding: 1 passed" in text
    assert "0.170" in text
    assert "reservations" not in text


def test_what_was_judged_is_said(shown):
    point = OperatingPoint(source="target_fpr", threshold=0.0069, target=0.2)
    text = shown(
        passed(
            finding(operating_point=point, label=None),
            finding(model="chat", prompt=PromptInfo(template="aaaa1111", examples=8)),
            models=[ModelInfo(name="chat", kind="hosted", reused_from="2026-01-05")],
        )
    )
    assert "at an automatic threshold (0.0069)" in text
    assert "template aaaa1111, 8 fixed examples" in text
    assert "reused from the cache, the oldest from 2026-01-05" in text
    assert ("`" in text) != ("set the model's threshold." in text)


def test_a_real_model_on_the_demos_data_is_told_that_the_data_is_synthetic(shown):
    data = DatasetInfo(fingerprint="a", synthetic=True, rows=9, patients=9)
    hosted = ModelInfo(name="gemini", kind="hosted")
    text = shown(passed(demonstration=True, datasets=[data], models=[hosted]))
    assert "The data is synthetic, so this says nothing about how gemini serves real" in text


def test_checks_that_do_not_apply_take_one_line(tmp_path):
    entries = [
        Inapplicable(check=check, label=label, reason=f"{check} needs more")
        for check in ("icl_bias_slope", "embedding_shift", "demographic_swap")
        for label in "xyz"
    ]
    plain = terminal_of(passed(), tmp_path)
    assert len(terminal_of(passed(not_applicable=entries), tmp_path)) == len(plain) + 1


def test_the_terminal_stays_short_and_counts_what_it_leaves_out(tmp_path):
    results = blocked(*(failure(label=f"{n}") for n in range(50)), problems=[stopped("It broke.")])
    lines = terminal_of(results, tmp_path)
    assert len(lines) < 50
    assert "And 20 more (20 failed): -v lists them." in lines
    assert "  Also: 45 failed. The report has them all." in lines
    assert "  It broke." in lines


def test_the_terminal_gives_each_groups_values_under_v(tmp_path):
    text, verbose = (
        " ".join(" ".join(terminal_of(blocked(decline()), tmp_path, verbose=v)).split())
        for v in (False, True)
    )
    assert "M 0.820" not in text
    assert "M 0.820 0.780 -0.040 [-0.070, -0.010]" in verbose


def test_a_plan_holds_its_most_cost_against_the_budget():
    usage = Usage(model="m", requests=10, cost=1, most_requests=40, most_cost=4)
    cost, budget, _ = (text for text, _ in plan_lines([usage], budget=2))
    assert cost.startswith("m: 10 to 40 requests to send")
    assert cost.endswith("about $1.00 to $4.00.")
    assert "over the budget" in budget
