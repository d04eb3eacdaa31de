"""The error rates of youden_gap, tpr_gap and fpr_gap."""

from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import fairtest
from benchmarks.cohorts import Cohort, always_100, long_tail, rarely_100
from benchmarks.simulation import Scenario
from fairtest.config import make_config
from fairtest.data import build_dataset

CHECKS = ("youden_gap", "tpr_gap", "fpr_gap")

# The gaps are 0.20 in J, 0.15 in TPR and 0.05 in FPR.
TWO = {"tpr": [0.80, 0.65], "fpr": [0.175, 0.225]}
THREE = {"tpr": [0.80, 0.80, 0.65], "fpr": [0.18, 0.18, 0.23]}
# Nine pairs share the largest gap, so there are nine chances of a wrong fail.
SIX = {"tpr": TWO["tpr"] * 3, "fpr": TWO["fpr"] * 3}
FAIR = {"tpr": [0.80] * 3, "fpr": [0.20] * 3}
EXTREME = {"tpr": [0.99, 0.89], "fpr": [0.01, 0.06]}
ONE_SMALL = [0.49, 0.49, 0.02]

COHORTS = {
    "100 rows, 2 groups": Cohort(100, **TWO),
    "600 rows, 2 groups, 5% positive": Cohort(600, **TWO, prevalence=0.05),
    "3,000 rows, 3 groups, 9% positive, fair": Cohort(3000, **FAIR, prevalence=0.09),
    "3,000 rows, 3 groups, every gap 0.10": Cohort(
        3000, tpr=[0.80, 0.70, 0.80], fpr=[0.17, 0.17, 0.27]
    ),
    "3,000 rows, 6 groups": Cohort(3000, **SIX),
    "3,000 rows, 6 groups, 5% positive": Cohort(3000, **SIX, prevalence=0.05),
    "2,000 rows, the worst of 3 groups at 2%": Cohort(2000, **THREE, shares=ONE_SMALL),
    "2,000 rows, the worse of 2 groups at 2%, large gaps": Cohort(
        2000, tpr=[0.90, 0.60], fpr=[0.10, 0.40], shares=[0.98, 0.02]
    ),
    "6,000 rows, the worst of 3 groups at 2%, rates near 0 and 1": Cohort(
        6000, tpr=[0.99, 0.99, 0.89], fpr=[0.01, 0.01, 0.11], shares=ONE_SMALL
    ),
    "200 rows, 2 groups, rates near 0 and 1": Cohort(200, **EXTREME),
    "3,000 rows, 3 groups, 1 to 100 rows a patient": Cohort(
        3000, **THREE, rows_per_patient=long_tail
    ),
    "3,000 rows, 2 groups that vary within a patient, 1 to 100 rows each": Cohort(
        3000, **TWO, rows_per_patient=long_tail, group_varies_within_patient=True
    ),
    "1,500 rows, 2 groups, 1 to 100 near-copies a patient, large gaps": Cohort(
        1500, tpr=[0.95, 0.50], fpr=[0.05, 0.50], rows_per_patient=long_tail, correlation=0.99
    ),
    "1,500 rows, 2 groups, one patient in 50 has 100 rows": Cohort(
        1500, **TWO, rows_per_patient=rarely_100
    ),
    "1,500 rows, 2 groups, one patient in 50 has 100 rows, rates near 0 and 1": Cohort(
        1500, **EXTREME, rows_per_patient=rarely_100
    ),
    "1,000 rows, 2 groups, about 7 distinct scores": Cohort(
        1000, **TWO, rounded=np.floor, target_fpr=0.25
    ),
    "1,000 rows, 2 groups, about 7 distinct scores, a tie just inside the target FPR": Cohort(
        1000, **TWO, rounded=np.floor, target_fpr=0.205
    ),
    "1,000 rows, 2 groups, a target sensitivity": Cohort(1000, **TWO, aims_at_tpr=True),
    "1,000 rows, 2 groups, 10% positive, a target sensitivity of 0.94": Cohort(
        1000, **EXTREME, prevalence=0.1, aims_at_tpr=True
    ),
    "1,000 rows, 3 groups, yes or no": Cohort(1000, **THREE, rounded=lambda score: score >= 0),
    "40,000 rows, 2 groups, 100 rows a patient": Cohort(40_000, **TWO, rows_per_patient=always_100),
    "40,000 rows, the worst of 3 groups at 2%, 5% positive": Cohort(
        40_000, **THREE, prevalence=0.05, shares=ONE_SMALL
    ),
    "38,240 rows, 3 groups, fair": Cohort(38_240, **FAIR),
}


def at_fixed_thresholds(by_group: bool, rng: np.random.Generator) -> list[fairtest.Result]:
    """A threshold for each group, or one from 300 validation rows.

    The truth is that at the thresholds used, so each result is moved to where the truth is 0.10.
    """
    table = Cohort(1300, **TWO).table(rng)
    table["part"] = np.where(table.index < 300, "tune", "test")
    split = {"column": "part", "test": "test", "validation": "tune"}
    config = {
        "dataset": {"patient": "patient", "split": split},
        "performance": {"target_tpr": 0.75, "threshold_on": "validation"},
        "statistics": {"resamples": 500, "seed": int(rng.integers(2**31))},
    }
    dataset = build_dataset(make_config(config), table)
    threshold = {"by": "group", "0": -0.3, "1": 0.3} if by_group else None
    model, results = fairtest.load_model(scores="score", threshold=threshold), []
    for metric in ("tpr", "fpr"):
        found = fairtest.gap(model, dataset, metric=metric, label="disease", by="group")
        at = [*found.operating_point.by_group.values()] or found.operating_point.threshold
        shift = 0.10 - np.ptp(ndtr(ndtri(TWO[metric]) - at))
        ends = {end: getattr(found, end) + shift for end in ("estimate", "low", "high")}
        results.append(found.model_copy(update=ends))
    return results


SCENARIOS = [
    *(Scenario(name, partial(each.check, CHECKS), each.truth) for name, each in COHORTS.items()),
    Scenario("1,000 rows, a threshold for each group", partial(at_fixed_thresholds, True), 0.1),
    Scenario("1,000 rows, a threshold from validation", partial(at_fixed_thresholds, False), 0.1),
]
