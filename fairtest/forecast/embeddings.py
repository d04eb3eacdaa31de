"""The outlook of an embedding shift."""

from dataclasses import replace

import numpy as np

from fairtest.checks.embeddings.modes import CONSTANT, modes_of
from fairtest.checks.examination import Examination
from fairtest.forecast.outlook import BlocksAnywayError, Outlook
from fairtest.gate.results import Planned
from fairtest.shortage import Shortage
from fairtest.stats.distributions import distributions
from fairtest.stats.forecast_gate import Outcomes
from fairtest.stats.forecast_shift import RERUNS, shift_reruns
from fairtest.stats.shift_band import shift_band


def shift_outlook(finding: Planned, exam: Examination, rng: np.random.Generator) -> Outlook:
    assert exam.by is not None
    dataset, config = exam.dataset, exam.dataset.config
    attribute, needed = dataset.attribute(exam.by), config.statistics.min_patients
    modes = modes_of(exam, config.embedding_shift.modes)
    if not np.ptp(modes.values, axis=0).any():
        raise BlocksAnywayError(f"{CONSTANT.capitalize()}.")
    counts = {
        name: len(np.unique(dataset.patients[attribute.codes == code]))
        for code, name in enumerate(attribute.groups)
    }
    shortages = [
        Shortage(group=name, patients=count, needed=needed)
        for name, count in counts.items()
        if count < needed
    ]
    outlook = Outlook(finding, None, {"all": counts}, dataset.info.patients, shortages)
    if len(counts) - len(shortages) < 2:
        return outlook

    groups = distributions(modes.values, attribute.codes, dataset.patients)
    band = shift_band(groups, resamples=RERUNS, seed=config.statistics.seed, min_patients=needed)
    reruns = shift_reruns(band, modes.ties)
    names = [attribute.groups[code] for code in groups.codes]
    return replace(
        outlook,
        outcomes=Outcomes.of_highs(reruns.now() + (np.inf if shortages else 0), rng),
        patients={"all": {name: counts[name] for name in names}},
        reruns=reruns,
    )
