"""The patient bootstrap, as a count per patient and resample."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# Poisson(1) in 256ths, rounded so that the mean and the variance are exactly 1.
_COUNT_OF_BYTE = np.repeat(np.arange(6, dtype=np.uint8), [94, 95, 46, 16, 4, 1]).tobytes()
_COUNTS_IN_A_BLOCK = 2**19
_FEWEST_RESAMPLES_IN_A_BLOCK = 32


def patient_counts(patients: int, resamples: int, seed: int) -> Iterator[NDArray[np.float32]]:
    """How often each patient is drawn: blocks with one row a patient and one column a resample.

    Counts are independent with mean and variance 1 (the Poisson bootstrap), so a resample's size
    varies: divide by its own totals. The same arguments give the same counts.
    """
    generator = np.random.PCG64(seed)
    width = max(_FEWEST_RESAMPLES_IN_A_BLOCK, _COUNTS_IN_A_BLOCK // max(patients, 1))
    for done in range(0, resamples, width):
        columns = min(width, resamples - done)
        size = patients * columns
        noise = generator.random_raw(-(-size // 8)).astype("<u8", copy=False).tobytes()
        counts = np.frombuffer(noise.translate(_COUNT_OF_BYTE), np.uint8, size)
        yield counts.reshape(patients, columns).astype(np.float32)


def effective_patients(patients: NDArray[np.intp]) -> float:
    """How many patients of equal weight these rows are worth (Kish), given each row's patient.

    Ten patients with one row each are worth ten; if one of them has 100 rows, little over one.
    """
    rows = np.bincount(patients)
    return float(rows.sum() ** 2 / (rows**2).sum()) if len(patients) else 0.0
