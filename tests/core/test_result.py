import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairtest
from fairtest import InputError, Result

figures = st.floats(0, 1)


@given(st.tuples(figures, figures, figures).map(sorted), figures)
def test_a_verdict_follows_the_interval_and_a_floor_is_its_mirror(interval, limit):
    low, estimate, high = interval
    verdict = Result(check="c", estimate=estimate, low=low, high=high).within(limit)
    assert verdict.status == (
        "pass" if high <= limit else "fail" if low > limit else "inconclusive"
    )
    assert bool(verdict) == (high <= limit)
    floor = Result(check="c", estimate=-estimate, low=-high, high=-low, higher_is_better=True)
    assert floor.within(-limit).status == verdict.status


@pytest.mark.parametrize("limit", [10, 1.01, -0.1])
def test_a_limit_outside_the_checks_range_is_an_error(limit):
    with pytest.raises(fairtest.InputError, match="The limit for tpr_gap must be"):
        Result(check="tpr_gap", estimate=0.5, low=0.4, high=0.6).within(limit)


@pytest.mark.parametrize("obstacle", ["caveats", "unmeasured"])
def test_an_obstacle_stops_a_pass_and_only_what_was_measured_can_fail(obstacle):
    result = Result(check="c", estimate=0.3, low=0.2, high=0.4, **{obstacle: ["B is small."]})
    assert repr(result.within(0.5)).endswith("cannot pass: B is small.")
    assert result.within(0.1).status == ("fail" if obstacle == "caveats" else "inconclusive")


@pytest.mark.parametrize("high", [None, float("nan"), np.float32("inf")])
def test_an_undefined_bound_never_passes_and_is_null_in_json(high):
    result = Result(check="c", estimate=0, low=0, high=high, groups={"a": {"n": np.int64(3)}})
    assert result.within(1).status == "inconclusive"
    assert json.loads(result.model_dump_json())["high"] is None


@pytest.mark.parametrize("limit", [None, float("nan"), float("inf"), "0.1", True])
def test_a_limit_must_be_a_finite_number(limit):
    with pytest.raises(InputError, match="finite number"):
        Result(check="c", estimate=0, low=0, high=0.1).within(limit)


def test_a_figure_near_the_limit_gets_the_digits_to_tell_them_apart():
    verdict = Result(check="c", estimate=0.15, low=0.104, high=0.2).within(0.1)
    assert "[0.104, 0.200] is over the limit 0.10" in repr(verdict)


def test_a_result_converts_to_a_data_frame():
    groups = {"F": {"tpr": 0.8}, "M": {"tpr": 0.7}}
    frame = Result(check="c", by="sex", estimate=0.1, low=0, high=0.2, groups=groups).to_frame()
    assert frame.index.name == "sex"
    assert frame["tpr"].to_dict() == {"F": 0.8, "M": 0.7}


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(fairtest, name).__doc__ for name in fairtest.__all__)
