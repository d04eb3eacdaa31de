import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import fairtest
from fairtest.checks.embeddings import linear_probe
from fairtest.models.base import Model
from tests.checks.embeddings.cohorts import cohort


def probe_of(table, matrix, **keys):
    return fairtest.attribute_probe(matrix, fairtest.load_dataset(table, **keys), by="group")


def test_finds_the_planted_auc():
    probe = probe_of(*cohort({"a": 1000, "b": 1000}, shift=1.5))
    assert probe.low < norm.cdf(1.5 / np.sqrt(2)) < probe.high < probe.low + 0.06


def test_finds_an_attribute_outside_the_first_modes():
    table, matrix = cohort({"a": 200, "b": 200, "c": 200}, dimensions=12)
    matrix[400:, -1] += 3 * matrix[:, -1].std()
    probe = probe_of(table, matrix)
    assert probe.summary == "c against the other groups"
    assert probe.estimate == probe.groups["c"]["auc"] > 0.95
    surest = probe.harms[0]
    assert (surest.group, surest.low, surest.high) == ("c", probe.low, probe.high)


def test_recognising_a_patient_is_not_reading_the_attribute():
    table, matrix = cohort({"a": 40, "b": 40}, dimensions=100)
    repeated = pd.concat([table] * 10, ignore_index=True), np.tile(matrix, (10, 1))
    assert probe_of(repeated[0].drop(columns="patient"), repeated[1]).low > 0.9
    assert probe_of(*repeated, patient="patient").low == 0.5


def test_noise_is_seldom_called_a_finding():
    lows = [probe_of(*cohort({"a": 60, "b": 60}, seed=seed)).low for seed in range(20)]
    assert np.mean(np.array(lows) > 0.5) <= 0.05


def test_matched_groups_are_at_chance_and_not_below_it():
    table, matrix = cohort({"a": 200, "b": 200}, dimensions=40)
    matrix[200:] = matrix[:200]
    probe = probe_of(table, matrix)
    assert probe.low == probe.estimate == 0.5 < probe.high


def test_a_perfect_probe_still_has_an_interval():
    probe = probe_of(*cohort({"a": 20, "b": 20}, shift=30))
    assert probe.low < 0.95 < probe.estimate == 1


def test_a_small_group_is_named_and_the_rest_are_probed():
    probe = probe_of(*cohort({"a": 50, "b": 50, "rare": 3}, shift=3))
    assert probe.estimate > 0.9
    assert probe.groups["rare"]["auc"] is None
    assert [(each.group, each.patients) for each in probe.insufficient] == [("rare", 3)]


def test_one_large_group_gives_a_reason_and_no_estimate():
    probe = probe_of(*cohort({"a": 50, "rare": 1}))
    assert probe.estimate is None
    assert not probe.measured
    assert probe.insufficient[0].group == "rare"


def test_constant_embeddings_measure_nothing():
    table, matrix = cohort({"a": 50, "b": 50})
    assert "same embedding" in probe_of(table, np.ones_like(matrix)).unmeasured[0]


def test_the_cap_spares_small_groups(monkeypatch):
    monkeypatch.setattr(linear_probe, "MOST_ROWS", 100)
    probe = probe_of(*cohort({"a": 500, "b": 20}))
    assert [group["patients_probed"] for group in probe.groups.values()] == [80, 20]
    assert "100 of 520" in probe.notes[1]


def test_the_required_sample_is_one_that_the_probe_can_take():
    probe = probe_of(*cohort({"a": 40, "b": 40}))
    fair, half = (probe.precision.required_sample(0.65, share).total for share in (0, 0.5))
    assert 80 < fair < half / 3
    assert "at most 1,500 a group" in probe.within(0.51).advice


def test_does_not_apply_to_scores():
    table, matrix = cohort({"a": 20, "b": 20})
    with pytest.raises(fairtest.NotApplicableError, match="no embeddings"):
        probe_of(table, matrix[:, 0])


def test_a_model_with_answers_alone_is_prompted(monkeypatch):
    class Talker(Model):
        gives_answers = True

    monkeypatch.setattr("fairtest.checks.few_shot.prompted_probe.prompted_probe", lambda same: same)
    context = probe_of(cohort({"a": 20, "b": 20})[0], Talker("talker"))
    assert (context.check, context.by) == ("attribute_probe", "group")
