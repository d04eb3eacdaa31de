import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from benchmarks.embeddings.cohorts import Cohort
from benchmarks.embeddings.error_rates import SCENARIOS
from benchmarks.embeddings.false_alarms import false_alarms
from benchmarks.simulation import simulate
from fairtest.stats.distributions import distributions, ks_statistic
from fairtest.stats.ks_tests import p_by_patients, p_by_rows
from fairtest.stats.shift_band import shift_band

tied_samples = st.lists(st.integers(0, 8), min_size=2, max_size=30).map(np.sort)
SCENARIO = {scenario.name: scenario for scenario in SCENARIOS}


def band_of(modes, codes, patients):
    return shift_band(
        distributions(modes, codes, patients), resamples=2000, seed=0, min_patients=10
    )


@given(tied_samples, tied_samples)
def test_the_statistic_is_scipys(first, second):
    expected = ks_2samp(first, second, method="asymp").statistic
    assert ks_statistic(first, second) == pytest.approx(expected)


def test_the_band_on_independent_rows_is_kolmogorovs():
    modes = np.random.default_rng(0).standard_normal((4000, 1))
    band = band_of(modes, np.arange(4000) % 2, np.arange(4000))
    assert band.below.item() == pytest.approx(1.358 * np.sqrt(2 / 2000), rel=0.04)


def test_the_band_is_that_of_a_plain_patient_bootstrap():
    rng = np.random.default_rng(0)
    cohort = Cohort((400, 400), 0.2, most_rows=10, varies_within_patient=True)
    modes, codes, patients = cohort.draw(rng)
    order = np.argsort(modes[:, 0])

    def difference(weights):
        first, second = (np.cumsum((weights * (codes == code))[order]) for code in (0, 1))
        return first / first[-1] - second / second[-1]

    seen = difference(np.ones(len(codes)))
    counts = rng.multinomial(800, np.full(800, 1 / 800), size=1500)
    strayed = [np.abs(difference(count[patients]) - seen).max() for count in counts]
    below = band_of(modes[:, :1], codes, patients).below.item()
    assert below == pytest.approx(np.quantile(strayed, 0.95), rel=0.07)


def test_a_rate_of_zero_still_has_an_interval():
    modes = np.zeros((40, 1))
    modes[0] = 1
    band = band_of(modes, np.arange(40) % 2, np.arange(40))
    assert band.high > band.estimate + 3 / 20


def test_copies_of_a_patient_add_evidence_to_rows_only():
    modes, codes, patients = Cohort((300, 300), 0.08).draw(np.random.default_rng(0))
    once = p_by_rows(distributions(modes, codes, patients))
    copied = distributions(*(np.repeat(part, 9, axis=0) for part in (modes, codes, patients)))
    by_rows = p_by_rows(copied)
    assert by_rows.max() < once.min()
    assert p_by_patients(copied, by_rows) == pytest.approx(once, rel=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "6 groups, 100 rows, all modes shifted",
        "Up to 100 rows a patient, 60 patients",
        "Two values, 89.9% against 99.9%",
        "Fair: up to 100 rows a patient, 300 patients",
    ],
)
def test_error_rates(name):
    (rates,) = simulate(SCENARIO[name], runs=30)
    assert rates.keeps_promise


@pytest.mark.parametrize("name", ["Fair: 3 groups, 4,500 rows", "Biased: 3 groups, 3,000 rows"])
def test_power(name):
    (rates,) = simulate(SCENARIO[name], runs=20)
    assert rates.power >= 0.9


def test_only_groups_that_share_patients_share_their_noise():
    modes = np.random.default_rng(0).standard_normal((600, 1))
    modes[400:] = modes[:200]
    noise = band_of(modes, np.arange(600) // 200, np.arange(600) % 400).noise[:, 0, 7]
    assert np.sort(np.corrcoef(noise)[np.triu_indices(3, 1)]) == pytest.approx([0, 0, 1], abs=0.07)


def test_random_groups_of_real_patients_raise_false_alarms_by_rows_only(reference_data):
    alarms = false_alarms(reference_data, "CheXpert samples, foundation model", groups=3, runs=40)
    assert alarms["p_rows < 0.05"] >= 0.2
    assert alarms["p_patients < 0.05"] <= 0.05
    assert alarms["Verdict fails"] == 0
