"""Reruns of an embedding shift. Noise alone gives a KS statistic, so even a fair model has one."""

import numpy as np

from fairtest.stats.forecast import Reruns
from fairtest.stats.intervals import Floats
from fairtest.stats.shift_band import Band, overshoot
from fairtest.stats.tied_modes import Ties

RERUNS = 400


def shift_reruns(band: Band, ties: Ties | None) -> Reruns:
    """In the order of `band.groups.codes`. Only the band's noise is used, not its curves."""
    noise, patients = band.noise[..., :RERUNS].copy(), band.groups.patients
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
    noisiest = int(spread[:, 0].argmax())
    # Two distributions a little apart differ most at their middle.
    pooled = band.groups.curves[largest, 0]
    bump = (4 * pooled * (1 - pooled)).astype(np.float32)[:, None]

    def highs(growth: Floats, harm: float) -> Floats:
        scaled = noise / np.sqrt(growth, dtype=np.float32)[:, None, None, None]
        left = variances / growth[:, None]
        bounds = np.zeros(noise.shape[-1])
        for pair, (a, b) in enumerate(band.groups.pairs):
            difference = scaled[a] - scaled[b]
            error = np.sqrt(left[a] + left[b])[:, None]
            reach = overshoot(difference[..., :20])[:, None] + critical * error
            if pair == noisiest:
                difference[0] += np.float32(harm) * bump
            statistics = np.abs(difference, out=difference).max(axis=1)
            bounds = np.maximum(bounds, (statistics + reach).max(axis=0))
        return bounds

    return Reruns(highs, variances.max(axis=1))
