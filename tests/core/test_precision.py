"""The one sample-size calculation, against the normal distribution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from fairtest.core.insufficient import InsufficientSample
from fairtest.core.precision import Precision, Term
from fairtest.stats.intervals import Estimates, Z


def normal(values, errors, shared=0.0):
    values, random = np.array(values, dtype=float), np.random.default_rng(0)
    noise = np.linalg.qr(random.standard_normal((1000, len(values) + 1)))[0] * 1000**0.5
    return Estimates.of(values, values + noise[:, 1:] * errors + noise[:, :1] * shared)


def precision(values, errors, statistic="gap", positive=None, shared=0.0, **more):
    patients = {"positive": positive or [100] * len(values), "negative": [9000] * len(values)}
    estimates, names = normal(values, errors, shared), list("abcdef"[: len(values)])
    return Precision.of_groups(
        statistic, estimates, names=names, patients=patients, total=2000, **more
    )


@pytest.mark.parametrize("shared", [0, 0.1], ids=["independent", "moving together"])
@pytest.mark.parametrize(("groups", "q"), [(2, 1.28), (3, 1.71), (6, 2.29)])
def test_growth_is_the_textbook_sample_size(groups, q, shared):
    """`q` is the 80% point of the range of so many normals, in standard errors of a difference."""
    found, error = precision([0] * groups, 0.05, shared=shared), 0.05 * 2**0.5
    fair, half = (found.required_sample(0.1, share).growth for share in (0, 0.5))
    assert fair == pytest.approx(((Z + q) * error / 0.1) ** 2, rel=0.06)
    assert half == pytest.approx(((Z + 0.84) * error / 0.05) ** 2, rel=0.15)


@pytest.mark.parametrize(("statistic", "q"), [("size", 1.28), ("level", 0.84)])
@pytest.mark.parametrize("critical", [Z, 2.41])
def test_growth_from_an_interval_alone(statistic, q, critical):
    terms = [Term.of_margin(critical * 0.05, critical=critical)]
    found = Precision(statistic=statistic, terms=terms, patients={"all": 100})
    assert found.required_sample(0.1).growth == pytest.approx(((critical + q) / 2) ** 2, rel=0.06)


def test_the_gap_that_a_bound_catches():
    error = 0.05 * 2**0.5
    found = precision([0, 0], 0.05).detectable(0.3)
    assert found == pytest.approx(0.3 - (Z - norm.ppf(0.8)) * error, abs=0.005)


def test_only_the_noisy_group_need_grow():
    needed = precision([0.7, 0.8], [0.01, 0.07], positive=[2000, 40]).required_sample(0.1)
    assert needed.groups["a"] == 2000
    assert needed.groups["b"] == pytest.approx(40 * 0.07**2 / ((0.1 / 3.24) ** 2 - 1e-4), rel=0.07)


def test_a_floor_is_measured_from_the_pooled_value():
    floor = precision([-0.78, -0.82], 0.04, "level", is_floor=True)
    # Both of two independent groups must clear it: each with a chance of the root of 0.8.
    assert floor.required_sample(-0.75).total == pytest.approx(2000 * (3.21 * 0.8) ** 2, rel=0.08)
    assert floor.required_sample(-0.81) is None


def test_every_class_must_pass():
    one = precision([0, 0], 0.05)
    reach = Z + norm.ppf((1 + 0.8 ** (1 / 3)) / 2)
    growth = Precision.of_classes([one, None, one, one]).required_sample(0.1).growth
    assert growth == pytest.approx((reach * 0.05 * 2**0.5 / 0.1) ** 2, rel=0.07)


def test_an_empty_group_is_sized_as_if_it_were_like_the_largest():
    small = [InsufficientSample(group="b", kind="positive", patients=0, needed=10)]
    found = precision([0.8, np.nan], 0.02, positive=[400, 0], insufficient=small)
    assert 250 < found.required_sample(0.1, 0, small).groups["b"] < 350


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.005, 0.2), min_size=2, max_size=5), st.floats(0.02, 0.3))
def test_the_size_that_is_found_is_the_least_with_80_percent_power(errors, limit):
    found = precision([0] * len(errors), errors)
    found = Precision.model_validate_json(found.model_dump_json())
    growth = found.required_sample(limit).growth
    assert found.power(limit, 0, growth) >= 0.8 > found.power(limit, 0, growth / 1.03)


@pytest.mark.parametrize("patients", [20, 1000])
def test_a_rate_of_zero_needs_the_patients_that_wilson_gives(patients):
    """No resample moves it, and its interval narrows as 1/n."""
    terms = [Term.of_margin(Z**2 / patients, error=0.0)]
    found = Precision(statistic="level", terms=terms, patients={"all": patients})
    assert found.required_sample(0.05).total == pytest.approx(Z**2 / 0.05, rel=0.04)
