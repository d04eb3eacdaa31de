import subprocess
import sys

import numpy as np
import pytest

from fairtest.core.advice import Advice, Need
from fairtest.core.insufficient import InsufficientSample
from fairtest.stats.forecast import group_reruns, growth_to_pass, interval_reruns
from fairtest.stats.intervals import Estimates, Z


def normal(values, errors):
    values = np.array(values, dtype=float)
    noise = np.random.default_rng(0).standard_normal((1000, len(values)))
    return Estimates.of(values, values + noise / noise.std(axis=0) * errors)


def advise(form, values, errors, limit, positive=(100, 100), **more):
    patients = {"positive": positive, "negative": [900] * len(values)}
    names = list("abcdef"[: len(values)])
    return Advice.from_groups(
        form, normal(values, errors), limit, names=names, patients=patients, total=2000, **more
    )


@pytest.mark.parametrize(("groups", "q"), [(2, 1.28), (3, 1.71), (6, 2.29)])
def test_growth_is_the_textbook_sample_size(groups, q):
    """`q` is the 80% point of the range of so many normals, in standard errors of a difference."""
    reruns, error = group_reruns(normal([0] * groups, 0.05), "gap"), 0.05 * 2**0.5
    fair, half = (growth_to_pass(reruns, 0.1, harm).overall for harm in (0, 0.05))
    assert fair == pytest.approx(((Z + q) * error / 0.1) ** 2, rel=0.08)
    assert half == pytest.approx(((Z + 0.84) * error / 0.05) ** 2, rel=0.15)


@pytest.mark.parametrize(("either_way", "q"), [(True, 1.28), (False, 0.84)])
def test_growth_from_an_interval_alone(either_way, q):
    growth = growth_to_pass(interval_reruns(Z * 0.05, 2, either_way=either_way), 0.1)
    assert growth.overall == pytest.approx(((Z + q) * 0.5) ** 2, rel=0.03)


def test_advice_does_not_take_the_estimate_for_the_truth():
    at_the_limit = advise("gap", [0.7, 0.8], 0.04, 0.1)
    assert at_the_limit == advise("gap", [0.75, 0.75], 0.04, 0.1)
    assert at_the_limit.fair.total == pytest.approx(2000 * (3.24 * 0.0566 / 0.1) ** 2, rel=0.1)
    assert "positive patients in a (now 100)" in str(at_the_limit)
    assert "`fairtest plan --write`" in str(at_the_limit)


def test_only_the_noisy_group_need_grow():
    advice = advise("gap", [0.7, 0.8], [0.01, 0.07], 0.1, positive=(2000, 40))
    assert list(advice.fair.groups) == ["b"]


def test_a_floor_is_measured_from_the_pooled_value():
    floor = advise("floor", [0.78, 0.82], 0.04, 0.75)
    ceiling = advise("floor", [0.22, 0.18], 0.04, 0.25, higher_is_better=False)
    # Both of two independent groups must clear it: each with a chance of the root of 0.8.
    for advice in (floor, ceiling):
        assert advice.fair.total == pytest.approx(2000 * ((Z + 1.25) * 0.8) ** 2, rel=0.1)
    assert "sooner fail" in str(advise("floor", [0.72, 0.76], 0.04, 0.75))


def test_a_decline_assumes_no_loss():
    assert "no group has lost anything" in str(advise("decline", [0.01, 0], 0.01, 0.02))


def test_a_study_that_is_large_enough_is_not_told_to_grow():
    advice = advise("gap", [0.7, 0.8], 0.005, 0.1)
    assert advice.fair == advice.half == Need()
    assert "close to the limit" in str(advice)


def test_a_shortage_comes_first_and_the_real_need_after_it():
    short = [InsufficientSample(group="b", kind="positive", patients=0, needed=10)]
    advice = advise("gap", [0.8, np.nan], 0.02, 0.1, positive=(400, 0), insufficient=short)
    assert str(advice).startswith("It cannot pass without at least 10 more positive patients in b")
    assert advice.fair.total is None
    assert 250 < advice.fair.groups["b"] < 350


def test_advice_imports_no_numpy():
    code = "import sys, fairtest.core.advice; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_advice_names_the_limit_that_is_within_reach():
    gap, floor = advise("gap", [0.7, 0.8], 0.04, 0.1), advise("floor", [0.78, 0.82], 0.04, 0.75)
    assert float(gap.within_reach) == pytest.approx(3.24 * 0.0566, rel=0.04)
    assert float(floor.within_reach) == pytest.approx(0.8 - (Z + 1.25) * 0.04, abs=0.006)
    assert f"could certify a limit of {gap.within_reach}" in str(gap)
