import numpy as np
import pandas as pd


def cohort(rows=3000, seed=0):
    """Synthetic. The model misses more of the old, and group b is older."""
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b"], rows)
    age = rng.normal(np.where(group == "b", 62, 48), 14).round(1)
    disease = rng.random(rows) < 0.4
    return pd.DataFrame(
        {
            "patient": np.arange(rows) + 7_000_000,
            "group": group,
            "age": age,
            "sex": rng.choice(["F", "M"], rows),
            "site": rng.choice(["north", "south", "west"], rows),
            "disease": disease.astype(int),
            "score": disease * np.where(age >= 55, 0.9, 2.4) + rng.normal(size=rows),
        }
    )
