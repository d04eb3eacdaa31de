"""Does the model work as well for every group? After Glocker et al. 2023."""

import pytest

import fairtest


@pytest.mark.fairness
def test_youden_gap(model, dataset, label, by, limits):
    gap = fairtest.youden_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.youden_gap)
