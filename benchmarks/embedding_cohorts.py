"""Synthetic PCA modes whose largest shift between groups is known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairtest.config import StatisticsConfig
from fairtest.stats.distributions import distributions
from fairtest.stats.shift_band import Band, shift_band

Codes = NDArray[np.intp]
MODES = 4


@dataclass(frozen=True)
class Cohort:
    """Group 0 differs from the others by a KS statistic of `shift`, on one mode or everywhere."""

    patients: tuple[int, ...]
    """Per group."""
    shift: float
    everywhere: bool = False
    """Every other group is shifted, on all modes: the most ways to fail by chance."""
    most_rows: int = 1
    """Rows a patient, with a heavy tail up to this many."""
    correlation: float = 0.7
    """Between the rows of a patient."""
    varies_within_patient: bool = False
    shape: Literal["normal", "tied", "two values", "disease"] = "normal"
    rate: float = 0.0
    """For the last two shapes: the unshifted groups' share of high values."""

    def draw(self, rng: np.random.Generator) -> tuple[NDArray[np.float64], Codes, Codes]:
        """Each row's modes, group and patient."""
        group_of = np.repeat(np.arange(len(self.patients)), self.patients)
        rows_of = np.minimum(rng.zipf(2.0, len(group_of)), self.most_rows)
        patients = np.repeat(np.arange(len(group_of)), rows_of)
        codes = group_of[patients]
        if self.varies_within_patient:
            codes = np.where(rng.random(len(codes)) < 0.5, rng.permutation(codes), codes)
        shared = rng.standard_normal((len(group_of), MODES))[patients]
        own = rng.standard_normal(shared.shape)
        normal = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * own
        shifted = np.zeros(normal.shape, dtype=bool)
        if self.everywhere:
            shifted[codes % 2 == 0] = True
        else:
            shifted[codes == 0, 0] = True
        return self._shaped(normal, shifted, rng), codes, patients

    def band(self, rng: np.random.Generator) -> Band:
        """What embedding_shift computes for one draw, at the default settings."""
        defaults = StatisticsConfig()
        return shift_band(
            distributions(*self.draw(rng)),
            resamples=defaults.resamples,
            seed=defaults.seed,
            min_patients=defaults.min_patients,
        )

    def _shaped(
        self, normal: NDArray[np.float64], shifted: NDArray[np.bool_], rng: np.random.Generator
    ) -> NDArray[np.float64]:
        if self.shape in ("two values", "disease"):
            high = normal < np.where(shifted, ndtri(self.rate + self.shift), ndtri(self.rate))
            return high + (rng.random(normal.shape) if self.shape == "disease" else 0.0)
        # Two normal distributions are furthest apart halfway between their means: here at 0.
        values = normal + ndtri((1 + self.shift) / 2) * np.where(shifted, 1, -1)
        return np.clip(np.floor(values), -2, 2) if self.shape == "tied" else values
