"""The power of an embedding shift. Noise alone gives a KS statistic, even to a fair model."""

from dataclasses import replace

import numpy as np

from fairtest.stats.intervals import Floats
from fairtest.stats.power import POWER, Terms
from fairtest.stats.shift_band import Band, overshoot
from fairtest.stats.tied_modes import Ties

RESAMPLES = 400


def null_shift(band: Band, ties: Ties | None) -> tuple[Floats, Floats, Terms]:
    """A fair model's statistic and upper end in each resample, and terms that end likewise.

    Only the band's noise is used, not its curves. The terms are in the order of its groups.
    """
    noise, patients = band.noise[..., :RESAMPLES].copy(), band.groups.patients
    largest = int(patients.argmax())
    for group in np.flatnonzero(~band.large):
        # Too small to show its own noise, so it is taken to be like the largest.
        others = np.roll(noise[largest], 1 + group, axis=-1)
        noise[group] = others * np.sqrt(patients[largest] / patients[group])
    variances = (noise**2).mean(axis=3).max(axis=2).astype(np.float64)
    first, second = band.groups.pairs.T
    spread = np.sqrt(variances[first] + variances[second])
    trusted = band.large[first] & band.large[second]
    critical = np.median((band.above / np.maximum(spread, 1e-12))[trusted | ~trusted.any()])
    if ties:  # not the band's own allowance, which holds any real shift too
        critical = critical + ties.hidden_by_chance(noise.shape[-1])
    estimates, highs = np.zeros((2, noise.shape[-1]))
    for pair, (a, b) in enumerate(band.groups.pairs):
        difference = noise[a] - noise[b]
        reach = overshoot(difference[..., :20])[:, None] + critical * spread[pair][:, None]
        statistics = np.abs(difference, out=difference).max(axis=1)
        estimates = np.maximum(estimates, statistics.max(axis=0))
        highs = np.maximum(highs, (statistics + reach).max(axis=0))

    # What the largest distance adds to that at one point shrinks as the noise does, like a bias.
    errors = np.sqrt(variances.max(axis=1))
    terms = Terms(errors, *np.zeros((4, len(errors))))
    extra = max(np.quantile(highs, POWER) - np.quantile(terms.upper_ends("gap"), POWER), 0)
    bias = errors * extra / max(np.sort(errors)[-2:].sum(), 1e-12)
    return estimates, highs, replace(terms, bias_below=bias, bias_above=bias)
