"""Writes a synthetic production log of the last twelve whole months."""

import numpy as np
import pandas as pd

ROWS = 36_000
random = np.random.default_rng(0)
month = np.sort(random.integers(12, size=ROWS))
months = pd.period_range(end=pd.Period.now("M") - 1, periods=12)
date = months[month].start_time + pd.to_timedelta(random.integers(28, size=ROWS), "D")
site = random.choice(["north", "south"], ROWS)
effusion = random.random(ROWS) < 0.2
# After six months the southern site gets a scanner on which the model misses more effusions.
signal = np.where((site == "south") & (month >= 6), 1.2, 2.2)
logit = signal * effusion - 1.1 + random.normal(size=ROWS)

log = pd.DataFrame(
    {
        "study_date": date,
        "patient_id": random.integers(25_000, size=ROWS),
        "site": site,
        # A random half of the cases get a label. The rest stay blank.
        "effusion": pd.Series(effusion, dtype="Int64").where(random.random(ROWS) < 0.5),
        "score": (1 / (1 + np.exp(-logit))).round(4),
    }
)
log[month < 6].to_csv("six-months.csv", index=False)
log.to_csv("twelve-months.csv", index=False)
