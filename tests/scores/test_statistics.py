"""The statistics, against scikit-learn, SciPy and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from fairtest.stats import advice
from fairtest.stats.intervals import (
    Estimates,
    Z,
    differences_both_ways,
    largest,
    max_t,
    rates,
)
from fairtest.stats.ranking import Ranking
from fairtest.stats.resampling import effective_patients, patient_counts
from fairtest.stats.score_bootstrap import Groups, bootstrap_scores, sample_and_resamples
from tests.scores.samples import predictions


def normal(values, errors):
    values = np.array(values, float)
    noise = np.random.default_rng(0).normal(size=(20_000, len(values)))
    return Estimates.of(values, values + noise * errors)


def test_counts_are_seeded_and_have_mean_and_variance_one():
    counts = np.hstack(list(patient_counts(5001, 333, seed=1)))
    assert counts.shape == (5001, 333)
    assert (counts.mean(), counts.var()) == pytest.approx((1, 1), abs=0.005)
    assert np.array_equal(counts, np.hstack(list(patient_counts(5001, 333, seed=1))))
    assert not np.array_equal(counts, np.hstack(list(patient_counts(5001, 333, seed=2))))


def test_one_patient_with_most_rows_leaves_few_effective_patients():
    assert effective_patients(np.arange(10)) == 10
    assert effective_patients(np.repeat(np.arange(10), [100] + [1] * 9)) < 1.2


@given(
    seed=st.integers(0, 999),
    decimals=st.sampled_from([None, 1, 2]),
    rows_per_patient=st.sampled_from([1, 4]),
    target=st.sampled_from([0.02, 0.2, 0.5, 0.97]),
)
def test_each_resample_is_what_scikit_learn_finds(seed, decimals, rows_per_patient, target):
    table = predictions(600, "abc", seed, rows_per_patient, decimals)
    ranking = Ranking.of(
        table.score.to_numpy(), table.disease.to_numpy() == 1, table.patient.values
    )
    codes = ranking.sort_groups(table.group.map({"a": 0, "b": 1, "c": -1}).to_numpy())
    _, (found,) = bootstrap_scores(
        ranking, [Groups(codes, 2)], threshold=None, target_fpr=target, resamples=3, seed=seed
    )
    for resample, counts in enumerate(np.hstack(list(sample_and_resamples(ranking, 3, seed))).T):
        rows = np.repeat(np.arange(600), counts[ranking.patients].astype(int))
        truth, scores = ranking.positive[rows], ranking.scores[rows]
        fpr, _, thresholds = roc_curve(truth, scores, drop_intermediate=False)
        flagged = scores >= thresholds[fpr <= target][-1]
        for group in (0, 1):
            own, at = codes[rows] == group, (resample, group)
            (tn, fp), (fn, tp) = confusion_matrix(truth[own], flagged[own])
            assert (found.true_positives[at], found.false_positives[at]) == (tp, fp)
            assert (found.positives[at], found.negatives[at]) == (tp + fn, tn + fp)
            auc = 1 - found.misordered[at] / ((tp + fn) * (tn + fp))
            assert auc == pytest.approx(roc_auc_score(truth[own], scores[own]), abs=1e-6)


@pytest.mark.parametrize("groups", [2, 3, 6])
def test_max_t_over_pairs_is_tukeys_critical_value(groups):
    tukey = stats.studentized_range.ppf(0.95, groups, 10_000) / math.sqrt(2)
    pairs = differences_both_ways(normal([0] * groups, 1))
    assert max_t(pairs.noise) == pytest.approx(tukey, abs=0.03)


def test_a_gap_is_simultaneous_below_and_pairwise_above():
    groups, error = normal([0.5, 0.6, 0.8], 0.02), 0.02 * math.sqrt(2)
    gap = largest(differences_both_ways(groups))
    assert gap == pytest.approx((0.3, 0.3 - 2.344 * error, 0.3 + Z * error), 0.005)


@pytest.mark.parametrize(("hits", "total"), [(0, 30), (1, 30), (30, 30), (90, 100), (500, 1000)])
def test_a_rates_interval_holds_wilsons_and_is_little_wider(hits, total):
    resampled = np.random.default_rng(0).binomial(total, hits / total, (20_000, 1)) / total
    bounds = rates(np.array([hits / total]), resampled, np.array([float(total)])).bounds()
    low, high = np.clip(bounds, 0, 1).ravel()
    wilson = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert low <= wilson.low + 0.001
    assert high >= wilson.high - 0.001
    assert high - low < 1.25 * (wilson.high - wilson.low)


def test_advice_from_an_interval_is_the_textbook_sample_size():
    error = 0.05 * math.sqrt(2)
    textbook = (error * (Z + stats.norm.ppf(0.8)) / 0.05) ** 2
    growth = advice.growth_to_settle(0.15, 0.15 - Z * error, 0.15 + Z * error, limit=0.1)
    assert growth == pytest.approx(textbook)


def test_advice_by_group_allows_for_the_estimates_own_error():
    error = 0.02 * math.sqrt(2)
    growth = advice.growth_by_group(normal([0.5, 0.64], 0.02), differences_both_ways, 0.1).mean()
    rerun, reach = stats.norm(0.14, error * math.sqrt(1 + 1 / growth)), Z * error / growth**0.5
    assert rerun.cdf(0.1 - reach) + rerun.sf(0.1 + reach) == pytest.approx(0.8, abs=0.03)


def test_advice_is_rounded_up_and_names_the_largest_need_first():
    said = advice.more_patients({"a": 10, "b": 333, "c": 900}, {"a": 2.5, "b": 8.1, "c": 1})
    assert said == "About 2,400 more patients in b and 15 in a would probably settle this."


def test_no_sample_settles_an_estimate_at_the_limit():
    growth = advice.growth_to_settle(0.1, 0.05, 0.15, limit=0.1)
    assert advice.more_patients({"a": 10}, growth) == advice.NO_PRACTICAL_SAMPLE
