import json
import textwrap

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


def repeated(**groups):
    """For each group, how many rows there are of each (disease, score)."""
    rows = [
        (group, *cell)
        for group, counts in groups.items()
        for cell, count in counts.items()
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["group", "disease", "score"])


def audit(project, table, config, *arguments):
    """The starter suites on a table: the run, and its findings by check and model."""
    table.to_csv(project.path / "table.csv", index=False)
    start = "[statistics]\nresamples = 400\n[labels.disease]\n"
    start += '[dataset]\ntable = "table.csv"\npatient = "patient"\ngroups = ["group"]\n'
    (project.path / "fairtest.toml").write_text(start + textwrap.dedent(config))
    ran = project.runpytest_inprocess("suites", "-p", "no:hypothesispytest", *arguments)
    results = project.path / "fairtest-report" / "results.json"
    findings = json.loads(results.read_text())["checks"] if results.exists() else []
    return ran, {(each["check"], each["model"]): each for each in findings}
