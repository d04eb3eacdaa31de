"""The terminal, the summary and the page give the same decision."""

import re

import pytest

from fairtest.core.measurement import PromptInfo
from fairtest.core.model_info import Usage
from fairtest.gate.results import Plan, Planned, Policy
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
    swapped_sides,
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
    return finding("tpr_gap", verdict="inconclusive", high=high, harms=harms, **fields)


def test_what_was_only_screened_is_kept_apart_from_what_was_certified(shown):
    terms = {"label": "pneumothorax", "role": "screen", "why": "Too few positives"}
    results = passed(
        finding(),
        undecided(**terms),
        undecided(0.25, by="site", **terms),
        finding("fpr_gap", role="report", why="Prevalence differs."),
        plan=Plan(findings=[Planned(check="auc_gap", role="off", why="Not used.")]),
    )
    text = shown(results)
    assert "4 findings: 1 only reported, 2 only screened, 1 certified" in text
    assert "Reason: Too few positives. Groups in doubt: sex M; site M." in text
    assert "sensitivity (TPR) gap up to 0.250 (pneumothorax by site)" in text
    assert "Reason: Prevalence differs." in text
    assert "Switched off, not run: 1 finding (AUC gap). Reason: Not used." in text


def test_rules_with_different_reasons_make_one_reservation_that_gives_each(shown):
    screened = [undecided(by=by, role="screen", why=f"Few by {by}.") for by in ("age", "site")]
    text = shown(passed(*screened))
    assert text.count("Only screened, not certified") == 1
    assert "1 finding (for effusion; by age). Reason: Few by age." in text
    assert "1 finding (for effusion; by site). Reason: Few by site." in text


def test_a_run_that_only_inconclusives_block_points_to_the_plan(shown):
    assert "fairtest plan" in shown(blocked(undecided(blocks=True)))
    assert "fairtest plan" not in shown(blocked(failure(), undecided(blocks=True)))


def test_a_step_that_findings_share_is_said_once_and_the_whole_advice_under_v(tmp_path):
    results = blocked(
        *(
            undecided(by=by, blocks=True, steps=[f"Add by {by}.", "Or waive."], advice="In full.")
            for by in ("age", "site")
        )
    )
    for text in ("\n".join(terminal_of(results, tmp_path)), summary(results)):
        assert "Add by age. Or waive." in text
        assert "Add by site." in text
        assert (text.count("Or waive."), text.count("In full.")) == (1, 0)
    assert "\n".join(terminal_of(results, tmp_path, verbose=True)).count("In full.") == 2
    assert (tmp_path / "report-tables" / "checks.csv").read_text().count("In full.") == 2
    assert "Next step. Add by site." in page_of(results).first_screen


def test_many_long_names_are_counted_and_not_listed(shown):
    names = [f"The University Teaching Hospital of town {n}" for n in range(12)]
    harms = [harm(name, names[0], 0.05, -0.1, 0.2) for name in names]
    found = finding("tpr_gap", names, verdict="inconclusive", blocks=True, high=0.2, harms=harms)
    assert "Not certified for all 12 groups" in shown(blocked(found))


def test_a_screened_finding_is_never_called_passed_even_within_its_limit(shown):
    text = shown(passed(finding(role="screen")))
    assert "1 finding: 1 only screened" in text
    assert not re.search(r"is within the limit 0|1 certified|Every check|✓ Certified", text)


def test_a_pass_with_reservations_does_not_read_as_a_clean_one():
    waived = failure(blocks=False, waiver=waiver_for())
    screen = page_of(passed(waived, finding(verdict="inconclusive"))).first_screen
    assert "Gate passed, with 1 waived finding and 1 finding not certified" in screen
    assert "Every check" not in screen
    assert "Gate passed on a partial run" in page_of(passed(partial="Few ran.")).first_screen
    assert "Every check that was judged is within its limit" in page_of(passed()).first_screen


def test_an_inconclusive_finding_gives_its_groups_its_caveats_and_its_next_step(shown):
    text = shown(blocked(undecided(blocks=True, advice="Add 900.", caveats=["F is small"])))
    assert "Not certified for M: a gap of up to 0.190 is still possible. F is small." in text
    assert re.search(r"Next step[.:] Add 900\.", text)


