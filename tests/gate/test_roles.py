"""Rules, and waivers for a group or a class, on planted findings."""

import pytest

from fairtest import InputError
from fairtest.config import make_config
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.gate.merging import merge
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
        ("certify", ["fail", "inconclusive", "pass", "unmeasured"]),
        ("screen", ["fail", "bounded", "pass", "unmeasured"]),
        ("report", ["reported"] * 4),
        ("off", ["reported"] * 4),
    ],
)
def test_what_blocks_under_each_role(role, states):
    config = {"rules": [{"check": "youden_gap", "role": role, "why": "Too few cases."}]}
    config["rules"][0] |= {"up_to": 0.2} if role == "screen" else {}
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
    terms = {scope[:4]: (each.limit, each.role) for scope, each in planned.items()}
    assert terms["tpr_gap", "v1", "edema", "age"] == (0.15, "screen")
    assert terms["tpr_gap", "v2", "edema", "sex"] == (0.10, "report")
    assert terms["fpr_gap", "v1", "effusion", "age"] == (0.10, "certify")
    assert terms["embedding_shift", "v1", None, "age"] == (0.10, "certify")


def test_only_a_rule_that_names_a_check_switches_it_on():
    planned = plan({"check": "auc_gap", "by": "age", "limit": 0.05}, {"by": "sex", "limit": 0.2})
    assert {scope.by for scope in planned if scope.check == "auc_gap"} == {"age"}
    assert planned["tpr_gap", "v1", "edema", "sex", None].limit == 0.2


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
        ({"check": "tpr_gap", "up_to": 0.2}, 'needs role = "screen"'),
        ({"check": "tpr_gap", "role": "screen", "up_to": 25}, "For 25%, write 0.25"),
        ({"label": "edema", "role": "screen", "up_to": 0.3}, "both a floor and the largest gap"),
        ({"check": "tpr_gap", "role": "screen", "up_to": -float("inf")}, "write up_to = inf"),
        ({"label": "edema"}, "needs a `role` or a `limit`"),
    ],
)
def test_a_mistaken_rule_is_an_error(rule, words):
    with pytest.raises(InputError, match=words):
        plan(rule, limits={"worst_tpr": 0.7})


def test_a_rule_for_a_model_that_this_run_leaves_out_is_no_mistake():
    assert {s.model for s in plan({"model": "v1", "role": "off"}, models=["v2"])} == {"v2"}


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
    assert ("does not hold" in " ".join(results.warnings)) == (gate == "blocked")


def test_groups_that_are_not_certified_are_named():
    finding = harming(F=0.09, X=0.01).model_copy(
        update={"insufficient": [InsufficientSample(group="Y", patients=3, needed=10)]}
    )
    assert audit(finding).checks[0].uncertified_groups == ["F", "Y"]


def test_a_waiver_for_one_class_lapses_for_another():
    def worse_in(name):
        return result(
            0.2,
            harms=[Harm(group="F", of_class=f"class {name}", estimate=0.2, low=0.18, high=0.22)],
        )

    config = waiver(9, **{"class": "melanoma"})
    assert audit(worse_in("melanoma"), config=config).gate == "passed"
    assert audit(worse_in("nevus"), config=config).waivers[0].state == "exceeded"


def test_each_earlier_release_has_its_own_declines():
    models = STUDY["models"] | {"v3": {"scores": "c"}}
    config = make_config(STUDY | {"models": models, "gate": {"previous": ["v1", "v2"]}})
    declines = [p for p in plan_of(config, list(models)).findings if p.check == "tpr_decline"]
    assert {(each.model, each.previous) for each in declines} == {("v3", "v1"), ("v3", "v2")}
