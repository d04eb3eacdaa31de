"""An interval for the largest Kolmogorov-Smirnov statistic, from a bootstrap by patient."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit

from fairtest.stats.distributions import Codes, Distributions, Floats
from fairtest.stats.intervals import Interval

LEVEL = 0.95
# A random walk's maximum falls short of the continuous one by this many step deviations
# (Siegmund, 1985). It makes a band that was measured on the grid hold between its points.
OVERSHOOT = 0.5826
# With no event in n patients, the rate may still be 3/n.
UNSEEN_PATIENTS = 3


@dataclass(frozen=True, repr=False)
class Band:
    """Each statistic's bounds are `statistic - below` and `statistic + above + hidden`.

    These are pairs x modes.
    """

    groups: Distributions
    below: Floats
    """Holds for all pairs and modes at once. Infinite for a pair with too small a group."""
    above: Floats
    """Holds for one at a time, which is enough: a pass needs the worst one's bound too."""
    hidden: Floats | float
    """What a blend of nearly tied modes may hide."""
    noise: NDArray[np.float32]
    """Groups x modes x grid x resamples: how far each resample moves the curves."""
    large: NDArray[np.bool_]
    """Per group, whether it has enough patients to fail a model."""

    @property
    def estimate(self) -> float:
        return float(self.groups.statistics.max())

    @property
    def low(self) -> float:
        return float(self.lows.max())

    @property
    def high(self) -> float:
        return float(self.highs.max())

    @property
    def lows(self) -> Floats:
        return np.maximum(self.groups.statistics - self.below, 0.0)

    @property
    def highs(self) -> Floats:
        return np.minimum(self.groups.statistics + self.above + self.hidden, 1.0)

    def largest(
        self, pairs: Codes | slice = slice(None), mode: int | slice = slice(None)
    ) -> Interval:
        """The largest statistic among some pairs, or on one mode."""
        ends = (self.groups.statistics, self.lows, self.highs)
        return Interval(*(float(each[pairs, mode].max()) for each in ends))

    @property
    def error(self) -> float:
        """The largest standard error of a difference between two curves."""
        return float(self.above.max() / ndtri(LEVEL))

    @property
    def high_on_fitted_modes(self) -> float:
        """`high`, if the sample's modes were the true ones."""
        return min(float((self.groups.statistics + self.above).max()), 1.0)


def shift_band(
    groups: Distributions,
    *,
    resamples: int,
    seed: int,
    min_patients: int,
    hidden: Floats | float = 0.0,
) -> Band:
    """Bound the largest distance between two groups' distribution functions on any mode."""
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
    return Band(groups, below, above, hidden, noise, large)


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
    shape = groups.curves.shape
    noise = np.random.default_rng(seed).standard_normal((*shape, resamples), np.float32)
    size = groups.curves[0].size
    normal = noise.reshape(len(noise), size, resamples)  # a view: `noise` is filled through it
    # Groups that share no patient are independent, which keeps the covariances small.
    shared = np.zeros((len(noise), len(noise)), dtype=bool)
    for start, linked in zip(range(0, groups.curves.size, size), shared, strict=True):
        linked[groups.products[start : start + size].indices // size] = True
    count, sets = scipy.sparse.csgraph.connected_components(shared)
    for members in (np.flatnonzero(sets == number) for number in range(count)):
        roots = _root_of_covariance(groups, members)
        # The last group first: each needs only the draws of those before it, which are untouched.
        for group in members[::-1]:
            parts = np.hsplit(roots.pop().astype(np.float32), len(roots) + 1)
            drawn = (part @ normal[other] for part, other in zip(parts, members, strict=False))
            normal[group] = sum(drawn)
    return noise


def _root_of_covariance(groups: Distributions, members: Codes) -> list[Floats]:
    """The Cholesky factor for these groups' curves: each group's rows, up to the diagonal.

    Built a group at a time, it takes a quarter of the memory of a covariance and its factor.
    """
    size = groups.curves[0].size
    roots: list[Floats] = []
    for count, group in enumerate(members.tolist(), start=1):
        moments = groups.moments(group)[:, :, members[:count]]
        moments -= moments[..., -1:] * groups.curves[members[:count]]
        moments -= moments[:, -1:] * groups.curves[group][..., None, None, None]
        rows = moments.reshape(size, -1)
        for earlier in roots:
            done, end = earlier.shape[1] - size, earlier.shape[1]
            left = rows[:, done:end] - rows[:, :done] @ earlier[:, :done].T
            rows[:, done:end] = scipy.linalg.solve_triangular(
                earlier[:, done:], left.T, lower=True
            ).T
        # Ties and the grid's last point make it singular; this adds a thousandth of a deviation.
        jitter = 1e-6 / groups.effective_patients[group] * np.eye(size)
        before = rows[:, :-size]
        rows[:, -size:] = np.linalg.cholesky(rows[:, -size:] + jitter - before @ before.T)
        roots.append(rows)
    return roots
