"""Ways in which a report could mislead, tried on the results of real checks."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from tests.report.pages import page_of
from tests.report.samples import blocked, judged


def cases(group, tpr, fpr, patients=500):
    """Two rows a patient, and exactly these rates. Half of the patients are ill."""
    place = np.arange(patients) / patients
    return pd.DataFrame(
        {
            "sex": group,
            "patient": [f"{group}{n // 2}" for n in range(2 * patients)],
            "effusion": np.repeat([1, 0], patients),
            "score": np.where(np.concatenate([place < tpr, place < fpr]), 0.9, 0.1),
        }
    )


def audited(check, *groups):
    dataset = fairtest.load_dataset(
        pd.concat(groups, ignore_index=True), labels=["effusion"], groups=["sex"], patient="patient"
    )
    model = fairtest.load_model(scores="score", threshold=0.5)
    return judged(check(model, dataset, label="effusion", by="sex"))


def test_a_gap_of_false_alarms_is_not_told_as_one_of_misses():
    found = audited(fairtest.youden_gap, cases("F", 0.85, 0.45), cases("M", 0.80, 0.10))
    screen = page_of(blocked(found)).first_screen
    assert "F rather than M, 5 fewer of every 100 effusion cases are missed" in screen
    assert "35 more of every 100 cases without effusion are flagged" in screen


def test_a_youden_gap_gives_its_misses_and_the_rows_that_are_behind_them():
    found = audited(fairtest.youden_gap, cases("F", 0.80, 0.29), cases("M", 0.83, 0.15))
    page = page_of(blocked(found))
    assert found.estimate == pytest.approx(0.17)
    assert "3 more of every 100 effusion cases are missed, and 14 more" in page.text
    assert "F 400 100 145 355 0.734" in page.text
    assert "M 415 85 75 425 0.847" in page.text


def test_the_opening_and_the_values_name_the_same_pair_and_not_a_small_extreme():
    groups = [cases("A", 0.9, 0.1), cases("B", 0.6, 0.1), cases("C", 0.8, 0.1)]
    found = audited(fairtest.tpr_gap, *groups, cases("tiny", 0.4, 0.1, patients=10))
    assert "When sex is B rather than A, 30 more" in page_of(blocked(found)).first_screen
