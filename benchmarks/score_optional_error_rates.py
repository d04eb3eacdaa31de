"""A spot check of the error rates of the checks on scores that gate only where a limit is set."""

from functools import partial

import numpy as np
import pandas as pd

import fairtest
from benchmarks.cohorts import Cohort, dataset_of, rarely_100
from benchmarks.score_error_rates import ONE_SMALL, THREE, TWO
from benchmarks.simulation import Scenario, main

CHECKS = ("auc_gap", "ppv_gap", "f1_gap", "selection_rate_gap", "worst_group")

COHORTS = {
    "3,000 rows, 2 groups": Cohort(3000, **TWO),
    "2,000 rows, the worst of 3 groups at 2%": Cohort(2000, **THREE, shares=ONE_SMALL),
    "1,500 rows, one patient in 50 has 100 rows": Cohort(1500, **TWO, rows_per_patient=rarely_100),
}


def calibration(sizes: list[int], errors: list[float], rng: np.random.Generator) -> fairtest.Result:
    """Each group's risk is its score plus its error, which is then its true calibration error."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    score = rng.uniform(0, 0.8, len(group))
    disease = rng.random(len(group)) < score + np.array(errors)[group]
    columns = {"patient": np.arange(len(group)), "group": group, "disease": disease, "score": score}
    dataset = dataset_of(pd.DataFrame(columns), rng)
    return fairtest.calibration_gap("score", dataset, label="disease", by="group")


SCENARIOS = [
    *(
        Scenario(name, partial(cohort.check, CHECKS[:-1]), cohort.truth)
        for name, cohort in COHORTS.items()
    ),
    *(
        Scenario(f"{name}, floor 0.75", partial(cohort.check, CHECKS[-1:]), cohort.truth, 0.75)
        for name, cohort in COHORTS.items()
    ),
    *(
        Scenario(name, partial(calibration, sizes, errors), float(np.ptp(errors)))
        for name, sizes, errors in (
            ("2,000 and 60 rows, both calibrated", [2000, 60], [0, 0]),
            ("2,000 and 2,000 rows, both calibrated", [2000, 2000], [0, 0]),
            ("2,000 and 200 rows, the small group off", [2000, 200], [0, 0.2]),
            ("2,000 and 200 rows, the large group off", [2000, 200], [0.2, 0]),
            ("2,000 and 2,000 rows, both off", [2000, 2000], [0.05, 0.2]),
        )
    ),
]

if __name__ == "__main__":
    main(SCENARIOS, runs=200)
