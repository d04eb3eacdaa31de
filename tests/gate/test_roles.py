"""Rules, Holm's correction, waivers for a group and the baseline's groups, on planted findings."""

import numpy as np
import pytest
from scipy.stats import norm

from fairtest import InputError
from fairtest.config import make_config
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm, OperatingPoint, PromptInfo
from fairtest.gate.merging import merge
from fairtest.gate.multiplicity import last_step
from fairtest.gate.plan import plan_of
from tests.gate.planted import audit, result, waiver

STUDY = {
    "dataset": {"groups": ["sex", "age"]},
    "labels": {"effusion": {}, "edema": {}},
    "models": {"v1": {"scores": "a"}, "v2": {"scores": "b"}},
}
CASES = {
    "fail": {"estimate": 0.3},
    "inconclusive": {"estimate": 0.1},
    "pass": {"estimate": 0.02},
    "unmeasured": {"estimate": 0.02, "unmeasured": ["Constant."]},
}


def plan(*rules, models=("v1", "v2"), **more):
    findings = plan_of(make_config(STUDY | {"rules": list(rules)} | more), models).findings
    return {each.scope: each for each in findings}


@pytest.mark.parametrize(
    ("role", "states"),
    [
        ("certify", ["fail", "inconclusive", "certified", "unmeasured"]),
        ("screen", ["fail", "screened", "screened", "unmeasured"]),
        ("report", ["reported"] * 4),
        ("off", ["information"] * 4),
    ],
)
def test_what_blocks_under_each_role(role, states):
    config = {"rules": [{"check": "youden_gap", "role": role, "why": "Too few cases."}]}
    for case, state in zip(CASES.values(), states, strict=True):
        results = audit(result(**case), result(0.02, check="tpr_gap"), config=config)
        (finding,) = (each for each in results.checks if each.check == "youden_gap")
        assert (finding.role, finding.state) == (role, state)
        assert (results.gate == "blocked") == (state in ("fail", "inconclusive", "unmeasured"))
        if results.gate == "passed" and finding.verdict != "pass":
            assert "Too few cases." in " ".join(results.warnings)
        assert merge([results]).checks == results.checks


def test_later_rules_win_for_the_role_and_the_limit_apart():
    planned = plan(
        {"label": "edema", "role": "screen", "why": "Rare."},
        {"check": "tpr_gap", "by": "age", "limit": 0.15},
        {"label": "edema", "model": "v2", "by": ["sex"], "role": "report"},
    )
    terms = {scope: (each.limit, each.role) for scope, each in planned.items()}
    assert terms["tpr_gap", "v1", "edema", "age"] == (0.15, "screen")
    assert terms["tpr_gap", "v2", "edema", "sex"] == (0.10, "report")
    assert terms["fpr_gap", "v1", "effusion", "age"] == (0.10, "certify")
    assert terms["embedding_shift", "v1", None, "age"] == (0.10, "certify")


def test_only_a_rule_that_names_a_check_switches_it_on():
    planned = plan({"check": "auc_gap", "by": "age", "limit": 0.05}, {"by": "sex", "limit": 0.2})
    assert {scope.by for scope in planned if scope.check == "auc_gap"} == {"age"}
    assert planned["tpr_gap", "v1", "edema", "sex"].limit == 0.2


def test_the_previous_release_is_reported_and_the_others_are_paired_with_it():
    planned = plan({"role": "certify", "by": "age"}, gate={"previous": "v1"})
    assert {each.role for each in planned.values() if each.model == "v1"} == {"report"}
    declines = {s: each for s, each in planned.items() if s.check.endswith("_decline")}
    assert {scope.check for scope in declines} == {"tpr_decline", "fpr_decline", "auc_decline"}
    assert {(e.model, e.limit, e.by, e.role) for e in declines.values()} == {
        ("v2", 0.02, "sex", "screen"),
        ("v2", 0.02, "age", "certify"),
    }


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"label": ["edema", "efusion"], "role": "off"}, "Did you mean 'effusion'"),
        ({"check": "tpr_gp", "role": "off"}, "Did you mean 'tpr_gap'"),
        ({"check": "auc_gap", "role": "screen"}, "Give it a limit"),
        ({"check": "embedding_shift", "label": "edema", "role": "off"}, "matches nothing"),
        ({"check": "tpr_gap", "limit": 10}, "For 10%, write 0.1"),
        ({"label": "edema", "limit": 0.15}, "both a floor and the largest gap"),
        ({"label": "edema"}, "needs a `role` or a `limit`"),
    ],
)
def test_a_mistaken_rule_is_an_error(rule, words):
    with pytest.raises(InputError, match=words):
        plan(rule, limits={"worst_tpr": 0.7})


def test_a_rule_for_a_model_that_this_run_leaves_out_is_no_mistake():
    assert {s.model for s in plan({"model": "v1", "role": "off"}, models=["v2"])} == {"v2"}


def test_holms_steps_are_those_of_the_textbook():
    # Of five: 0.05/5, 0.05/4, 0.05/3. The third p misses its step, and so the fourth counts not.
    assert last_step([0.009, 0.012, 0.017, 0.018, None]) == pytest.approx(0.05 / 3)


def screened(estimates, error):
    groups = [str(number) for number in range(len(estimates))]
    config = {"dataset": {"groups": groups}, "rules": [{"check": "youden_gap", "role": "screen"}]}
    reach = norm.ppf(0.975) * error
    return audit(
        *(result(x, reach, by=by) for x, by in zip(estimates, groups, strict=True)), config=config
    )


