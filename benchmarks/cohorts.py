"""Synthetic predictions whose true rates are known, for the simulations of the checks on scores."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import fairtest
from fairtest.config import make_config
from fairtest.data import Dataset, build_dataset

RowsPerPatient = Callable[[np.random.Generator, int], np.ndarray]


def one_row(rng: np.random.Generator, patients: int) -> np.ndarray:
    return np.ones(patients, int)


def long_tail(rng: np.random.Generator, patients: int) -> np.ndarray:
    """1 to 100 rows, 3 on average: like a hospital's radiographs."""
    return np.minimum(rng.zipf(2.1, patients), 100)


def rarely_100(rng: np.random.Generator, patients: int) -> np.ndarray:
    """One patient in 50 has 100 rows, so that a handful hold two thirds of the sample."""
    return np.where(rng.random(patients) < 0.02, 100, 1)


def always_100(rng: np.random.Generator, patients: int) -> np.ndarray:
    return np.full(patients, 100)


@dataclass(frozen=True)
class Cohort:
    """Normal scores that give each group its `tpr` and `fpr` at a threshold of 0.

    A patient's rows share the label and `correlation` of the score's variance.
    """

    rows: int
    tpr: Sequence[float]
    fpr: Sequence[float]
    prevalence: float = 0.40
    shares: Sequence[float] | None = None
    rows_per_patient: RowsPerPatient = one_row
    correlation: float = 0.8
    group_varies_within_patient: bool = False
    rounded: Callable[[np.ndarray], np.ndarray] | None = None
    """Makes scores tie, keeping those from 0 up apart from the rest."""
    target_fpr: float | None = None
    """By default the population's FPR at 0, which makes 0 the true threshold."""
    aims_at_tpr: bool = False
    """Whether the threshold is set for the population's TPR at 0 instead."""
    resamples: int = 500

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        ends = np.cumsum(self.rows_per_patient(rng, self.rows))
        patient = np.searchsorted(ends, np.arange(self.rows), side="right")
        unit = np.arange(self.rows) if self.group_varies_within_patient else patient
        group = rng.choice(len(self.tpr), self.rows, p=self.shares)[unit]
        disease = (rng.random(self.rows) < self.prevalence)[patient]
        score = np.where(disease, ndtri(self.tpr)[group], ndtri(self.fpr)[group])
        score += np.sqrt(self.correlation) * rng.normal(size=self.rows)[patient]
        score += np.sqrt(1 - self.correlation) * rng.normal(size=self.rows)
        score = self.rounded(score) if self.rounded else score
        return pd.DataFrame(
            {"patient": patient, "group": group, "disease": disease, "score": score}
        )

    def check(
        self,
        checks: Sequence[str | Callable[..., fairtest.Result]],
        rng: np.random.Generator,
        table: pd.DataFrame | None = None,
    ) -> list[fairtest.Result]:
        """The public checks, on `table` or on a new sample."""
        table = self.table(rng) if table is None else table
        dataset = self.dataset(table, rng)
        functions = [getattr(fairtest, each) if isinstance(each, str) else each for each in checks]
        return [function("score", dataset, label="disease", by="group") for function in functions]

    def dataset(self, table: pd.DataFrame, rng: np.random.Generator) -> Dataset:
        if self.aims_at_tpr:
            target = float(np.average(self.tpr, weights=self.shares))
            return dataset_of(table, rng, self.resamples, target_tpr=target)
        target = self.target_fpr or float(np.average(self.fpr, weights=self.shares))
        return dataset_of(table, rng, self.resamples, target)

    @property
    def truth(self) -> dict[str, float]:
        """By check. Those of the AUC hold only for scores that are not rounded."""
        tpr, fpr = np.array(self.tpr), np.array(self.fpr)
        hits = self.prevalence * tpr
        flagged = hits + (1 - self.prevalence) * fpr
        auc = ndtr((ndtri(tpr) - ndtri(fpr)) / np.sqrt(2))
        by_group = {
            "youden_gap": tpr - fpr,
            "tpr_gap": tpr,
            "fpr_gap": fpr,
            "auc_gap": auc,
            "ppv_gap": hits / flagged,
            "f1_gap": 2 * hits / (flagged + self.prevalence),
            "selection_rate_gap": flagged,
            "npv_gap": (1 - self.prevalence) * (1 - fpr) / (1 - flagged),
            "accuracy_gap": hits + (1 - self.prevalence) * (1 - fpr),
            "own_recall_gap": tpr,
        }
        gaps = {check: float(np.ptp(values)) for check, values in by_group.items()}
        return gaps | {"worst_group": float(auc.min()), "worst_fpr": float(fpr.max())}


def dataset_of(
    table: pd.DataFrame,
    rng: np.random.Generator,
    resamples: int = 500,
    target_fpr: float = 0.2,
    target_tpr: float | None = None,
) -> Dataset:
    """The table as a config would load it, with a bootstrap seed of its own."""
    config = {
        "dataset": {"patient": "patient", "groups": ["group"]}
        | ({"text": "text"} if "text" in table else {}),
        "labels": {"disease": {}},
        "statistics": {"resamples": resamples, "seed": int(rng.integers(2**31))},
        "performance": {"target_tpr": target_tpr} if target_tpr else {"target_fpr": target_fpr},
    }
    return build_dataset(make_config(config), table)


@cache
def chexnet_file() -> Path:
    folder = os.environ.get("FAIRTEST_REFERENCE_DATA")
    if not folder:
        raise SystemExit("Set FAIRTEST_REFERENCE_DATA to the folder of public reference data.")
    return Path(folder, "nih-chest-xray/chexnet_predictions.csv").absolute()


def chexnet() -> pd.DataFrame:
    """The public predictions of CheXNet, with patients numbered from 0 and their rows together."""
    table = pd.read_csv(chexnet_file())
    table["patient"] = pd.factorize(table.pop("patient_id"))[0]
    return table.drop(columns="image").sort_values("patient", ignore_index=True)


def redrawn(table: pd.DataFrame, patients: int, rng: np.random.Generator) -> pd.DataFrame:
    """Patients drawn with replacement, which makes the table's own values the truth."""
    sizes = np.bincount(table["patient"])
    drawn = rng.integers(len(sizes), size=patients)
    patient = np.repeat(np.arange(patients), sizes[drawn])
    # From a row's place in the new table to its place in the old.
    shift = sizes.cumsum()[drawn] - sizes[drawn].cumsum()
    rows = np.arange(len(patient)) + shift[patient]
    return table.iloc[rows].assign(patient=patient).reset_index(drop=True)


def study_sized_table(rows: int, rows_per_patient: RowsPerPatient = long_tail) -> pd.DataFrame:
    """A fair model's predictions with race and sex, in no order."""
    rng = np.random.default_rng(0)
    cohort = Cohort(rows, [0.8] * 3, [0.2] * 3, 0.4, [0.78, 0.15, 0.07], rows_per_patient)
    table = cohort.table(rng).astype({"disease": int})
    table["race"] = np.array(["White", "Asian", "Black"])[table.pop("group")]
    table["sex"] = rng.choice(["Female", "Male"], rows)[table["patient"]]
    return table.sample(frac=1, random_state=0, ignore_index=True)
