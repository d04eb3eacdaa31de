"""How many patients a group would need to settle an inconclusive embedding shift.

Noise raises a KS statistic, so the estimate is no guide to a larger sample's. Instead the audit is
replayed on the bootstrap's noise, scaled down, around curves with the present noise taken out.
"""

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.advice import MOST_GROWTH, POWER
from fairtest.stats.distributions import Floats
from fairtest.stats.shift_band import LEVEL, Band, overshoot

Draws = NDArray[np.float32]

REPLAYS = 400
# High, since the largest of many differences owes more to noise than a typical one.
NOISE_QUANTILE = 0.95
STEP = 1.1
ONE_SIDED_Z = 1.6449
ALWAYS_PRACTICAL = 20_000


def patients_to_settle(band: Band, limit: float) -> int | None:
    """The size to bring each smaller group up to, for an 80% chance of a pass or a fail.

    None if no practical size would do.
    """
    patients = band.groups.patients
    curves, noise = _with_stand_ins(band)
    statistics = np.where(np.isfinite(band.below), band.groups.statistics, 0)
    truths = [
        _without_noise(curves[a] - curves[b], noise[a] - noise[b], statistics[pair])
        for pair, (a, b) in enumerate(band.groups.pairs)
    ]

    def settles(size: float) -> bool:
        shrunk = np.sqrt(np.minimum(patients / size, 1), dtype=np.float32)[:, None, None, None]
        return _share_decided(truths, noise * shrunk, band.groups.pairs, limit) >= POWER

    few, enough = float(patients.min()), max(MOST_GROWTH * patients.max(), ALWAYS_PRACTICAL)
    if not settles(enough):
        return None
    while enough > STEP * few:
        middle = np.sqrt(few * enough)
        few, enough = (few, middle) if settles(middle) else (middle, enough)
    return int(np.ceil(np.sqrt(few * enough)))


def _with_stand_ins(band: Band) -> tuple[Floats, Draws]:
    """Curves and noise. A group too small to show its own is taken to be like the largest."""
    patients = band.groups.patients
    curves, noise = band.groups.curves.copy(), band.noise[..., :REPLAYS].copy()
    largest = int(patients.argmax())
    for group in np.flatnonzero(~band.large):
        other_resamples = np.roll(band.noise[largest, ..., :REPLAYS], 2 + group, axis=-1)
        curves[group] = curves[largest]
        noise[group] = other_resamples * np.sqrt(patients[largest] / patients[group])
    return curves, noise


def _without_noise(seen: Floats, noise: Draws, statistics: Floats) -> Draws:
    """Modes x grid x 1: the difference between two curves, shrunk by what noise could explain."""
    on_grid = np.maximum(np.abs(seen).max(axis=1), 1e-12)
    # A sharp peak may lie between the grid's points.
    seen = seen * np.maximum((statistics - 2 * overshoot(noise)) / on_grid, 1)[:, None]
    by_chance = np.quantile((noise**2).sum(axis=1), NOISE_QUANTILE, axis=1)
    signal = np.maximum(1 - by_chance / np.maximum((seen**2).sum(axis=1), 1e-24), 0)
    return np.asarray(np.sqrt(signal)[:, None, None] * seen[..., None], dtype=np.float32)


def _share_decided(
    truths: list[Draws], noise: Draws, pairs: NDArray[np.intp], limit: float
) -> float:
    estimates, strays, scales = [], [], []
    for truth, (a, b) in zip(truths, pairs, strict=True):
        difference = noise[a] - noise[b]
        beyond_grid = overshoot(difference)[:, None]
        estimates.append(np.abs(truth + difference).max(axis=1) + beyond_grid)
        strays.append(np.abs(difference).max(axis=1) + beyond_grid)
        scales.append(np.sqrt((difference**2).mean(axis=2).max(axis=1, keepdims=True)))
    estimate, strayed, scale = map(np.concatenate, (estimates, strays, scales))
    critical = np.quantile((strayed / scale).max(axis=0), LEVEL)
    passes = (estimate + ONE_SIDED_Z * scale).max(axis=0) <= limit
    fails = (estimate - critical * scale).max(axis=0) > limit
    return float(np.mean(passes | fails))
