"""The synthetic cohort. No real patient or picture is behind it.

It is matched: each spot is drawn once for every mix of tone, sex and age band. The groups
therefore have the same disease, and any gap between them is the model's.
"""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.data import Picture
from fairtest.models.demo.drawing import LOBES, Spots, draw

SKIN = {"light": (222, 182, 158), "dark": (122, 84, 62)}
SEXES = ("female", "male")
AGES = ((18, 50), (50, 90))
PATIENTS_PER_MIX = 360
PICTURES_PER_PATIENT = (1, 1, 1, 1, 1, 1, 2, 3)
ONE_POSITIVE_IN = 3
ROUGHNESS = (0.05, 0.16)
"""The usual height of an outline's lobes, for a negative and for a positive spot."""


def cohort(seed: int = 0) -> pd.DataFrame:
    """One row a picture: patient_id, sex, age, tone, irregular (0 or 1) and image."""
    rng = np.random.default_rng(seed)
    mixes = list(product(SKIN, SEXES, AGES))
    irregular = (np.arange(PATIENTS_PER_MIX) % ONE_POSITIVE_IN == 0).astype(int)
    patients = pd.concat(
        pd.DataFrame(
            {
                "sex": sex,
                "age": rng.integers(*ages, size=PATIENTS_PER_MIX),
                "tone": tone,
                "irregular": irregular,
            }
        )
        for tone, sex, ages in mixes
    )
    patients.insert(0, "patient_id", [f"S{n:04d}" for n in rng.permutation(len(patients))])
    skin = np.array([SKIN[tone] for tone in patients["tone"]])
    skin = skin * rng.uniform(0.9, 1.1, (len(patients), 1))

    pictures = np.tile(np.resize(PICTURES_PER_PATIENT, PATIENTS_PER_MIX), len(mixes))
    patient = np.repeat(np.arange(len(patients)), pictures)
    spots = _spots(irregular, rng).take(patient % PATIENTS_PER_MIX)
    images = [Picture(pixels) for pixels in draw(spots, skin[patient], rng)]
    rows = patients.iloc[patient].assign(image=np.array(images, dtype=object))
    return rows.sort_values("patient_id", kind="stable", ignore_index=True)


def _spots(irregular: NDArray[np.int_], rng: np.random.Generator) -> Spots:
    """Only the outline tells the label, and the two kinds overlap: some spots are hard to call."""
    count = len(irregular)
    roughness = np.minimum(np.take(ROUGHNESS, irregular) * rng.lognormal(0, 0.42, count), 0.3)
    heights = rng.uniform(0.3, 1, (count, len(LOBES)))
    heights[:, 1:] *= (roughness / np.linalg.norm(heights[:, 1:], axis=1))[:, None]
    heights[:, 0] = rng.uniform(0, 0.1, count)
    return Spots(
        radius=rng.uniform(0.19, 0.27, count),
        darkness=rng.uniform(0.5, 0.7, count),
        waves=heights * np.exp(2j * np.pi * rng.random(heights.shape)),
    )
