import numpy as np
import pytest
from scipy.stats import ks_2samp

import fairtest
from fairtest.checks.embeddings import linear_probe
from fairtest.core.shift_diagnosis import ShiftDiagnosis
from tests.checks.embeddings.cohorts import cohort, interval, shift_of


@pytest.mark.parametrize(("mode", "carries"), [(0, "yes"), (1, "no")])
def test_whether_the_separating_mode_carries_each_disease(mode, carries):
    table, matrix = cohort({"a": 1500, "b": 1500}, shift=2)
    table["other"] = np.arange(len(table)) % 2
    matrix[:, mode] += 0.7 * table["ill"]
    model = fairtest.load_model(modes=matrix)
    found = shift_of(table, model, keys={"labels": ["other", "ill"]}).shift_diagnosis
    [separating] = found.separating(0.10)
    assert (separating.mode, separating.carries("ill")) == (1, carries)
    assert separating.carries("other") == "no"
    sides = (matrix[table["ill"] == side, 0] for side in (0, 1))
    assert separating.by_disease["ill"].estimate == pytest.approx(ks_2samp(*sides).statistic)
    assert found.probed_modes_only
    assert ShiftDiagnosis.model_validate_json(found.model_dump_json()) == found


def test_few_patients_leave_the_disease_unsure():
    shift = shift_of(*cohort({"a": 40, "b": 40}, shift=5), keys={"labels": ["ill"]})
    assert shift.shift_diagnosis.separating(0.10)[0].carries("ill") == "unsure"


def test_the_probe_is_attribute_probes_and_is_fitted_once(monkeypatch):
    calls, real = [], linear_probe.probe_aucs
    monkeypatch.setattr(
        linear_probe, "probe_aucs", lambda *a, **k: calls.append(1) or real(*a, **k)
    )
    table, matrix = cohort({"a": 200, "b": 200, "c": 200}, shift=2)
    dataset = fairtest.load_dataset(table)
    found = fairtest.embedding_shift(matrix, dataset, by="group", modes=2, tsne=False)
    probe = fairtest.attribute_probe(matrix, dataset, by="group")
    assert found.shift_diagnosis.probe_auc == interval(probe)
    assert (found.shift_diagnosis.probe_group, len(calls)) == ("a", 1)


@pytest.mark.parametrize(
    ("offsets", "odd"),
    [
        ([0] * 7 + [1.5] + [0] * 4, "site 7"),
        ([0, 0.1, 2], "site 2"),
        ([0, 0, 2, 2], None),
        ([0, 1, 2], None),
        ([0, 2], None),
    ],
)
def test_the_odd_group_among_many(offsets, odd):
    table, matrix = cohort({f"site {at}": 200 for at in range(len(offsets))})
    matrix[:, 0] += np.repeat(offsets, 200)
    shift = shift_of(table, matrix)
    found = shift.shift_diagnosis.odd_group
    assert (found and found.group) == odd
    assert not found or found.among_the_rest.high < shift.estimate


def test_there_is_nothing_to_explain_without_a_sure_shift():
    assert shift_of(*cohort({"a": 300, "b": 300})).shift_diagnosis is None
