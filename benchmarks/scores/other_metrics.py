"""The error rates of the other metrics of a binary label, and of users' own."""

from functools import partial

import numpy as np
import pandas as pd

import fairtest
from benchmarks.cohorts import Cohort, dataset_of, rarely_100
from benchmarks.scores.gaps import EXTREME, ONE_SMALL, THREE, TWO
from benchmarks.scores.stresses import CHEXNET_FPR_GAP, CHEXNET_WORST_FPR, on_chexnet
from benchmarks.simulation import Scenario


def recall(truth: np.ndarray, said: np.ndarray, sample_weight: np.ndarray) -> float:
    return np.average(said, weights=truth * sample_weight)


def false_alarms(truth: np.ndarray, said: np.ndarray, sample_weight: np.ndarray) -> float:
    return recall(1 - truth, said, sample_weight)


def brier(truth: np.ndarray, score: np.ndarray, sample_weight: np.ndarray) -> float:
    return np.average((truth - score) ** 2, weights=sample_weight)


OWN_RECALL = fairtest.Metric("own_recall", recall, higher_is_better=True, output="decisions")
OWN_FPR = fairtest.Metric("own_fpr", false_alarms, higher_is_better=False, output="decisions")
OWN_BRIER = fairtest.Metric("own_brier", brier, higher_is_better=False)
GAPS = [
    partial(fairtest.gap, metric=metric)
    for metric in ("auc", "ppv", "npv", "accuracy", "f1", "selection_rate", OWN_RECALL)
]
FLOORS = {0.75: fairtest.worst_group, 0.30: partial(fairtest.worst_group, metric="fpr")}
ON_CHEXNET = [
    partial(check, metric=metric)
    for check in (fairtest.gap, fairtest.worst_group)
    for metric in ("specificity", OWN_FPR)
]
CHEXNET_TRUTH = {
    "specificity_gap": CHEXNET_FPR_GAP,
    "own_fpr_gap": CHEXNET_FPR_GAP,
    "worst_specificity": 1 - CHEXNET_WORST_FPR,
    "worst_own_fpr": CHEXNET_WORST_FPR,
}

COHORTS = {
    "3,000 rows, 2 groups": Cohort(3000, **TWO),
    "2,000 rows, the worst of 3 groups at 2%": Cohort(2000, **THREE, shares=ONE_SMALL),
    "400 rows, 2 groups, rates near 0 and 1": Cohort(400, **EXTREME),
    "1,500 rows, one patient in 50 has 100 rows": Cohort(1500, **TWO, rows_per_patient=rarely_100),
}


def calibration(
    sizes: list[int], errors: list[float], rng: np.random.Generator
) -> list[fairtest.Result]:
    """Each group's risk is its score plus its error, which is then its true calibration error."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    score = rng.uniform(0, 0.8, len(group))
    disease = rng.random(len(group)) < score + np.array(errors)[group]
    columns = {"patient": np.arange(len(group)), "group": group, "disease": disease, "score": score}
    dataset = dataset_of(pd.DataFrame(columns), rng)
    return [
        fairtest.gap("score", dataset, metric=metric, label="disease", by="group")
        for metric in ("calibration_error", OWN_BRIER)
    ]


def calibration_truth(errors: list[float]) -> dict[str, float]:
    # The Brier score is E[s - s^2] + error * (1 - 2 E[s]), and the scores' mean is 0.4.
    return {"calibration_gap": float(np.ptp(errors)), "own_brier_gap": 0.2 * float(np.ptp(errors))}


SCENARIOS = [
    *(
        Scenario(name, partial(cohort.check, GAPS), cohort.truth)
        for name, cohort in COHORTS.items()
    ),
    *(
        Scenario(f"{name}, limit {limit:.2f}", partial(cohort.check, [floor]), cohort.truth, limit)
        for limit, floor in FLOORS.items()
        for name, cohort in COHORTS.items()
    ),
    *(
        Scenario(name, partial(calibration, sizes, errors), calibration_truth(errors))
        for name, sizes, errors in (
            ("2,000 and 60 rows, both calibrated", [2000, 60], [0, 0]),
            ("2,000 and 2,000 rows, both calibrated", [2000, 2000], [0, 0]),
            ("2,000 and 200 rows, the small group off", [2000, 200], [0, 0.2]),
            ("2,000 and 200 rows, the large group off", [2000, 200], [0.2, 0]),
            ("2,000 and 2,000 rows, both off", [2000, 2000], [0.05, 0.2]),
        )
    ),
    Scenario("1,000 CheXNet patients, by view", partial(on_chexnet, ON_CHEXNET), CHEXNET_TRUTH),
]
