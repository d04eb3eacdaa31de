"""False alarms on real predictions, where each patient is put in a group at random.

The true gap is then zero. Needs FAIRTEST_REFERENCE_DATA, the folder of the public reference data.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

import fairtest
from benchmarks.cohorts import chexnet_file
from benchmarks.simulation import generator, print_table

LIMIT = 0.10
FAIRLEARN_RESAMPLES = 100
FILES = {
    "CheXpert samples": (
        "chexpert-samples/chexpert-model.embeddings.csv",
        "Pleural Effusion",
        "Logit - Pleural Effusion",
    ),
    "CheXNet": ("nih-chest-xray/chexnet_predictions.csv", "effusion", "score_effusion"),
}
COLUMNS = [
    "Predictions",
    "Groups",
    "fairtest fails",
    "fairtest is inconclusive",
    "fairtest excludes 0",
    "Estimate over 0.10",
    "fairlearn over 0.10",
    "fairlearn excludes 0",
]


def youden_j(disease: np.ndarray, flagged: np.ndarray) -> float:
    disease, flagged = np.asarray(disease, bool), np.asarray(flagged, bool)
    return float(flagged[disease].mean() - flagged[~disease].mean())


def fairlearn_low(table: pd.DataFrame, threshold: float) -> float:
    """The lower end of its 95% interval for the largest gap."""
    frame = MetricFrame(
        metrics=youden_j,
        y_true=table["disease"],
        y_pred=table["score"] >= threshold,
        sensitive_features=table["group"],
        n_boot=FAIRLEARN_RESAMPLES,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    return float(frame.difference_ci()[0])


def rows(folder: Path, only: str, runs: int, fairlearn_runs: int) -> Iterator[list[str]]:
    for name, (file, label, score) in FILES.items():
        if only not in name:
            continue
        read = pd.read_csv(folder / file)
        patient = pd.factorize(read["patient_id"])[0]
        table = pd.DataFrame({"id": patient, "disease": read[label] == 1, "score": read[score]})
        for groups in (3, 6):
            ours, theirs = [], []
            for run in range(runs):
                table["group"] = generator(name, run).integers(groups, size=len(table))[patient]
                data = fairtest.load_dataset(table, patient="id")
                gap = fairtest.youden_gap("score", data, label="disease", by="group")
                status = gap.within(LIMIT).status
                ours.append(
                    (status == "fail", status == "inconclusive", gap.low > 0, gap.estimate > LIMIT)
                )
                if run < fairlearn_runs:
                    low = fairlearn_low(table, gap.facts["threshold"])
                    theirs.append((low > LIMIT, low > 0))
            shares = [*np.mean(ours, axis=0), *(np.mean(theirs, axis=0) if theirs else ())]
            yield [name, str(groups), *(f"{share:.1%}" for share in shares)]


def main(runs: int, only: str) -> None:
    print_table(COLUMNS, rows(chexnet_file().parent.parent, only, runs, runs // 10))
