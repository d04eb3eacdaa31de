"""Does the model work as well for every group? After Glocker et al. 2023."""

import pytest

import fairtest


@pytest.mark.fairness
def test_youden_gap(model, dataset, label, by, limits):
    gap = fairtest.youden_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.youden_gap)


# TPR and FPR can move together and leave J as it was, so each has a gate of its own.
@pytest.mark.fairness
def test_tpr_gap(model, dataset, label, by, limits):
    gap = fairtest.tpr_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.tpr_gap)


@pytest.mark.fairness
def test_fpr_gap(model, dataset, label, by, limits):
    gap = fairtest.fpr_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.fpr_gap)


# `when` names a key of the config: without that key there is no such test.
@pytest.mark.fairness(when="limits.auc_gap")
def test_auc_gap(model, dataset, label, by, limits):
    gap = fairtest.auc_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.auc_gap)


@pytest.mark.fairness(when="limits.ppv_gap")
def test_ppv_gap(model, dataset, label, by, limits):
    gap = fairtest.ppv_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.ppv_gap)


@pytest.mark.fairness(when="limits.f1_gap")
def test_f1_gap(model, dataset, label, by, limits):
    gap = fairtest.f1_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.f1_gap)


@pytest.mark.fairness(when="limits.selection_rate_gap")
def test_selection_rate_gap(model, dataset, label, by, limits):
    gap = fairtest.selection_rate_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.selection_rate_gap)


@pytest.mark.fairness(when="limits.calibration_gap")
def test_calibration_gap(model, dataset, label, by, limits):
    gap = fairtest.calibration_gap(model, dataset, label=label, by=by)
    assert gap.within(limits.calibration_gap)


@pytest.mark.fairness(when="limits.worst_group")
def test_worst_group(model, dataset, label, by, limits):
    worst = fairtest.worst_group(model, dataset, label=label, by=by)
    assert worst.within(limits.worst_group)
