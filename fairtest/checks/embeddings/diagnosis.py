"""What lies behind a shift: the disease on the same modes, all dimensions, and the odd group."""

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.embeddings.comparisons import KsTests
from fairtest.checks.embeddings.linear_probe import MODES_TO_ORDER_BY, linear_probe
from fairtest.checks.embeddings.modes import EmbeddingModes, modes_of
from fairtest.core.shift_diagnosis import ModeShift, OddGroup, ShiftDiagnosis
from fairtest.data import Attribute, Dataset
from fairtest.stats.distributions import distributions
from fairtest.stats.intervals import Interval
from fairtest.stats.shift_band import Band, shift_band


def diagnose(
    context: CheckContext,
    modes: EmbeddingModes,
    tests: KsTests,
    band: Band,
    diseases: list[Attribute],
) -> ShiftDiagnosis:
    dataset = context.dataset
    by_disease = {disease.name: _by_disease(modes, dataset, disease) for disease in diseases}
    probe = linear_probe(modes_of(context, MODES_TO_ORDER_BY), dataset, tests.partition)
    return ShiftDiagnosis(
        modes=[
            ModeShift(
                mode=mode + 1,
                by_group=band.largest(mode=mode),
                by_disease={name: shifts[mode] for name, shifts in by_disease.items()},
            )
            for mode in range(modes.values.shape[1])
        ],
        probe_auc=probe.largest if probe else None,
        probe_group=probe.best_read if probe else None,
        probed_modes_only=modes.embeddings.projected,
        odd_group=odd_group(band, tests.present),
    )


def odd_group(band: Band, names: list[str]) -> OddGroup | None:
    """The one that surely differs from most others by over twice what any two of them surely do."""
    if band.large.sum() < 3:
        return None
    pairs = band.groups.pairs
    lows, compared = band.lows.max(axis=1), band.large[pairs].all(axis=1)
    for group in np.flatnonzero(band.large):
        own = (pairs == group).any(axis=1)
        rest = band.largest(pairs=np.flatnonzero(compared & ~own))
        if np.quantile(lows[compared & own], 0.5, method="lower") > 2 * rest.low:
            return OddGroup(group=names[group], among_the_rest=rest)
    return None


def _by_disease(modes: EmbeddingModes, dataset: Dataset, disease: Attribute) -> list[Interval]:
    def on_each_mode() -> list[Interval]:
        settings = dataset.config.statistics.model_dump(
            include={"seed", "resamples", "min_patients"}
        )
        band = shift_band(distributions(modes.values, disease.codes, dataset.patients), **settings)
        return [band.largest(mode=mode) for mode in range(modes.values.shape[1])]

    return dataset.remember((modes, "disease", disease.name, disease.groups), on_each_mode)
