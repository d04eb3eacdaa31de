import numpy as np
import pandas as pd

from fairtest.config import make_config
from fairtest.data import build_dataset

LESIONS = ["BCC", "MEL", "NV"]
LABELS = {"lesion": {"kind": "classes"}, "grade": {"kind": "grades"}, "age": {"kind": "number"}}


def cases(rows=1200, groups="ab", seed=0, rows_per_patient=1, right=0.9):
    """A fair model of each kind."""
    rng = np.random.default_rng(seed)
    patient = np.arange(rows) // rows_per_patient
    lesion, grade, age = rng.integers(3, size=rows), rng.integers(5, size=rows), rng.random(rows)
    called = np.where(rng.random(rows) < right, lesion, rng.integers(3, size=rows))
    weights = rng.random((rows, 3)) + (called[:, None] == np.arange(3))
    step = rng.choice([-2, -1, 1, 2], rows, p=[0.1, 0.4, 0.4, 0.1]) * (rng.random(rows) > right)
    return pd.DataFrame(
        {
            "patient": patient,
            "group": np.array(list(groups))[patient % len(groups)],
            "lesion": np.array(LESIONS)[lesion],
            "called": np.array(LESIONS)[called],
            **dict(zip(LESIONS, (weights / weights.sum(axis=1, keepdims=True)).T, strict=True)),
            "grade": grade,
            "graded": np.clip(grade + step, 0, 4),
            "age": 20 + 60 * age,
            "estimated": 20 + 60 * age + rng.normal(0, 4, rows),
            "Dice": rng.beta(18, 2, rows),
            "hd": rng.lognormal(1, 0.5, rows),
            "score": rng.random(rows),
        }
    )


def missing_melanoma(table, share=0.3):
    """Group b's melanomas are called naevi."""
    missed = (table["group"] == "b") & (table["lesion"] == "MEL") & (table["score"] < share)
    return table.assign(called=table["called"].mask(missed, "NV"))


def dataset(table, labels=LABELS, **sections):
    config = {
        "dataset": {"patient": "patient" if "patient" in table else None},
        "labels": labels,
        "statistics": {"resamples": 250},
    }
    return build_dataset(make_config(config | sections), table)


def by_group(result, key):
    return {name: figures[key] for name, figures in result.groups.items()}
