"""The bounds of screened findings, on planted intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from fairtest import Result
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from tests.gate.planted import audit, result

Z = norm.ppf(0.975)
FEW = [InsufficientSample(group="F", kind="positive", patients=9, needed=10)]


def judged(low, estimate, high, up_to=None, check="youden_gap", limit=0.1, config=None, **more):
    rule = {"check": check, "role": "screen", "limit": limit}
    rule |= {} if up_to is None else {"up_to": up_to}
    found = Result(check=check, model="m", estimate=estimate, low=low, high=high, **more)
    return audit(found, config=config or {"rules": [rule]}, limit=limit).checks[0]


@pytest.mark.parametrize(
    ("interval", "state"),
    [
        ((0.0, 0.03, 0.10), "pass"),
        ((0.0, 0.12, 0.25), "bounded"),
        ((0.0, 0.12, 0.26), "inconclusive"),
        ((0.11, 0.15, 0.20), "fail"),
    ],
)
def test_a_screened_interval_against_its_limit_and_its_bound(interval, state):
    gap = judged(*interval, up_to=0.25)
    assert (gap.state, gap.up_to) == (state, 0.25)
    mirrored = [0.9 - x for x in reversed(interval)]
    floor = judged(*mirrored, 0.65, "worst_tpr", 0.8, higher_is_better=True)
    assert floor.state == state


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), st.none() | st.floats(0, 1))
def test_whatever_is_let_through_is_within_what_it_states(ends, up_to):
    low, estimate, high = sorted(ends)
    finding = judged(low, estimate, high, up_to)
    assert finding.up_to >= 0.1
    assert finding.blocks == (low > 0.1 or high > finding.up_to)


def test_no_claim_lets_a_small_group_through_unless_it_fails():
    assert judged(None, None, None, 1, insufficient=FEW).state == "bounded"
    assert judged(0.6, 0.99, 1, 1, insufficient=FEW).state == "fail"
    assert judged(0, 0.1, 0.2, 0.9, insufficient=FEW).state == "inconclusive"
    assert judged(0, 0.1, 0.2, 1, unmeasured=["Constant."]).state == "unmeasured"
    assert judged(None, None, None, 1).state == "unmeasured"


def test_an_infinite_bound_is_no_claim_in_any_unit():
    finding = judged(1, 50, 900, float("inf"), "mae_gap", 2)
    assert (finding.state, finding.no_claim) == ("bounded", True)


@pytest.mark.parametrize(
    ("policy", "estimate", "state"),
    [
        ("block", 0.08, "inconclusive"),
        ("warn", 0.11, "bounded"),
        ("warn", 0.25, "inconclusive"),
        ("estimate", 0.08, "bounded"),
        ("estimate", 0.11, "inconclusive"),
    ],
)
def test_the_policy_sets_the_default_role(policy, estimate, state):
    config = {"gate": {"inconclusive": policy}}
    assert judged(estimate - 0.2, estimate, estimate + 0.2, config=config).state == state


def screened(check, estimates, error):
    groups = [str(number) for number in range(len(estimates))]
    config = {"dataset": {"groups": groups}, "rules": [{"check": check, "role": "screen"}]}
    limit = 0.1
    if check == "tpr_decline":
        limit, config["gate"] = 0.02, {"previous": "old"}
        config["models"] = {"old": {"scores": "a"}, "m": {"scores": "b"}}
        config["labels"] = {"effusion": {}}
        config["rules"].insert(0, {"role": "off"})
    found = (
        result(x, Z * error, check=check, by=by) for x, by in zip(estimates, groups, strict=True)
    )
    return audit(*found, config=config, limit=limit).checks


def test_the_default_bound_is_bonferronis():
    (finding, *_) = screened("youden_gap", [0.05] * 18, 0.06)
    assert finding.up_to == pytest.approx((norm.isf(0.1 / 18 / 2) + Z) * 0.06)


def test_an_equally_good_retrain_is_seldom_blocked_among_many_declines():
    losses = np.random.default_rng(0).normal(0, 0.05, size=(20, 60))
    assert np.mean((losses > 0.02 + Z * 0.05).any(axis=1)) > 0.3
    audits = [screened("tpr_decline", each, 0.05) for each in losses]
    assert np.mean([any(f.blocks for f in findings) for findings in audits]) <= 0.15
    assert not any(f.low > f.limit and not f.blocks for findings in audits for f in findings)
    assert screened("tpr_decline", [0.2, *[0] * 59], 0.05)[0].state == "fail"


def test_a_small_groups_noise_does_not_excuse_a_large_groups_loss():
    harms = [
        Harm(group="large", estimate=0.035, low=0.015, high=0.055),
        Harm(group="small", estimate=0, low=-0.2, high=0.2),
    ]
    assert judged(0.015, 0.035, 0.2, None, "tpr_decline", 0.02, harms=harms).blocks
