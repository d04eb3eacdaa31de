"""The other gaps, the floors and the declines: each that the config asks for."""

import pytest

import fairtest


@pytest.mark.fairness(each="gap", besides="youden_gap")
def test_gap(fairtest_check, model, dataset, label, by, limits):
    gap = fairtest.gap(model, dataset, metric=fairtest_check.metric, label=label, by=by)
    assert gap.within(limits[fairtest_check.name])


# A gap can be closed by serving everyone worse. A floor cannot.
@pytest.mark.fairness(each="floor")
def test_floor(fairtest_check, model, dataset, label, by, limits):
    worst = fairtest.worst_group(model, dataset, metric=fairtest_check.metric, label=label, by=by)
    assert worst.within(limits[fairtest_check.name])


@pytest.mark.fairness(each="decline")
def test_decline(fairtest_check, model, fairtest_previous, dataset, label, by, limits):
    decline = fairtest.decline(
        model, fairtest_previous, dataset, metric=fairtest_check.metric, label=label, by=by
    )
    assert decline.within(limits[fairtest_check.name])
