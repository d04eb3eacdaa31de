import numpy as np
import pytest

from fairtest.stats.resampling import Resamples
from fairtest.stats.score_tallies import Cases
from fairtest.stats.threshold_search import (
    METRICS,
    Curves,
    Requirement,
    candidates_of,
    group_thresholds,
    shared_threshold,
)

GAPS = [Requirement(metric, 0.1) for metric in METRICS]


def curves(offsets, separations, rows, requirements=GAPS, *, at=1.0, shared=False):
    rng, count = np.random.default_rng(0), len(offsets)
    groups, truth = rng.integers(count, size=rows), rng.random(rows) < 0.5
    scores = rng.normal(size=rows) + truth * np.take(separations, groups) + np.take(offsets, groups)
    cases = Cases(truth, scores, np.arange(rows), groups, count, Resamples(rows, 200, 0))
    found = candidates_of(cases, np.full(count, at), shared=shared)
    return Curves(cases, scores >= at, requirements, 10, found.repeat(count if shared else 1, 0))


def test_planted_offsets_are_found():
    offsets = [0, -1, 0.7, 0.3]
    thresholds, outcome = group_thresholds(curves(offsets, [2] * 4, 30_000), on_test_rows=True)
    assert outcome == "within"
    assert np.ptp(thresholds - offsets) < 0.35


def test_no_group_pays_with_its_youden_j():
    # Flagging everyone would close both gaps.
    unequal = curves([0, 0], [2.5, 1], 20_000, GAPS[:2])
    assert group_thresholds(unequal, on_test_rows=True).outcome == "beyond"


def test_a_shared_threshold_moves_no_further_than_a_floor_needs():
    floor = [Requirement("tpr", 0.6, is_gap=False)]
    too_strict = curves([0, 0], [2, 2], 20_000, floor, at=2.5, shared=True)
    (threshold,), outcome = shared_threshold([too_strict], on_test_rows=True)
    assert outcome == "within"
    assert threshold == pytest.approx(1.6, abs=0.1)


def test_one_rate_in_many_small_groups_is_not_tuned_on_the_test_rows():
    small = curves([-1, 0, 0, 0, 0, 0], [2] * 6, 2400, GAPS[:1])
    assert group_thresholds(small, on_test_rows=True).outcome == "overfits"
    assert group_thresholds(small, on_test_rows=False).outcome == "within"


def test_a_rate_that_should_be_low_is_brought_under_its_limit():
    ceiling = [Requirement("fpr", 0.2, is_gap=False, higher_is_better=False)]
    too_loose = curves([0, 0], [2, 2], 20_000, ceiling, at=0.0, shared=True)
    (threshold,), outcome = shared_threshold([too_loose], on_test_rows=True)
    assert outcome == "within"
    assert threshold == pytest.approx(0.97, abs=0.1)