def test_chance_alone_seldom_blocks_many_screened_findings():
    audits = np.random.default_rng(0).normal(0.1, 0.02, size=(60, 40))  # all at the limit
    assert np.mean((audits > 0.1 + 1.96 * 0.02).any(axis=1)) > 0.5
    assert np.mean([screened(each, 0.02).gate == "blocked" for each in audits]) <= 0.1


def test_a_clear_fail_among_screened_findings_blocks_and_a_doubtful_one_says_so():
    results = screened([0.2, 0.145, *[0.02] * 38], 0.02)
    clear, doubtful, *_ = results.checks
    assert (clear.state, doubtful.state, doubtful.verdict) == ("fail", "screened", "inconclusive")
    assert "is over the limit 0.10, which may be chance" in results.warnings[0]
    (caution,) = results.cautions
    assert "0.145 [0.106, 0.184]" in caution


def test_the_decision_confirms_what_one_test_could_not():
    # The last has p = 0.02: beyond the first step of three, 0.0167, and within the third.
    results = screened([0.3, 0.3, 0.1 + norm.ppf(0.98) * 0.02], 0.02)
    assert [finding.state for finding in results.checks] == ["fail"] * 3


def harming(**groups):
    harms = [Harm(group=g, estimate=x, low=x - 0.02, high=x + 0.02) for g, x in groups.items()]
    return result(max(groups.values()), harms=harms)


@pytest.mark.parametrize(
    ("finding", "gate"),
    [
        (harming(F=0.2, M=-0.2), "passed"),
        (harming(M=0.2, F=-0.2), "blocked"),
        (harming(F=0.3, M=-0.3), "blocked"),
        (harming(F=0.2, X=0.15, M=-0.2), "blocked"),
        (harming(F=0.2, X=0.09, M=-0.2), "blocked"),
        (result(0.2), "blocked"),
    ],
    ids=["as written", "other side", "grown", "another too", "another unsure", "no groups"],
)
def test_a_waiver_covers_its_own_group_up_to_its_own_gap(finding, gate):
    results = audit(finding, config=waiver(9, group="F", limit=0.25))
    assert results.gate == gate
    assert results.waivers[0].state == ("applied" if gate == "passed" else "exceeded")
    assert ("does not hold" in " ".join(results.cautions)) == (gate == "blocked")


def test_groups_that_are_not_certified_are_named():
    finding = harming(F=0.09, X=0.01).model_copy(
        update={"insufficient": [InsufficientSample(group="Y", patients=3, needed=10)]}
    )
    assert audit(finding).checks[0].uncertified_groups == ["F", "Y"]


def sensitivities(error=0.02, by="sex", **groups):
    reach = 1.96 * error
    cells = {g: {"tpr": x, "tpr_low": x - reach, "tpr_high": x + reach} for g, x in groups.items()}
    gap = max(groups.values()) - min(groups.values())
    return result(gap, 1.4 * reach, check="tpr_gap", metric="tpr", groups=cells, by=by)


@pytest.mark.parametrize(
    ("now", "worse"),
    [
        ({"F": 0.87, "M": 0.68}, ["M"]),
        ({"F": 0.55, "M": 0.75}, ["F", "M"]),
        ({"F": 0.80, "M": 0.88}, []),
    ],
    ids=["the harm changes sides", "a shared loss", "a gain"],
)
def test_the_baseline_compares_each_groups_own_figure(now, worse):
    baseline = audit(sensitivities(F=0.67, M=0.87), limit=0.5)
    results = audit(sensitivities(**now), baseline=baseline, limit=0.5)
    assert [each.group for each in results.checks[0].change.groups if each.regression] == worse
    assert results.checks[0].state == ("regressed" if worse else "certified")
    if worse:
        assert f"0.87 then, {now['M']:.2f} now" in results.reasons[0]


def test_a_loss_that_a_baseline_cannot_tell_from_noise_passes_and_is_named():
    baseline = audit(sensitivities(F=0.83, M=0.81), limit=0.5)
    results = audit(sensitivities(F=0.78, M=0.80), baseline=baseline, limit=0.5)
    assert results.gate == "passed"
    caution = results.cautions[0]
    assert "1 figure, such as the tpr of F" in caution
    assert "0.83 then and 0.78 now" in caution
    unchanged = audit(sensitivities(F=0.83, M=0.81), baseline=baseline, limit=0.5)
    assert unchanged.cautions == results.cautions[1:]


def test_an_unchanged_model_on_new_patients_seldom_regresses():
    def drawn(values):
        return [sensitivities(0.04, str(n), F=f, M=m) for n, (f, m) in enumerate(values)]

    gates = [
        audit(*drawn(now), baseline=audit(*drawn(then), limit=0.9), limit=0.9).gate
        for then, now in np.random.default_rng(0).normal(0.8, 0.04, size=(40, 2, 20, 2))
    ]
    assert gates.count("blocked") <= 4  # uncorrected, about 26


def test_the_decision_says_what_was_judged():
    point = OperatingPoint(source="target_fpr", threshold=0.0069, target=0.2, found_on="test")
    scored = result(0.02, label="effusion", operating_point=point)
    prompted = result(0.02, model="p", prompt=PromptInfo(examples=0), remarks=["Never changed."])
    results = audit(scored, prompted)
    assert "automatic threshold (effusion 0.0069)" in results.basis[0]
    assert "fairtest's own wording, with no examples" in results.basis[1]
    assert "youden_gap (p, by sex): Never changed." in results.cautions