def test_a_regression_has_one_state_whatever_its_verdict_or_waiver(shown):
    change = {"change": swapped_sides(), "blocks": True}
    text = shown(blocked(failure("tpr_gap", waiver=waiver_for(), **change), finding(**change)))
    assert "2 findings: 2 regressed" in text
    assert "When sex is M, 19 more of every 100 effusion cases are missed than in the" in text
    assert not re.search("accepted|Waived until|Certified", text)


@pytest.mark.parametrize(
    ("terms", "sentence"),
    [
        ({"state": "expired"}, "Its waiver expired after 2026-06-30."),
        ({"state": "exceeded", "group": ["F"]}, "does not cover this: it is only for F."),
    ],
)
def test_a_waiver_that_does_not_hold_is_flagged_on_its_finding(shown, terms, sentence):
    assert sentence in shown(blocked(failure(lapsed_waiver=waiver_for(**terms))))


def test_the_sign_off_counts_regressions_and_expired_waivers():
    results = blocked(failure(change=swapped_sides()), waivers=[waiver_for(state="expired")])
    line = page_of(results).text.rpartition("Sign-off")[2]
    assert "Worse than in the last release: 1 finding. Expired: 1 waiver." in line


def test_the_previous_model_is_shown_and_not_gated(shown):
    old = failure(model="v1", role="report", blocks=False)
    text = shown(passed(finding(), old, policy=Policy(previous="v1")))
    assert "v1 is the previous release: it is shown, and not gated." in text
    assert "1 finding: 1 certified" in text
    assert "0.170" in text
    assert "not certified" not in text


def test_each_finding_names_its_prompt_and_wordings_that_disagree_are_called_out(shown):
    terse = failure(model="terse", prompt=PromptInfo(template="aaaa1111", examples=8))
    ours = finding(model="ours", prompt=PromptInfo(examples=0))
    text = shown(blocked(terse, ours, basis=["It was asked."]))
    assert "template aaaa1111, 8 fixed examples" in text
    assert "fairtest's wording, no examples" in text
    assert "by sex: terse is beyond the limit, ours is within the limit." in text
    assert "It was asked." in text
    assert "differ in wording" not in shown(
        blocked(terse, ours.model_copy(update={"prompt": terse.prompt}))
    )


def test_the_terminal_gives_each_finding_once_and_the_decision_last(tmp_path):
    results = blocked(failure(), finding("tpr_gap"), problems=["A test broke."])
    lines = terminal_of(results, tmp_path)
    assert [sum(name in line for line in lines) for name in ("youden_gap", "tpr_gap")] == [1, 1]
    assert lines[0].startswith("fail  youden_gap (candidate, effusion): ")
    assert lines[-4:-1] == [
        "GATE BLOCKED",
        "  2 findings: 1 failed, 1 certified.",
        "  A test broke.",
    ]
    assert not any("1,200" in line for line in lines)
    assert sum("1,200" in line for line in terminal_of(results, tmp_path, verbose=True)) == 4


def test_the_terminal_stays_short_and_counts_what_it_leaves_out(tmp_path):
    lines = terminal_of(blocked(*(failure(label=f"{n}") for n in range(50))), tmp_path)
    assert len(lines) < 70
    assert "And 8 more (8 failed): -v lists them." in lines


def test_the_terminal_gives_each_groups_before_and_after(tmp_path):
    results = blocked(decline(), finding("tpr_gap", change=swapped_sides(), blocks=True))
    text, verbose = (
        " ".join(" ".join(terminal_of(results, tmp_path, verbose=v)).split()) for v in (False, True)
    )
    assert "M 0.780" not in text
    assert "M 0.780 0.820 0.040 [0.010, 0.070] better" in verbose
    assert "F 0.670 0.870 0.200 [0.120, 0.280] better" in text
    assert "M 0.870 0.680 -0.190 [-0.270, -0.110] regressed" in text


def test_a_plan_holds_its_most_cost_against_the_budget():
    usage = Usage(model="m", requests=10, cost=1, most_requests=40, most_cost=4)
    cost, budget, _ = (text for text, _ in plan_lines([usage], budget=2))
    assert cost.startswith("m: 10 to 40 requests to send")
    assert cost.endswith("about $1.00 to $4.00.")
    assert "over the budget" in budget
