"""The power of an embedding shift."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fairtest.checks.embeddings.modes import CONSTANT, GroupSizes, modes_of
from fairtest.checks.power.context import PowerContext
from fairtest.checks.power.null_models import FEATURE_CORRELATION
from fairtest.core.notes import Assumed
from fairtest.core.power import PowerEstimate
from fairtest.core.precision import Precision, Term
from fairtest.stats.distributions import distributions
from fairtest.stats.power import Terms
from fairtest.stats.replicates import Replicates
from fairtest.stats.shift_band import Band, shift_band
from fairtest.stats.shift_power import RESAMPLES, null_shift
from fairtest.stats.tied_modes import Ties

ASSUMED = Assumed(words="modes that are well apart", correlation=(FEATURE_CORRELATION, "features"))


def shift_precision(
    band: Band, ties: Ties | None, patients: Mapping[str, int], total: int
) -> Precision:
    """`patients` has the groups in the band's order."""
    return _precision(null_shift(band, ties)[2], patients, total)


def shift_power(context: PowerContext) -> PowerEstimate:
    assert context.by is not None
    null = context.null()
    dataset, config = null.dataset, null.dataset.config
    attribute, modes = dataset.attribute(context.by), modes_of(null, config.embedding_shift.modes)
    if modes.is_constant:
        return PowerEstimate(obstacle=CONSTANT)
    sizes, needed = GroupSizes.of(dataset, attribute), config.statistics.min_patients
    obstacle = [*modes.unmeasured, *modes.caveats, ""][0]
    if obstacle or len(sizes.patients) - len(sizes.insufficient) < 2:
        return PowerEstimate(insufficient=sizes.insufficient, obstacle=obstacle)

    groups = distributions(modes.values, attribute.codes, dataset.patients)
    band = shift_band(groups, resamples=RESAMPLES, seed=config.statistics.seed, min_patients=needed)
    estimates, highs, terms = null_shift(band, modes.ties)
    names = [attribute.groups[code] for code in groups.codes]
    return PowerEstimate(
        Replicates.of_few(np.column_stack([estimates, 0 * highs, highs]), context.rng),
        _precision(terms, {name: sizes.patients[name] for name in names}, sizes.total),
        sizes.insufficient,
        assumption=context.assumed(ASSUMED),
    )


def _precision(terms: Terms, patients: Mapping[str, int], total: int) -> Precision:
    """A real shift stands out at one place, so that only about half of the bias adds to it."""
    real = replace(terms, bias_below=terms.bias_below / 2, bias_above=terms.bias_above / 2)
    null = Precision(
        statistic="gap",
        terms=Term.of_arrays(terms),
        patients={**patients},
        total=total,
        by_group=True,
    )
    return null.model_copy(update={"terms": Term.of_arrays(real), "others": [null]})
