"""Tables on which a model is exactly fair, each with its config, for the simulations of plans."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.cohorts import chexnet_file

# About those of CheXNet's patients.
SHARES = {"sex": [0.46, 0.54], "age": [0.34, 0.44, 0.22], "view": [0.25, 0.75]}
# A quarter of the default, for speed. The intervals are no narrower for it.
RESAMPLES = 500


def settings(labels: Sequence[str], groups: Sequence[str], **more: Any) -> dict[str, Any]:
    """The tables of a config, with the default limits."""
    return {
        "statistics": {"resamples": RESAMPLES},
        "dataset": {"patient": "patient_id", "groups": list(groups)},
        "labels": {label: {} for label in labels},
        "models": {"candidate": {"scores": {label: f"score_{label}" for label in labels}}},
    } | more


def chexnet(
    rng: np.random.Generator,
    patients: int,
    shares: Mapping[str, Sequence[float]] = SHARES,
    *,
    replace: bool = False,
) -> pd.DataFrame:
    """So many of CheXNet's patients, with all their rows, each put in groups at random."""
    table, starts, sizes = _chexnet()
    chosen = rng.choice(len(sizes), patients, replace=replace)
    patient = np.repeat(np.arange(patients), sizes[chosen])
    nth = np.arange(len(patient)) - np.searchsorted(patient, patient)
    rows = table.iloc[starts[chosen][patient] + nth].reset_index(drop=True)
    groups = {name: codes[patient] for name, codes in _groups(rng, patients, shares).items()}
    return rows.assign(patient_id=patient, **groups)


def synthetic(
    rng: np.random.Generator,
    patients: int,
    prevalences: Mapping[str, float],
    shares: Mapping[str, Sequence[float]] = SHARES,
) -> pd.DataFrame:
    """One row a patient, with unrelated labels."""
    labels = {name: (rng.random(patients) < rate).astype(int) for name, rate in prevalences.items()}
    table = {"patient_id": np.arange(patients), **_groups(rng, patients, shares), **labels}
    return rescored(rng, pd.DataFrame(table), list(prevalences))


def rescored(rng: np.random.Generator, table: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """With new normal scores, whose sensitivity and specificity are 0.8 at a threshold of 0.5."""
    means = ndtri(0.8) * (2 * table[list(labels)].to_numpy() - 1)
    scores = expit(means + rng.standard_normal(means.shape))
    return table.assign(**{f"score_{label}": scores[:, at] for at, label in enumerate(labels)})


def _groups(
    rng: np.random.Generator, patients: int, shares: Mapping[str, Sequence[float]]
) -> dict[str, np.ndarray]:
    return {
        name: rng.choice(list("ABCDEFGH"[: len(each)]), patients, p=each)
        for name, each in shares.items()
    }


@cache
def _chexnet() -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    table = pd.read_csv(chexnet_file())
    table = table.sort_values(["patient_id", "image"])
    _, starts, sizes = np.unique(table["patient_id"], return_index=True, return_counts=True)
    return table.filter(regex="effusion|pneumothorax"), starts, sizes
