"""An interval for the largest Kolmogorov-Smirnov statistic, from a bootstrap by patient."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.distributions import GRID, Distributions, Floats

LEVEL = 0.95
# A random walk's maximum falls short of the continuous one by this many step deviations
# (Siegmund, 1985). It makes a band that was measured on the grid hold between its points.
OVERSHOOT = 0.5826
# With no event in n patients, the rate may still be 3/n.
UNSEEN_PATIENTS = 3


@dataclass(frozen=True, repr=False)
class Band:
    """Each statistic's bounds are `statistic - below` and `statistic + above`; pairs x modes."""

    groups: Distributions
    below: Floats
    """Holds for all pairs and modes at once. Infinite for a pair with too small a group."""
    above: Floats
    """Holds for one at a time, which is enough: a pass needs the worst one's bound too."""
    noise: NDArray[np.float32]
    """Groups x modes x grid x resamples: how far each resample moves the curves."""
    large: NDArray[np.bool_]
    """Per group, whether it has enough patients to fail a model."""

    @property
    def estimate(self) -> float:
        return float(self.groups.statistics.max())

    @property
    def low(self) -> float:
        return max(float((self.groups.statistics - self.below).max()), 0.0)

    @property
    def high(self) -> float:
        return min(float((self.groups.statistics + self.above).max()), 1.0)


def shift_band(groups: Distributions, *, resamples: int, seed: int, min_patients: int) -> Band:
    """Bound the largest distance between two groups' distribution functions on any mode."""
    from scipy.special import ndtr, stdtrit

    a, b = groups.pairs.T
    variance = groups.variance_of_difference(groups.curves[a], groups.curves[b])
    one_patient = 1 / groups.effective_patients**2
    scale = np.sqrt(np.maximum(variance.max(axis=2), (one_patient[a] + one_patient[b])[:, None]))

    noise = _resampled_curves(groups, resamples, seed)
    large = groups.patients >= min_patients
    trusted = large[a] & large[b]
    worst = np.zeros(resamples)
    for pair in np.flatnonzero(trusted):
        difference = noise[a[pair]] - noise[b[pair]]
        strayed = np.abs(difference).max(axis=1) + overshoot(difference)[:, None]
        worst = np.maximum(worst, (strayed / scale[pair, :, None]).max(axis=0))
    critical = np.quantile(worst, LEVEL)
    # A few patients with many rows make `scale` uncertain. Student's t allows for that, up to the
    # most that it can be, which is when each patient's rows are all alike.
    freedom = np.maximum(groups.effective_patients[groups.pairs].min(axis=1) - 1, 1)[:, None]
    ceiling = np.sqrt((0.25 / groups.effective_patients[groups.pairs]).sum(axis=1, keepdims=True))
    widened = np.minimum(-stdtrit(freedom, ndtr(-critical)) * scale, critical * ceiling)
    below = np.where(trusted[:, None], np.maximum(critical * scale, widened), np.inf)

    # A curve at 0 or 1 has no variance in the sample, but is not certain.
    unseen = one_patient[:, None, None] * (UNSEEN_PATIENTS * (1 - 2 * groups.curves)) ** 2
    deviation = np.sqrt((variance + unseen[a] + unseen[b]).max(axis=2))
    above = stdtrit(freedom, LEVEL) * deviation
    return Band(groups, below, above, noise, large)


def overshoot(difference: NDArray[np.float32]) -> Floats:
    """Per mode, how much further resampled differences stray between the grid's points."""
    steps = np.diff(difference[:, :, :200], axis=1, prepend=np.float32(0))
    return np.asarray(OVERSHOOT * np.sqrt((steps**2).mean(axis=(1, 2))), dtype=np.float64)


def _resampled_curves(groups: Distributions, resamples: int, seed: int) -> NDArray[np.float32]:
    """The Gaussian multiplier bootstrap (Chernozhukov, Chetverikov and Kato, 2013).

    A resample gives each patient one normal weight, for all their rows. The weighted sum is then
    normal with the patients' covariance, and is drawn from that directly, at a cost that does not
    grow with the rows.
    """
    curves = groups.curves
    covariance = groups.moments - groups.moments[..., -1:] * curves
    covariance -= covariance[:, :, -1:] * curves[..., None, None, None]
    covariance = covariance.reshape(curves.size, curves.size)
    # Ties and the grid's last point make it singular; this adds a thousandth of a deviation.
    jitter = np.repeat(1e-6 / groups.effective_patients, curves.shape[1] * GRID)
    covariance[np.diag_indices_from(covariance)] += jitter
    root = np.linalg.cholesky(covariance).astype(np.float32)
    normal = np.random.default_rng(seed).standard_normal((curves.size, resamples), np.float32)
    return (root @ normal).reshape(*curves.shape, resamples)
