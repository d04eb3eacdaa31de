"""The statistics, against scikit-learn, SciPy and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from fairtest.stats.intervals import (
    Estimates,
    Z,
    binomial_bounds,
    differences_both_ways,
    largest,
    max_t,
    rates,
)
from fairtest.stats.ranking import Target, placements
from fairtest.stats.resampling import Resamples, Sum, effective_patients
from fairtest.stats.score_binary import bootstrap_binary
from fairtest.stats.score_tallies import Cases
from tests.checks.scores.samples import predictions


def normal(values, errors):
    values = np.array(values, float)
    noise = np.random.default_rng(0).normal(size=(20_000, len(values)))
    return Estimates.of(values, values + noise * errors)


def cases_of(table, resamples, seed):
    groups = table.group.map({"a": 0, "b": 1, "c": -1}).to_numpy()
    drawn = Resamples(table.patient.max() + 1, resamples, seed)
    columns = (table.disease == 1, table.score, table.patient)
    return Cases(*(column.to_numpy() for column in columns), groups, 2, drawn)


def rows_of_each_resample(cases):
    rows = np.arange(len(cases.patients))
    counts = np.hstack(list(cases.resamples.blocks()))
    return [rows, *(rows.repeat(drawn[cases.patients]) for drawn in counts.T)]


def test_counts_are_seeded_and_have_mean_and_variance_one():
    counts, again, other = (np.hstack([*Resamples(5001, 333, s).blocks()]) for s in (1, 1, 2))
    assert counts.shape == (5001, 333)
    assert (counts.mean(), counts.var()) == pytest.approx((1, 1), abs=0.005)
    assert np.array_equal(counts, again)
    assert not np.array_equal(counts, other)
    assert abs(np.corrcoef(counts[:, 0], counts[:, 250])[0, 1]) < 0.05


def test_totals_are_the_rows_values_times_their_patients_counts():
    rng, resamples = np.random.default_rng(0), Resamples(1300, 333, seed=1)
    patients, bins, values = (
        rng.integers(1300, size=3000),
        rng.integers(-1, 4, 3000),
        rng.random(3000),
    )
    counted, summed = resamples.totals(patients, Sum(bins, 4), Sum(bins, 5, values))
    weights = np.hstack([np.ones((1300, 1)), *resamples.blocks()])[patients].T
    assert np.array_equal(counted, weights @ (bins[:, None] == range(4)))
    assert np.allclose(summed, (weights * values) @ (bins[:, None] == range(5)))


@given(st.integers(1, 40).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_exact_bounds_are_clopper_and_pearsons(counts):
    share, total = np.array([counts[0] / counts[1]]), np.array([float(counts[1])])
    expected = stats.binomtest(*counts).proportion_ci()
    assert np.ravel(binomial_bounds(share, share, total, Z)) == pytest.approx(expected, abs=1e-8)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.sampled_from([-1, 0, 1, 300]))))
def test_placements_count_the_pairs_that_are_in_order(rows):
    scores, positive, groups = np.array(rows, int).reshape(-1, 3).T
    in_order = 1 + np.sign(scores[:, None] - scores) * np.where(positive, 1, -1)[:, None]
    rivals = (groups[:, None] == groups) & (positive[:, None] != positive)
    found = placements(scores.astype(float), positive == 1, groups)
    assert found.tolist() == (in_order * rivals).sum(axis=1).tolist()


def test_one_patient_with_most_rows_leaves_few_effective_patients():
    assert effective_patients(np.arange(10)) == 10
    assert effective_patients(np.repeat(np.arange(10), [100] + [1] * 9)) < 1.2


@settings(max_examples=30)
@given(
    seed=st.integers(0, 999),
    decimals=st.sampled_from([None, 1, 2]),
    rows_per_patient=st.sampled_from([1, 4]),
    target=st.builds(Target, st.sampled_from([0.02, 0.2, 0.5, 0.97]), st.booleans()),
)
def test_each_resample_is_what_scikit_learn_finds(seed, decimals, rows_per_patient, target):
    cases = cases_of(predictions(600, "abc", seed, rows_per_patient, decimals), 2, seed)
    found = bootstrap_binary(cases, target).groups
    for resample, rows in enumerate(rows_of_each_resample(cases)):
        truth, scores = cases.truth[rows], cases.output[rows]
        fpr, tpr, thresholds = roc_curve(truth, scores, drop_intermediate=False)
        rate = tpr if target.of_positives else fpr
        meets = rate >= target.rate - 1e-9 if target.of_positives else rate <= target.rate + 1e-9
        best = np.flatnonzero(meets)[0 if target.of_positives else -1]
        used = np.flatnonzero(thresholds >= found.thresholds[resample])[-1]
        assert meets[used]
        # A resample chooses among thresholds a small part of a standard error apart.
        assert abs(rate[used] - rate[best]) <= 0.03 if resample else used == best
        for group in (0, 1):
            own, at = cases.groups[rows] == group, (resample, group)
            matrix = confusion_matrix(truth[own], scores[own] >= thresholds[used])
            assert [found.tn[at], found.fp[at], found.fn[at], found.tp[at]] == [*matrix.ravel()]


@pytest.mark.parametrize("decimals", [None, 1])
def test_the_aucs_noise_is_that_of_computing_it_again(decimals):
    cases = cases_of(predictions(900, "abc", 0, 3, decimals), 30, 0)
    found = bootstrap_binary(cases, Target(0.2)).groups.auc[:, 0]
    of_group = [rows[cases.groups[rows] == 0] for rows in rows_of_each_resample(cases)]
    exact = np.array([roc_auc_score(cases.truth[rows], cases.output[rows]) for rows in of_group])
    assert found[0] == pytest.approx(exact[0], abs=1e-12)
    assert np.std(found - exact) < 0.2 * np.std(exact)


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
