"""Does the model see the groups differently? After Glocker et al. 2023."""

import pytest

import fairtest


@pytest.mark.fairness
def test_embedding_shift(model, dataset, by, limits):
    shift = fairtest.embedding_shift(model, dataset, by=by)
    assert shift.within(limits.embedding_shift)


@pytest.mark.fairness
def test_attribute_probe(model, dataset, by, limits):
    probe = fairtest.attribute_probe(model, dataset, by=by)
    if limits.attribute_probe is None:
        probe.record()  # telling the groups apart is no fault in itself
    else:
        assert probe.within(limits.attribute_probe)
