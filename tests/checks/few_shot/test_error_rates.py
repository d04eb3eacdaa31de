"""The first runs of the simulations in benchmarks/."""

import pytest

from benchmarks.few_shot.error_rates import SCENARIOS
from benchmarks.few_shot.power import CASES, count
from benchmarks.simulation import simulate


@pytest.mark.parametrize(
    ("name", "design"),
    [("Up to 100 rows a patient, 100 patients", "paper"), ("2 groups, 100 queries", "adaptive")],
)
def test_a_bias_at_the_limit_seldom_gets_a_verdict(name, design):
    (planted,) = (each for each in SCENARIOS if each.name == name)
    assert [rates.keeps_promise for rates in simulate(planted.scenario(design), 20)] == [True] * 3


def test_a_bias_that_lies_wholly_in_the_refused_queries_does_not_pass():
    (planted,) = (each for each in SCENARIOS if each.name.startswith("8% of a group is refused"))
    (rates,) = simulate(planted.scenario("paper", "icl"), 30)
    assert rates.wrong_pass == 0


def test_the_adaptive_design_passes_a_noisy_fair_model_cheaply():
    counts = count(CASES["adaptive"][0], "icl_bias_slope", "adaptive", runs=20)
    assert counts["pass"] >= 18
    assert counts["answers"] / 20 <= 3000 + 400  # two standard errors of so few runs
