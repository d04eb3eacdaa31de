"""The other gaps, the floors and the declines: each that the config asks for."""

import pytest


# TPR and FPR can move together and leave Youden J as it was, so each has a gap of its own.
@pytest.mark.fairness(each="gap", besides="youden_gap")
def test_gap(fairtest_check, model, dataset, label, by, limits):
    gap = fairtest_check.run(model, dataset, label=label, by=by)
    assert gap.within(limits[fairtest_check.name])


# A gap can be closed by serving everyone worse. A floor cannot.
@pytest.mark.fairness(each="floor")
def test_floor(fairtest_check, model, dataset, label, by, limits):
    worst = fairtest_check.run(model, dataset, label=label, by=by)
    assert worst.within(limits[fairtest_check.name])


@pytest.mark.fairness(each="decline")
def test_decline(fairtest_check, model, fairtest_previous, dataset, label, by, limits):
    decline = fairtest_check.run(model, fairtest_previous, dataset, label=label, by=by)
    assert decline.within(limits[fairtest_check.name])
