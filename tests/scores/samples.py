import numpy as np
import pandas as pd

from fairtest.config import make_config
from fairtest.data import build_dataset


def predictions(rows=600, groups="ab", seed=0, rows_per_patient=1, decimals=None):
    """A fair model's probabilities, for patients who keep their group and their label."""
    rng = np.random.default_rng(seed)
    patient = rng.integers(rows // rows_per_patient, size=rows)
    patient = np.arange(rows) if rows_per_patient == 1 else patient
    disease = (rng.random(rows) < 0.4)[patient]
    logit = 1.7 * disease - 1.2 + 0.7 * (rng.normal(size=rows)[patient] + rng.normal(size=rows))
    score = 1 / (1 + np.exp(-logit))
    return pd.DataFrame(
        {
            "patient": patient,
            "group": rng.choice(list(groups), rows)[patient],
            "disease": disease.astype(int),
            "score": score if decimals is None else score.round(decimals),
        }
    )


def dataset(table, resamples=400, labels=None, sections=None, **keys):
    config = {
        "dataset": {"patient": "patient" if "patient" in table else None, **keys},
        "labels": labels or {},
        "statistics": {"resamples": resamples},
    }
    return build_dataset(make_config(config | (sections or {})), table)


def run(check, table, model="score", **overrides):
    data = dataset(table) if isinstance(table, pd.DataFrame) else table
    return check(model, data, label="disease", by="group", **overrides)
