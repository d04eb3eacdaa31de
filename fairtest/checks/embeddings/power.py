"""The power of an embedding shift."""

from collections.abc import Mapping

import numpy as np

from fairtest.checks.embeddings.modes import CONSTANT, modes_of
from fairtest.checks.power.context import PowerContext
from fairtest.checks.power.null_models import FEATURE_CORRELATION
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.power import PowerEstimate
from fairtest.core.precision import Precision, Term
from fairtest.stats.distributions import distributions
from fairtest.stats.power import Terms
from fairtest.stats.replicates import Replicates
from fairtest.stats.shift_band import Band, shift_band
from fairtest.stats.shift_power import RESAMPLES, null_shift
from fairtest.stats.tied_modes import Ties


def shift_precision(
    band: Band, ties: Ties | None, patients: Mapping[str, int], total: int
) -> Precision:
    """`patients` has the groups in the band's order."""
    return _precision(null_shift(band, ties)[2], patients, total)


def shift_power(context: PowerContext) -> PowerEstimate:
    assert context.by is not None
    null = context.null()
    dataset, config = null.dataset, null.dataset.config
    attribute, needed = dataset.attribute(context.by), config.statistics.min_patients
    modes = modes_of(null, config.embedding_shift.modes)
    if not np.ptp(modes.values, axis=0).any():
        return PowerEstimate(obstacle=f"{CONSTANT.capitalize()}.")
    counts = {
        name: len(np.unique(dataset.patients[attribute.codes == code]))
        for code, name in enumerate(attribute.groups)
    }
    small = [
        InsufficientSample(group=name, patients=count, needed=needed)
        for name, count in counts.items()
        if count < needed
    ]
    if len(counts) - len(small) < 2:
        return PowerEstimate(insufficient=small, obstacle="Fewer than two groups can be compared.")

    groups = distributions(modes.values, attribute.codes, dataset.patients)
    band = shift_band(groups, resamples=RESAMPLES, seed=config.statistics.seed, min_patients=needed)
    estimates, highs, terms = null_shift(band, modes.ties)
    names = [attribute.groups[code] for code in groups.codes]
    return PowerEstimate(
        Replicates.of_few(np.column_stack([estimates, 0 * highs, highs]), context.rng),
        _precision(terms, {name: counts[name] for name in names}, dataset.info.patients),
        small,
        assumption=context.assumed("modes that are well apart", "features", FEATURE_CORRELATION),
    )


def _precision(terms: Terms, patients: Mapping[str, int], total: int) -> Precision:
    own = Term.of_arrays(terms)
    return Precision(statistic="gap", terms=own, patients={**patients}, total=total, by_group=True)
