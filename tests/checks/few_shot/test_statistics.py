from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from fairtest.stats.blocks import BlockCurve
from fairtest.stats.interim import stages_for
from fairtest.stats.responses import CrossedCurve, Effect, QueryNoise, f1_scores, fill_unanswered
from fairtest.stats.slopes import growth, intervals, largest, size, slope_weights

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


def test_without_seed_noise_the_error_is_that_of_the_queries_own_slopes():
    random = np.random.default_rng(0)
    a, b = steady(random, 40), steady(random, 70)
    found = CrossedCurve([sample(a), sample(b, 40 + np.arange(70), "B")], [1, -1]).combine(WEIGHTS)
    welch = stats.ttest_ind(WEIGHTS @ a[:, 0], WEIGHTS @ b[:, 0], equal_var=False)
    assert found.value / found.error == pytest.approx(welch.statistic)


def test_without_query_noise_the_interval_is_welchs_over_the_prompts():
    means = np.random.default_rng(0).random((2, 3))
    found = CrossedCurve([sample(np.repeat(means[..., None], 9000, axis=2))]).combine(
        np.array([1.0, -1])
    )
    welch = stats.ttest_ind(*means, equal_var=False)
    assert found.seed_df == pytest.approx(welch.df)
    assert found.interval() == pytest.approx(tuple(welch.confidence_interval()), abs=1e-5)


def test_copies_of_a_patients_row_add_no_certainty():
    values = steady(np.random.default_rng(0), 30)
    copies = sample(np.tile(values, 20), np.tile(np.arange(30), 20))
    once, often = (CrossedCurve([each]).combine(WEIGHTS) for each in (sample(values), copies))
    assert often.interval() == pytest.approx(once.interval())


def test_a_patient_in_both_groups_is_one_patient():
    values = steady(np.random.default_rng(0), 30)
    found = CrossedCurve([sample(values), sample(values, name="B")], [1, -1]).combine(WEIGHTS)
    assert found.error == 0
    assert found.margin() > 0


@pytest.mark.parametrize("flipped", range(6))
def test_few_changed_answers_get_at_least_the_exact_binomial_bound(flipped):
    values = np.zeros((2, 3, 50))
    values[1, :, :flipped] = 1
    high = CrossedCurve([sample(values)]).combine(np.array([-1.0, 1])).interval()[1]
    assert high >= stats.binomtest(flipped, 50, alternative="less").proportion_ci().high


def test_f1_is_scikit_learns_and_its_error_the_bootstraps():
    random = np.random.default_rng(0)
    truth = (random.random(400) < 0.3).astype(int)
    said = truth ^ (random.random(400) < 0.2)
    (found,) = CrossedCurve([f1_scores(sample(np.tile(said, (1, 3, 1))), truth)]).points()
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


def in_blocks(values, patients):
    """`values` by condition, block and query."""
    _, blocks, each = values.shape
    flat = values.reshape(2, 1, -1).astype(float)
    return fill_unanswered("A", flat, patients, np.repeat(np.arange(blocks), each))


def test_with_new_patients_in_each_block_the_interval_is_students_over_the_blocks():
    random = np.random.default_rng(0)
    values = random.random((2, 8, 2000)) < random.uniform(0.3, 0.7, (2, 8, 1))
    found = BlockCurve([in_blocks(values, np.arange(16_000))]).combine(np.array([-1.0, 1]))
    paired = stats.ttest_rel(*values.mean(axis=2)[::-1])
    assert found.interval() == pytest.approx(tuple(paired.confidence_interval(0.984)), abs=1e-5)


def test_asking_the_same_patients_in_more_blocks_adds_no_certainty():
    values = np.random.default_rng(0).random((2, 1, 50)) < 0.5
    again = in_blocks(np.tile(values, (1, 30, 1)), np.tile(np.arange(50), 30))
    found = BlockCurve([again]).combine(np.array([-1.0, 1]))
    assert found.error == pytest.approx(stats.sem(np.diff(1.0 * values[:, 0], axis=0)[0]))


@given(st.integers(1, 10**7))
def test_the_stages_of_a_table_spend_one_analysis_error_between_them(rows):
    stages = stages_for(rows)
    tails = [stats.norm.sf(stage.widening * stats.norm.isf(0.025)) for stage in stages]
    assert sum(tails) == pytest.approx(0.025)
    assert [stage.rows for stage in stages] == sorted({stage.rows for stage in stages} | {rows})


def test_comparisons_share_the_error_of_a_fail_by_their_weights():
    first, second = intervals([[replace(effect(0.2), weight=w)] for w in (4, 1)], size)
    tails = [stats.t.sf((0.2 - each.low) / 0.02, 49) for each in (first, second)]
    assert tails == pytest.approx([0.02, 0.005])


def test_more_pairs_lower_the_low_end_only():
    one, many = (largest([[effect(0.2)]] * pairs, size) for pairs in (1, 15))
    assert many.low < one.low
    assert many.high == one.high
