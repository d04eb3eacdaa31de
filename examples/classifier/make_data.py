"""Writes synthetic predictions of two releases of a classifier, for the same patients."""

import numpy as np
import pandas as pd

PATIENTS = 8000
random = np.random.default_rng(0)
sex = random.choice(["F", "M"], PATIENTS)
effusion = random.random(PATIENTS) < 0.2
difficulty = random.normal(size=PATIENTS)


def score(logit):
    return (1 / (1 + np.exp(-logit))).round(4)


# The first release ranks cases equally well in both sexes, but scores every woman lower.
first = 2.0 * effusion - 1 + difficulty - 0.5 * (sex == "F")
# The second was retrained: it has no such offset, and separates the classes a little better.
second = 2.3 * effusion - 1.15 + difficulty + random.normal(0, 0.2, PATIENTS)

ids = pd.DataFrame({"patient_id": [f"P{number:05}" for number in range(PATIENTS)]})
predictions = ids.assign(sex=sex, effusion=effusion.astype(int), score=score(first))
predictions.to_csv("predictions.csv", index=False)
ids.assign(score=score(second)).to_csv("retrained.csv", index=False)
