"""How much larger a shift may be on the population's modes than on a sample's.

A sample's mode is a blend of the true ones whose variance is near its own, so a shift on one true
mode is spread thinly over several. Here each mode is turned, as far as the sample allows, towards
the direction in which two groups differ most in their mean, and in their spread.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import erfc

from fairtest.stats.distributions import Codes, Distributions, Floats

MODES_SEARCHED = 64
STANDARD_ERRORS = 2.0
# Modes that can make up this much of one another are searched as one for a difference in spread.
TIED = 0.25
# The KS statistic for each unit by which two standardised means differ: that of a mode with two
# equally common values, which is above a normal mode's 0.4.
KS_PER_MEAN = 0.5
# The same for the variances of a normal mode: the largest value of x phi(x) / 2.
KS_PER_VARIANCE = 0.121
ROUNDS = 30
# The share of a true mode that may lie past the search before the allowance falls short. It is
# less within an unbroken run of ties, where the estimate of that share is several times too low.
MOST_UNSEARCHED = 0.15
MOST_UNSEARCHED_IN_A_RUN = 0.04


@dataclass(frozen=True, repr=False)
class Ties:
    deviations: Floats
    """Of all the searched modes."""
    leeway: Floats
    """Compared x searched modes: the largest loading that a true mode may have on the sample's."""
    past_the_search: NDArray[np.bool_]
    """Per compared mode, whether its tie runs on past the searched modes."""

    def hidden_by_chance(self, draws: int) -> Floats:
        """Compared modes x draws: what `hidden_shifts` adds for a fair model, in standard errors
        of a distribution function at its middle. Spreads add little, and are left out."""
        errors = np.tile(self.deviations, (draws, 1))
        differences = errors * np.random.default_rng(0).standard_normal(errors.shape)
        gained = [
            _mean_gained(differences, errors, loadings, mode) / self.deviations[mode]
            for mode, loadings in enumerate(self.leeway)
        ]
        # A standardised mean has twice the standard error of a share of one half.
        shifts: Floats = 2 * KS_PER_MEAN * np.array(gained)
        return shifts.round(4)  # to drop the trace of the order of the rows


def ties_of(modes: Floats, patients: Codes, compared: int, total_variance: float) -> Ties:
    """How far each of the first modes may be from the true one.

    The true mode is uncorrelated with the others, so it can be turned towards one only by the
    error of their covariance over the gap between their variances (Anderson, 1963). That error is
    taken by patient. Noise pushes variances apart, so it also comes off the gap.
    """
    variances = np.einsum("rm,rm->m", modes, modes)
    errors = [
        [np.linalg.norm(np.bincount(patients, mode * other)) for other in modes.T]
        for mode in modes.T[:compared]
    ]
    reach = STANDARD_ERRORS * np.array(errors)
    gap = np.abs(variances[:compared, None] - variances) - reach
    leeway = np.divide(reach, gap, out=np.ones_like(gap), where=gap > reach)
    unsearched = total_variance * len(modes) - variances.sum()
    past = [
        len(variances) == MODES_SEARCHED
        and _runs_past(variances[mode:], float(error[-1]), unsearched)
        for mode, error in enumerate(errors)
    ]
    return Ties(np.sqrt(variances / len(modes)), leeway, np.array(past))


def _runs_past(variances: Floats, error: float, unsearched: float) -> bool:
    """For the first of `variances`, given the error of its covariance with the last.

    The true mode's loading on the last is about that error over their gap. The `unsearched`
    variance is taken to lie in modes like the last, which is the most that they can hide.
    """
    first, last = variances[0], variances[-1]
    reach = 2 * STANDARD_ERRORS * error / np.sqrt(first * last)
    unbroken = (-np.diff(variances) <= reach * variances[:-1]).all()
    most = MOST_UNSEARCHED_IN_A_RUN if unbroken else MOST_UNSEARCHED
    return bool(error**2 * unsearched / last > most * (first - last) ** 2)


