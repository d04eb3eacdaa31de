"""What `balance_by` gains and costs a linear head, on synthetic features with a shortcut.

In the training rows the disease is commoner in one group, and one feature tells the group.
"""

import argparse
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import fairtest
from benchmarks.simulation import generator, print_table
from fairtest.models.loading import as_model

PREVALENCES = {
    "45% against 15%": (0.45, 0.15),
    "35% against 25%": (0.35, 0.25),
    "30% in both": (0.3, 0.3),
}


def cohort(rates: tuple[float, float], rng: np.random.Generator, rows: int = 8000) -> pd.DataFrame:
    group = rng.integers(2, size=rows)
    sick = (rng.random(rows) < np.array(rates)[group]).astype(int)
    features = rng.standard_normal((rows, 16))
    features[:, 0] += 2 * sick
    features[:, 1] += 3 * group
    table = pd.DataFrame(features).add_prefix("e")
    return table.assign(sex=np.array(["F", "M"])[group], sick=sick)


def judged(table: pd.DataFrame, balanced: bool) -> tuple[float, float]:
    """The FPR gap, and the AUC over all test rows. It writes to the working directory."""
    table.to_csv("table.csv", index=False)
    Path("fairtest.toml").write_text(
        '[dataset]\ntable = "table.csv"\ngroups = ["sex"]\n[labels.sick]\n'
        '[models.m]\nembeddings = "e*"\nheads = "linear"\n' + 'balance_by = "sex"' * balanced
    )
    dataset = fairtest.load_dataset("fairtest.toml")
    gap = fairtest.fpr_gap("m+linear", dataset, label="sick", by="sex")
    head = as_model("m+linear", dataset)
    test = head.audited_rows(dataset)
    return gap.estimate, roc_auc_score(test.label("sick").truth, head.scores(test, "sick").values)


def row(name: str, runs: int) -> list[str]:
    tables = (cohort(PREVALENCES[name], generator(name, run)) for run in range(runs))
    found = np.array([[judged(table, each) for each in (False, True)] for table in tables])
    return [name, *(f"{value:.3f}" for value in found.mean(axis=0).T.ravel())]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with TemporaryDirectory() as folder, chdir(folder):
        columns = ["Prevalence", "FPR gap", "Balanced", "AUC", "Balanced"]
        print_table(columns, (row(name, runs) for name in PREVALENCES))
