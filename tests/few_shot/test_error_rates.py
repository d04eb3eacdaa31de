"""The first runs of the simulations in benchmarks/."""

import pytest

from benchmarks.few_shot_error_rates import SCENARIOS
from benchmarks.few_shot_power import CASES, count
from benchmarks.simulation import simulate

QUICK = (
    "2 groups, 100 queries",
    "Up to 100 rows a patient, 100 patients",
    "Seed noise 0.10, 1,000 queries",
)


@pytest.mark.parametrize("name", QUICK)
def test_a_bias_at_the_limit_seldom_gets_a_verdict(name):
    (scenario,) = (each for each in SCENARIOS if each.name == name)
    assert [rates.keeps_promise for rates in simulate(scenario, 50)] == [True] * 3


def test_a_large_bias_is_failed_and_the_advice_settles_the_rest():
    counts = count(CASES[3], "group_base_rate_sensitivity", runs=40, reruns=10)
    assert counts["pass"] == 0
    assert counts["fail"] >= 30
    assert counts["decided"] >= 0.7 * counts["reruns"] > 0
