"""Declines since a baseline, on planted findings."""

import re

import numpy as np
import pytest

from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.measurement import GroupValue
from fairtest.gate.results import CollectedTest
from tests.gate.planted import audit, result


def sensitivities(error=0.02, by="sex", classes=None, **groups):
    reach = 1.96 * error
    values = [
        GroupValue(group=g, metric="tpr", of_class=name, estimate=x, low=x - reach, high=x + reach)
        for name, own in (classes or {None: groups}).items()
        for g, x in own.items()
    ]
    return result(0.0, 0.01, check="tpr_gap", metric="tpr", values=values, by=by)


def decline(now, then, limit=0.1, **more):
    results = audit(now, baseline=audit(then, limit=limit), limit=limit, **more)
    (found,) = (each for each in results.checks if each.form == "decline")
    return found


@pytest.mark.parametrize(
    ("now", "worse"),
    [
        ({"F": 0.87, "M": 0.68}, ["M"]),
        ({"F": 0.55, "M": 0.74}, ["M", "F"]),
        ({"F": 0.80, "M": 0.88}, []),
    ],
    ids=["the harm changes sides", "a shared loss", "a gain"],
)
def test_each_groups_own_value_is_compared(now, worse):
    found = decline(sensitivities(**now), sensitivities(F=0.67, M=0.87))
    assert (found.check, found.uncertified_groups) == ("tpr_decline", worse)
    assert found.blocks == bool(worse)


def test_every_class_is_compared():
    then = {"nevus": {"F": 0.7, "M": 0.9}, "melanoma": {"F": 0.91, "M": 0.9}}
    now = {"nevus": {"F": 0.9, "M": 0.9}, "melanoma": {"F": 0.69, "M": 0.9}}
    found = decline(sensitivities(classes=now), sensitivities(classes=then))
    assert (found.state, found.of_class) == ("fail", "melanoma")
    assert found.estimate == pytest.approx(0.22)


def test_a_loss_within_the_noise_is_a_finding_with_its_bound():
    found = decline(sensitivities(F=0.79, M=0.81), sensitivities(F=0.83, M=0.81))
    assert found.state == "bounded"
    assert found.high == pytest.approx(0.04 + 1.96 * np.hypot(0.02, 0.02))
    assert found.high <= found.up_to


@pytest.mark.parametrize(
    ("then", "now", "reach", "blocks"),
    [(0.02, 0.07, 0.01, True), (0.02, 0.04, 0.03, False), (0.07, 0.02, 0.01, False)],
    ids=["regression", "noise", "improvement"],
)
def test_a_check_without_groups_compares_its_estimate(then, now, reach, blocks):
    found = decline(result(now, reach), result(then, reach))
    assert (found.check, found.blocks) == ("youden_gap_decline", blocks)
    assert found.estimate == pytest.approx(now - then)


def test_a_floor_declines_downward():
    then, now = (result(x, 0.01, higher_is_better=True) for x in (0.9, 0.8))
    assert decline(now, then, limit=0.7).state == "fail"


def test_a_group_that_is_gone_blocks_unless_a_rule_says_why():
    now, then = sensitivities(F=0.8, M=0.8), sensitivities(F=0.8, M=0.8, X=0.5)
    assert "The baseline has X" in decline(now, then).message
    assert decline(now, then).blocks
    rules = [{"check": "tpr_decline", "role": "report", "why": "X is now part of M."}]
    assert not decline(now, then, config={"rules": rules}).blocks


def test_so_does_an_attribute():
    by_sex, by_race = (sensitivities(by=by, A=0.8, B=0.8) for by in ("sex", "race"))
    baseline = audit(by_sex, by_race)
    (reason,) = audit(by_sex, baseline=baseline).reasons
    assert "tpr_decline (by race, since the baseline)" in reason
    rules = [{"by": "race", "role": "off", "why": "No longer recorded."}]
    assert audit(by_sex, baseline=baseline, config={"rules": rules}).gate == "passed"


def test_so_does_a_finding_that_a_partial_baseline_lacks():
    by_sex, by_race = (sensitivities(by=by, A=0.8, B=0.8) for by in ("sex", "race"))
    assert audit(by_sex, by_race, baseline=audit(by_sex)).gate == "passed"
    partial = audit(by_sex, tests=[CollectedTest(id="by_race", outcome="deselected")])
    (reason,) = audit(by_sex, by_race, baseline=partial).reasons
    assert re.search("of a partial run, so tpr_gap .*by race. could not be compared", reason)


def test_an_unchanged_model_on_new_patients_is_seldom_blocked():
    def drawn(values):
        return [sensitivities(0.04, str(n), F=f, M=m) for n, (f, m) in enumerate(values)]

    gates = [
        audit(*drawn(now), baseline=audit(*drawn(then))).gate
        for then, now in np.random.default_rng(0).normal(0.8, 0.04, size=(40, 2, 20, 2))
    ]
    assert gates.count("blocked") <= 7  # The promise is 10%; uncorrected, about 26 are.


def test_other_data_settings_and_names_are_stated():
    def on(data, fpr, **more):
        info = DatasetInfo(fingerprint=data, rows=1, patients=1)
        return result(0.02, dataset_info=info, settings={"target_fpr": fpr}, **more)

    results = audit(on("b", 0.1, model="next"), baseline=audit(on("a", 0.2)))
    for words in ("other data", "target_fpr was 0.2", "only model, m"):
        assert words in " ".join(results.baseline.differences)


def test_a_renamed_model_among_several_is_missed():
    def release(*names, **more):
        config = {"models": {name: {"scores": "s"} for name in names}}
        config["rules"] = [{"check": ["tpr_gap", "fpr_gap"], "role": "off"}]
        return audit(*(result(0.02, model=name) for name in names), config=config, **more)

    def gone(results):
        return [name for each in results.problems if each.kind == "gone" for name in each.names]

    baseline = release("a", "b")
    assert gone(release("b", baseline=baseline)) == []
    assert gone(release("a2", "b", baseline=baseline)) == [
        "youden_gap_decline (a, by sex, since the baseline)"
    ]
