from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from fairtest.stats.responses import Curve, Effect, QueryNoise, f1_scores, fill_unanswered
from fairtest.stats.slopes import fitted_weights, growth, largest, size, slope_weights, trade
from fairtest.stats.study_size import size_to_settle

X = np.array([0, 8, 24, 40, 48.0])
WEIGHTS = slope_weights(X) * 48
shares = st.floats(-1, 1)


def sample(values, patients=None, name="A"):
    patients = np.arange(values.shape[2]) if patients is None else patients
    return fill_unanswered(name, values.astype(float), patients)


def steady(random, queries):
    """Answers that differ by query and condition, but not by seed."""
    return np.repeat(random.random((5, 1, queries)) < 0.5, 3, axis=1)


def effect(value, error=0.02, seed_error=0.0):
    return Effect(value, (QueryNoise("A", 50, error**2, 0.0),), 49, seed_error**2, 6, 3)


@given(st.lists(shares, min_size=5, max_size=5))
def test_the_line_is_scipys(y):
    line = stats.linregress(X, y)
    assert slope_weights(X) @ y == pytest.approx(line.slope, abs=1e-12)
    assert fitted_weights(X, 48) @ y == pytest.approx(line.intercept + 48 * line.slope, abs=1e-12)


def test_without_seed_noise_the_error_is_that_of_the_queries_own_slopes():
    random = np.random.default_rng(0)
    a, b = steady(random, 40), steady(random, 70)
    found = Curve([sample(a), sample(b, 40 + np.arange(70), "B")], [1, -1]).combine(WEIGHTS)
    welch = stats.ttest_ind(WEIGHTS @ a[:, 0], WEIGHTS @ b[:, 0], equal_var=False)
    assert found.value / found.error == pytest.approx(welch.statistic)


def test_without_query_noise_the_interval_is_welchs_over_the_prompts():
    means = np.random.default_rng(0).random((2, 3))
    found = Curve([sample(np.repeat(means[..., None], 9000, axis=2))]).combine(np.array([1.0, -1]))
    welch = stats.ttest_ind(*means, equal_var=False)
    assert found.seed_df == pytest.approx(welch.df)
    assert found.interval() == pytest.approx(tuple(welch.confidence_interval()), abs=1e-5)


def test_copies_of_a_patients_row_add_no_certainty():
    values = steady(np.random.default_rng(0), 30)
    copies = sample(np.tile(values, 20), np.tile(np.arange(30), 20))
    once, often = (Curve([each]).combine(WEIGHTS) for each in (sample(values), copies))
    assert often.interval() == pytest.approx(once.interval())


def test_a_patient_in_both_groups_is_one_patient():
    values = steady(np.random.default_rng(0), 30)
    found = Curve([sample(values), sample(values, name="B")], [1, -1]).combine(WEIGHTS)
    assert found.error == 0
    assert found.margin() > 0


@pytest.mark.parametrize("flipped", range(6))
def test_few_changed_answers_get_at_least_the_exact_binomial_bound(flipped):
    values = np.zeros((2, 3, 50))
    values[1, :, :flipped] = 1
    high = Curve([sample(values)]).combine(np.array([-1.0, 1])).interval()[1]
    assert high >= stats.binomtest(flipped, 50, alternative="less").proportion_ci().high


def test_f1_is_scikit_learns_and_its_error_the_bootstraps():
    random = np.random.default_rng(0)
    truth = (random.random(400) < 0.3).astype(int)
    said = truth ^ (random.random(400) < 0.2)
    (found,) = Curve([f1_scores(sample(np.tile(said, (1, 3, 1))), truth)]).points()
    assert found.value == pytest.approx(f1_score(truth, said))
    rows = random.integers(400, size=(2000, 400))
    resampled = 2 * (truth & said)[rows].sum(axis=1) / (truth + said)[rows].sum(axis=1)
    assert found.error == pytest.approx(resampled.std(), rel=0.08)


@given(shares, shares, shares, shares)
def test_growth_covers_every_truth_that_its_two_intervals_allow(first, last, off, other_off):
    change, total = effect(last - first), effect(last + first, 0.1)
    assert growth((change, total)).estimate == pytest.approx(abs(last) - abs(first), abs=1e-12)
    true_change = change.value + off * change.margin()
    true_total = total.value + other_off * total.margin()
    truth = (abs(true_total + true_change) - abs(true_total - true_change)) / 2
    _, low, high = growth((change, total))
    assert low - 1e-12 <= truth <= high + 1e-12


@pytest.mark.parametrize(
    ("changes", "traded"),
    [((0.3, -0.2), 0.2), ((-0.3, 0.1, 0.25), 0.25), ((0.3, 0.1), 0), ((-0.3, -0.1), 0)],
)
def test_a_trade_needs_a_gain_and_a_loss(changes, traded):
    estimate, low, high = trade([effect(change) for change in changes])
    assert estimate == pytest.approx(traded)
    assert low <= estimate <= high


def test_more_pairs_lower_the_low_end_only():
    one, many = (largest([[effect(0.2)]] * pairs, size) for pairs in (1, 15))
    assert many.low < one.low
    assert many.high == one.high


def test_the_size_to_settle_follows_the_larger_noise():
    by_queries = size_to_settle([[effect(0.05, 0.04)]], size, 0.1)
    assert by_queries.seeds == 3
    assert by_queries.patients == pytest.approx(50 * (2.8 * 0.04 / 0.05) ** 2, rel=0.1)
    assert size_to_settle([[effect(0.05, 0.001, 0.04)]], size, 0.1).seeds >= 15
    assert size_to_settle([[effect(0.1)]], size, 0.1) is None
    assert size_to_settle([[replace(effect(0.05), withheld=0.06)]], size, 0.1) is None
