import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import fairtest
from fairtest.report import explanations
from tests.checks.scores.explain.samples import cohort
from tests.checks.scores.samples import dataset, run

BANDS = {"age": [55]}


def by_hand(table, figure):
    """The largest gap between the groups' weighted means over strata of age and sex."""
    cells = table.groupby([table.age >= 55, "sex", "group"])
    values, weights = cells.apply(figure).unstack(), 1 / (1 / cells.size().unstack()).sum(axis=1)
    return values.mul(weights, axis=0).sum() / weights.sum()


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_rates_are_weighted_within_each_class(seed):
    table = cohort(1200, seed)
    found = run(fairtest.youden_gap, dataset(table, bands=BANDS), adjust_for=["age", "sex"])
    table["flagged"] = table.score >= found.facts["threshold"]
    tpr, fpr = (by_hand(table[table.disease == y], lambda c: c.flagged.mean()) for y in (1, 0))
    assert found.facts["adjusted"] == pytest.approx(np.ptp(tpr - fpr))


def test_case_mix_explains_a_gap_and_does_not_clear_it():
    data = dataset(cohort(6000), bands=BANDS)
    raw, found = run(fairtest.tpr_gap, data), run(fairtest.tpr_gap, data, adjust_for="age")
    assert (found.estimate, found.low, found.high) == (raw.estimate, raw.low, raw.high)
    assert found.facts["adjusted_low"] == 0 < found.facts["adjusted_high"] < 0.1
    assert found.within(0.1).status == "fail"
    assert "adjusted" not in raw.facts


def test_the_resamples_are_the_raw_gaps():
    """In a single stratum there is nothing to adjust, so even the interval is the raw one."""
    table = cohort().assign(ward="one")
    table.loc[table.index[table.disease == 0][:20], "ward"] = "two"
    data = dataset(table)
    model = fairtest.load_model(scores={"disease": "score"}, threshold=0.8)
    found = run(fairtest.tpr_gap, data, model, adjust_for=["ward"])
    adjusted = [found.facts[f"adjusted{end}"] for end in ("", "_low", "_high")]
    assert adjusted == pytest.approx([found.estimate, found.low, found.high])


def test_other_metrics_are_averaged_over_strata():
    table = cohort(800)
    data = dataset(table, resamples=200, bands=BANDS)
    auc = run(fairtest.auc_gap, data, adjust_for=["age", "sex"])
    cells = table.groupby([table.age >= 55, "sex", "group"])
    scarcer = cells.disease.agg(lambda y: min(y.sum(), len(y) - y.sum())).unstack()
    values = cells.apply(lambda c: roc_auc_score(c.disease, c.score)).unstack()
    expected = np.ptp(np.average(values, axis=0, weights=1 / (1 / scarcer).sum(axis=1)))
    assert auc.facts["adjusted"] == pytest.approx(expected)

    def recall(truth, said, sample_weight):
        return said[truth == 1].mean()

    own = fairtest.Metric(
        "recall", recall, higher_is_better=True, output="decisions", needs=["positive"]
    )
    mine, ours = (run(fairtest.gap, data, metric=m, adjust_for="age") for m in (own, "tpr"))
    assert mine.facts["adjusted"] == pytest.approx(ours.facts["adjusted"])
    assert mine.facts["adjusted_high"] == pytest.approx(ours.facts["adjusted_high"], abs=0.03)


@pytest.mark.parametrize(("strays", "has_figure"), [(0, False), (0.05, True)])
def test_it_says_when_the_groups_overlap_too_little(strays, has_figure):
    table = cohort()
    table["scanner"] = (table.group == "a") ^ (table.index < strays * len(table))
    found = run(fairtest.tpr_gap, table, adjust_for="scanner")
    assert found.case_mix.obstacle == "overlap"
    assert (found.facts["adjusted"] is not None) == has_figure
    assert "overlap too little" in explanations.adjusted(found)


def test_an_attribute_is_not_adjusted_for_itself():
    data = dataset(cohort(), sections={"performance": {"adjust_for": ["group", "sex", "site"]}})
    assert run(fairtest.fpr_gap, data).case_mix.covariates == ["sex", "site"]
    both = fairtest.fpr_gap("score", data, label="disease", by="group*sex")
    assert both.case_mix.covariates == ["site"]
    assert run(fairtest.fpr_gap, data, adjust_for=["group"]).case_mix is None
    assert run(fairtest.fpr_gap, data, adjust_for=[]).case_mix is None


def test_what_is_left_out_is_said():
    table = cohort()
    table.loc[:4, "group"] = "c"
    found = run(fairtest.tpr_gap, dataset(table, exclude={"site": "west"}), adjust_for="site")
    rows = ((table.site == "west") & (table.group != "c")).sum()
    assert (found.case_mix.groups_left_out, found.case_mix.rows_left_out) == (["c"], rows)


def test_a_gap_that_turns_round_is_called_so():
    table = cohort(8000)
    table["score"] += 0.25 * (table.group == "b") * table.disease
    found = run(fairtest.tpr_gap, dataset(table, bands=BANDS), adjust_for="age")
    assert "the other way round" in explanations.adjusted(found)


@pytest.mark.parametrize(
    ("column", "message"), [("age", "bands = "), ("patient", "holds ids"), ("sight", "site")]
)
def test_a_column_that_makes_no_strata_is_refused(column, message):
    with pytest.raises(fairtest.InputError, match=f"adjust_for.*{message}"):
        run(fairtest.tpr_gap, cohort(300), adjust_for=[column])


def test_chexnet(reference_data):
    data = fairtest.load_dataset(
        reference_data / "nih-chest-xray/chexnet_predictions.csv",
        patient="patient_id",
        bands={"age": [40, 60]},
    )
    found = fairtest.youden_gap(
        "score_effusion", data, label="effusion", by="view", adjust_for=["sex", "age"]
    )
    assert (round(found.estimate, 3), round(found.facts["adjusted"], 3)) == (0.171, 0.167)
