"""False alarms of the KS tests on real data.

Each patient is given a random group, so every significant test is a false alarm. The data are
read from the folder in FAIRTEST_REFERENCE_DATA.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.simulation import generator, print_table
from fairtest.stats.distributions import distributions
from fairtest.stats.ks_tests import adjusted_together, p_by_patients, p_by_rows
from fairtest.stats.shift_band import shift_band

LIMIT = 0.10
MODES = [f"PCA Mode {mode}" for mode in (1, 2, 3, 4)]
FILES = {
    "CheXpert samples, foundation model": ("chexpert-samples/cxr-foundation.embeddings.csv", MODES),
    "CheXpert samples, CheXpert model": ("chexpert-samples/chexpert-model.embeddings.csv", MODES),
    "CheXNet, two scores as modes": (
        "nih-chest-xray/chexnet_predictions.csv",
        ["score_effusion", "score_pneumothorax"],
    ),
}
ALARMS = ["p_rows < 0.05", "p_patients < 0.05", "Estimate over 0.10", "Verdict fails"]


def false_alarms(folder: Path, name: str, groups: int, runs: int) -> dict[str, float]:
    """The share of draws in which each rule raises an alarm."""
    file, columns = FILES[name]
    table = pd.read_csv(folder / file)
    modes, patients = table[columns].to_numpy(), pd.factorize(table["patient_id"])[0]
    raised: Counter[str] = Counter()
    for run in range(runs):
        codes = generator(name, run).integers(groups, size=patients.max() + 1)[patients]
        found = distributions(modes, codes, patients)
        by_rows = p_by_rows(found)
        tests = (by_rows, p_by_patients(found, by_rows))
        band = shift_band(found, resamples=2000, seed=0, min_patients=10)
        alarms = [adjusted_together([p_values])[0].min() < 0.05 for p_values in tests]
        alarms += [band.estimate > LIMIT, band.low > LIMIT]
        raised.update(rule for rule, alarm in zip(ALARMS, alarms, strict=True) if alarm)
    return {rule: raised[rule] / runs for rule in ALARMS}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    if not (folder := os.environ.get("FAIRTEST_REFERENCE_DATA")):
        parser.error("set FAIRTEST_REFERENCE_DATA to the folder of public reference data")
    print_table(
        ["Data", "Groups", *ALARMS],
        (
            [name, str(groups)]
            + [f"{share:.1%}" for share in false_alarms(Path(folder), name, groups, runs).values()]
            for name in FILES
            for groups in (2, 3)
        ),
    )
