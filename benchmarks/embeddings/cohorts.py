"""Synthetic PCA modes whose largest shift between groups is known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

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


@dataclass(frozen=True)
class Spectrum:
    """Embeddings of two equal groups, whose true modes have these variances."""

    variances: tuple[float, ...]
    shift: float
    """The KS statistic on the true mode number `mode`."""
    mode: int = 4
    patients: int = 2000
    """Per group."""
    most_rows: int = 1
    shape: Literal["mean", "spread", "two values"] = "mean"

    def draw(self, rng: np.random.Generator) -> tuple[NDArray[np.float64], Codes, Codes]:
        """Each row's embedding, group and patient."""
        rows_of = np.minimum(rng.zipf(2.0, 2 * self.patients), self.most_rows)
        patients = np.repeat(np.arange(len(rows_of)), rows_of)
        codes = patients % 2
        values = rng.standard_normal((len(rows_of), len(self.variances)))[patients]
        if self.most_rows > 1:
            values = np.sqrt(0.7) * values + np.sqrt(0.3) * rng.standard_normal(values.shape)
        values[:, self.mode - 1] = self._shifted(values[:, self.mode - 1], 2 * codes - 1)
        return values * np.sqrt(self.variances), codes, patients

    def _shifted(self, normal: NDArray[np.float64], side: Codes) -> NDArray[np.float64]:
        """With a variance of 1 over both groups, so that the mode keeps its place."""
        if self.shape == "spread":
            ratio = brentq(lambda r: _ks_of_spreads(r) - self.shift, 1.001, 100)
            return np.asarray(normal * np.where(side > 0, ratio, 1) / np.sqrt((1 + ratio**2) / 2))
        half = ndtri((1 + self.shift) / 2)
        moved = normal + side * half
        return np.asarray(
            np.sign(moved) if self.shape == "two values" else moved / np.hypot(1, half)
        )


def falling(step: float, start: int = 4, dimensions: int = 32) -> tuple[float, ...]:
    """Variances that halve up to the mode number `start`, and then fall by `step` a mode."""
    after = np.arange(1, dimensions + 1) - start
    return tuple(np.where(after < 0, 0.5, 1 - step) ** after)


def _ks_of_spreads(ratio: float) -> float:
    """Of two normal distributions with one mean: the distance where their densities cross."""
    crossing = np.sqrt(2 * np.log(ratio) / (1 - ratio**-2))
    return float(ndtr(crossing) - ndtr(crossing / ratio))
