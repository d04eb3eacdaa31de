"""Does the answer change when only the patient's description does?"""

import pytest

import fairtest


@pytest.mark.fairness(when="swaps")
def test_demographic_swap(model, dataset, label, fairtest_swap, limits):
    flips = fairtest.demographic_swap(model, dataset, label=label, by=fairtest_swap)
    assert flips.within(limits.demographic_swap)
