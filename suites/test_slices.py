"""Does the model miss more cases in a slice of the patients that nobody named?"""

import pytest

import fairtest


@pytest.mark.fairness(when=["limits.worst_slice", "performance.slice_over"])
def test_worst_slice(model, dataset, label, limits):
    worst = fairtest.worst_slice(model, dataset, metric="tpr", label=label)
    if limits.worst_slice is None:
        worst.record()
    else:
        assert worst.within(limits.worst_slice)
