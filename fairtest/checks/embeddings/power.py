"""The outlook of an embedding shift."""

from dataclasses import replace

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.embeddings.modes import CONSTANT, modes_of
from fairtest.checks.power.estimate import BlocksAnywayError, Outlook
from fairtest.core.insufficient import InsufficientSample
from fairtest.gate.results import Planned
from fairtest.stats.distributions import distributions
from fairtest.stats.forecast_gate import Outcomes
from fairtest.stats.forecast_shift import RERUNS, shift_reruns
from fairtest.stats.shift_band import shift_band


def shift_outlook(finding: Planned, context: CheckContext, rng: np.random.Generator) -> Outlook:
    assert context.by is not None
    dataset, config = context.dataset, context.dataset.config
    attribute, needed = dataset.attribute(context.by), config.statistics.min_patients
    modes = modes_of(context, config.embedding_shift.modes)
    if not np.ptp(modes.values, axis=0).any():
        raise BlocksAnywayError(f"{CONSTANT.capitalize()}.")
    counts = {
        name: len(np.unique(dataset.patients[attribute.codes == code]))
        for code, name in enumerate(attribute.groups)
    }
    insufficient = [
        InsufficientSample(group=name, patients=count, needed=needed)
        for name, count in counts.items()
        if count < needed
    ]
    outlook = Outlook(finding, None, {"all": counts}, dataset.info.patients, insufficient)
    if len(counts) - len(insufficient) < 2:
        return outlook

    groups = distributions(modes.values, attribute.codes, dataset.patients)
    band = shift_band(groups, resamples=RERUNS, seed=config.statistics.seed, min_patients=needed)
    reruns = shift_reruns(band, modes.ties)
    names = [attribute.groups[code] for code in groups.codes]
    return replace(
        outlook,
        outcomes=Outcomes.of_highs(reruns.now() + (np.inf if insufficient else 0), rng),
        patients={"all": {name: counts[name] for name in names}},
        reruns=reruns,
    )
