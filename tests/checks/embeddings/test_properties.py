import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairtest
from tests.checks.embeddings.cohorts import interval, shift_of

few = settings(max_examples=3)
with_and_without_patients = pytest.mark.parametrize(
    "keys", [{"patient": "patient"}, {}], ids=["patients", "rows"]
)


@st.composite
def audits(draw):
    """A table and embeddings: tied or not, with groups that vary within a patient or not."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    rows, groups = draw(st.integers(100, 200)), draw(st.integers(2, 4))
    patients = rng.integers(rows // 2, size=rows)
    codes = (np.arange(rows) if draw(st.booleans()) else patients) % groups
    matrix = rng.standard_normal((rows, draw(st.integers(2, 7))))
    matrix[:, 0] += draw(st.sampled_from([0, 1, 3])) * codes
    table = pd.DataFrame({"patient": patients, "group": np.array(list("abcd"))[codes]})
    table["ill"] = np.arange(rows) % 3 == 0
    return table, matrix.round() if draw(st.booleans()) else matrix, rng


def probe_of(table, matrix, keys):
    return fairtest.attribute_probe(matrix, fairtest.load_dataset(table, **keys), by="group")


def by_pair(result, names):
    return {
        (test["mode"], frozenset(map(names.get, test["groups"]))): (
            test["statistic"],
            test["p_rows"],
            test["p_patients"],
        )
        for test in result.comparisons
    }


@with_and_without_patients
@few
@given(audit=audits())
def test_row_order_changes_nothing(audit, keys):
    table, matrix, rng = audit
    order = rng.permutation(len(table))
    shuffled = table.iloc[order].reset_index(drop=True), matrix[order]
    labelled = keys | {"labels": ["ill"]}
    assert shift_of(*shuffled, keys=labelled).model_dump() == (
        shift_of(table, matrix, keys=labelled).model_dump()
    )
    assert interval(probe_of(*shuffled, keys)) == interval(probe_of(table, matrix, keys))


@with_and_without_patients
@few
@given(audit=audits(), names=st.permutations(["w", "x", "y", "z"]))
def test_renaming_groups_changes_nothing(audit, names, keys):
    table, matrix, _ = audit
    new = dict(zip("abcd", names, strict=True))
    renamed = table.assign(group=table["group"].map(new))
    before, after = shift_of(table, matrix, keys=keys), shift_of(renamed, matrix, keys=keys)
    assert interval(after) == interval(before)
    assert by_pair(after, {name: name for name in names}) == by_pair(before, new)
    probed = interval(probe_of(table, matrix, keys))
    assert interval(probe_of(renamed, matrix, keys)) == pytest.approx(probed)


@few
@given(audit=audits(), copies=st.integers(2, 5))
def test_repeating_every_patients_rows_does_not_narrow_the_interval(audit, copies):
    table, matrix, _ = audit
    keys = {"patient": "patient"}
    repeated = pd.concat([table] * copies, ignore_index=True), np.tile(matrix, (copies, 1))
    once = shift_of(table, matrix, keys=keys)
    assert interval(shift_of(*repeated, keys=keys)) == pytest.approx(interval(once))
    assert 0 <= once.low <= once.estimate <= once.high <= 1