def hidden_shifts(
    groups: Distributions, modes: Floats, codes: Codes, patients: Codes, ties: Ties
) -> Floats:
    """Pairs x compared modes: what to add to the upper bound of each of `groups.statistics`.

    `modes` are all the searched principal components, of all rows.
    """
    members = [np.flatnonzero(codes == code) for code in groups.codes]
    moments = [_mean_and_covariance(modes[rows]) for rows in members]
    means, covariances = (np.array(part) for part in zip(*moments, strict=True))
    deviations = ties.deviations
    mean_errors, variance_errors = _errors(modes, members, patients, groups.pairs)
    a, b = groups.pairs.T

    hidden = np.empty_like(groups.statistics)
    for mode, loadings in enumerate(ties.leeway):
        by_mean = _mean_gained(means[a] - means[b], mean_errors, loadings, mode) / deviations[mode]
        tied = np.flatnonzero(loadings >= TIED)
        spreads = covariances[:, tied[:, None], tied] / np.outer(deviations[tied], deviations[tied])
        errors = variance_errors[:, tied] / deviations[tied] ** 2
        by_spread = [
            _variance_gained(spreads[first] - spreads[second], error, tied == mode)
            for first, second, error in zip(a, b, errors, strict=True)
        ]
        hidden[:, mode] = KS_PER_MEAN * by_mean + KS_PER_VARIANCE * np.array(by_spread)
    hidden[:, ties.past_the_search] = 1
    # Rounding drops the trace of the rows' order.
    return hidden.round(4)


def _mean_and_covariance(values: Floats) -> tuple[Floats, Floats]:
    mean = values.mean(axis=0)
    return mean, values.T @ values / len(values) - np.outer(mean, mean)


def _errors(
    modes: Floats, members: list[Codes], patients: Codes, pairs: Codes
) -> tuple[Floats, Floats]:
    """Pairs x modes: the standard errors, by patient, of differences in mean and in variance."""
    rows, sizes = np.concatenate(members), np.array([len(own) for own in members])
    group = np.repeat(np.arange(len(members)), sizes)
    cells, cell = np.unique(patients[rows] * len(members) + group, return_inverse=True)
    parts = csr_array((np.ones(len(cells)), np.divmod(cells, len(members))))
    a, b = pairs.T

    def centred(values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(group, values) / sizes)[group])

    def error(values: Floats) -> Floats:
        parts.data = np.bincount(cell, values / sizes[group]).astype(np.float64)
        products = (parts.T @ parts).toarray()
        errors: Floats = np.sqrt((products[a, a] + products[b, b] - 2 * products[a, b]).clip(0))
        return errors

    columns = (centred(mode[rows]) for mode in modes.T)
    both = np.array([(error(column), error(centred(column**2))) for column in columns])
    return both[:, 0].T, both[:, 1].T


def _mean_gained(differences: Floats, errors: Floats, loadings: Floats, mode: int) -> Floats:
    """Per pair, how much further apart the means lie on the worst direction that `loadings` allow.

    On it, the squared distance is the mode's own plus Huber's function of each other mode's, bent
    where that mode's loading runs out. What noise alone would add is taken off.
    """
    own = np.abs(differences[:, mode])
    others = np.arange(len(loadings)) != mode
    seen, errors = np.abs(differences[:, others]), errors[:, others]
    distance = np.linalg.norm(differences, axis=1)
    for _ in range(ROUNDS):
        bend = distance[:, None] * loadings[others]
        huber = seen**2 - np.maximum(seen - bend, 0) ** 2
        z = np.divide(bend, errors, out=np.zeros_like(bend), where=errors > 0)
        past_bend = (1 + z**2) * erfc(z / np.sqrt(2)) - z * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)
        by_chance = errors**2 * (1 - past_bend)
        distance = np.sqrt(own**2 + np.maximum((huber - by_chance).sum(axis=1), 0))
    return np.asarray(distance - own)


def _variance_gained(difference: Floats, errors: Floats, own: NDArray[np.bool_]) -> float:
    """How much more the variances differ on the worst blend of the tied modes than on `own`."""
    largest = np.abs(np.linalg.eigvalsh(difference)).max()
    # The square of the largest eigenvalue that noise alone gives (Wigner's semicircle).
    by_chance = 2 * errors @ errors
    return float(max(np.sqrt(max(largest**2 - by_chance, 0)) - abs(difference[own, own][0]), 0))
