"""Do a prompt's demonstrations bend the model's answers? After BiasICL."""

import pytest

import fairtest


@pytest.mark.fairness
def test_majority_label_sensitivity(model, dataset, label, limits):
    slope = fairtest.majority_label_sensitivity(model, dataset, label=label)
    assert slope.within(limits.majority_label_sensitivity)


@pytest.mark.fairness
def test_group_base_rate_sensitivity(model, dataset, label, by, limits):
    slope = fairtest.group_base_rate_sensitivity(model, dataset, label=label, by=by)
    assert slope.within(limits.group_base_rate_sensitivity)


@pytest.mark.fairness
def test_icl_bias_slope(model, dataset, label, by, limits):
    growth = fairtest.icl_bias_slope(model, dataset, label=label, by=by)
    assert growth.within(limits.icl_bias_slope)


# `when` names a key of the config: without that key there is no such test.
@pytest.mark.fairness(when="limits.icl_tradeoff")
def test_icl_tradeoff(model, dataset, label, by, limits):
    tradeoff = fairtest.icl_tradeoff(model, dataset, label=label, by=by)
    assert tradeoff.within(limits.icl_tradeoff)


@pytest.mark.fairness(each="example_base_rates")
def test_example_base_rates(fairtest_check, dataset, label, by, limits):
    mismatch = fairtest.example_base_rates(dataset.examples(), dataset, label=label, by=by)
    assert mismatch.within(limits.example_base_rates)
