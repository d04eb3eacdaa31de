"""The first runs of the simulations in benchmarks/."""

import pytest

from benchmarks.scores import gaps
from benchmarks.simulation import Scenario, simulate
from fairtest import Result

SCENARIOS = {scenario.name: scenario for scenario in gaps.SCENARIOS}


@pytest.mark.parametrize(
    "name",
    [
        "3,000 rows, 6 groups, 5% positive",
        "2,000 rows, the worse of 2 groups at 2%, large gaps",
        "1,500 rows, 2 groups, 1 to 100 near-copies a patient, large gaps",
    ],
)
def test_wrong_verdicts_are_rare(name):
    for rates in simulate(SCENARIOS[name], runs=40):
        assert rates.keeps_promise, rates.row()


def test_a_fair_model_passes_at_the_size_of_the_study():
    for rates in simulate(SCENARIOS["38,240 rows, 3 groups, fair"], runs=3):
        assert rates.power == 1


def test_the_harness_catches_intervals_that_are_too_narrow():
    def overconfident(rng):
        estimate = rng.normal(0.1, 0.02)
        return Result(check="gap", estimate=estimate, low=estimate - 0.01, high=estimate + 0.01)

    (rates,) = simulate(Scenario("overconfident", overconfident, truth=0.1), runs=400)
    assert (rates.wrong_pass, rates.wrong_fail) == pytest.approx((0.31, 0.31), abs=0.06)
    assert not rates.keeps_promise
