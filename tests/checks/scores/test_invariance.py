"""What must not change a result, intervals included."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairtest
from tests.checks.scores.samples import dataset, predictions, run

RANK_CHECKS = [
    fairtest.youden_gap,
    fairtest.tpr_gap,
    fairtest.fpr_gap,
    fairtest.auc_gap,
    fairtest.ppv_gap,
    fairtest.f1_gap,
    fairtest.selection_rate_gap,
    fairtest.worst_group,
]
CHECKS = [*RANK_CHECKS, fairtest.calibration_gap]

tables = st.builds(
    predictions,
    rows=st.integers(150, 400),
    groups=st.sampled_from(["ab", "abc", "aaaaaabbbbbbc"]),
    seed=st.integers(0, 999),
    rows_per_patient=st.sampled_from([1, 3]),
    decimals=st.sampled_from([None, 2, 1]),
)
either_way = pytest.mark.parametrize("hidden", [[], ["patient"]], ids=["patients", "no patients"])


def figures(table, checks, names=None):
    data = dataset(table, resamples=200)
    found = {}
    for result in (run(check, data) for check in checks):
        found |= {(result.check, key): getattr(result, key) for key in ("estimate", "low", "high")}
        for name, group in result.groups.items():
            name = names[name] if names else name
            found |= {(result.check, name, key): value for key, value in group.items()}
    return found


@either_way
@settings(max_examples=6)
@given(table=tables, order=st.integers(0, 999))
def test_row_order(hidden, table, order):
    table = table.drop(columns=hidden)
    shuffled = table.sample(frac=1, random_state=order, ignore_index=True)
    assert figures(shuffled, CHECKS) == figures(table, CHECKS)


@either_way
@settings(max_examples=6)
@given(table=tables, names=st.permutations(["x", "Y", "0"]))
def test_renaming_the_groups(hidden, table, names):
    table = table.drop(columns=hidden)
    renamed = table.assign(group=table.group.map(dict(zip("abc", names, strict=True))))
    found = figures(renamed, CHECKS, dict(zip(names, "abc", strict=True)))
    assert found == pytest.approx(figures(table, CHECKS), abs=1e-12)


@either_way
@settings(max_examples=6)
@given(table=tables, rising=st.sampled_from([np.exp, np.sqrt, lambda score: 1000 * score - 700]))
def test_a_rising_transform_of_the_scores(hidden, table, rising):
    table = table.drop(columns=hidden)
    transformed = table.assign(score=rising(table.score))
    assert figures(transformed, RANK_CHECKS) == figures(table, RANK_CHECKS)


@settings(max_examples=6)
@given(table=tables, times=st.integers(2, 5))
def test_repeating_every_patients_rows_narrows_no_interval(table, times):
    once, repeated = figures(table, CHECKS), figures(pd.concat([table] * times), CHECKS)
    ends = [key for key in once if key[-1].endswith(("low", "high"))]
    assert [repeated[key] for key in ends] == pytest.approx([once[key] for key in ends], abs=1e-5)


def test_repeated_rows_without_a_patient_column_do_narrow_it():
    table = predictions().drop(columns="patient")
    repeated = pd.concat([table] * 4, ignore_index=True)
    assert run(fairtest.youden_gap, repeated).high < run(fairtest.youden_gap, table).high


@either_way
def test_other_attributes_change_nothing(hidden):
    table = predictions(decimals=1).drop(columns=hidden).assign(site=["x", "y", "z"] * 200)
    beside = run(fairtest.youden_gap, dataset(table, groups=["site", "group"]))
    assert beside.groups == run(fairtest.youden_gap, table).groups
