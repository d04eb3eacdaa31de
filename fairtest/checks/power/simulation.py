"""The power of any check, from running it on null models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtest.checks.power.context import PowerContext
from fairtest.core.insufficient import worded
from fairtest.core.notes import Note
from fairtest.core.power import PowerEstimate
from fairtest.core.result import Result
from fairtest.stats.power import POWER
from fairtest.stats.replicates import Replicates

SIMULATIONS = 20


def simulated_power(context: PowerContext) -> PowerEstimate:
    """For a check that reads scores, per-case values or embeddings, or that takes no model."""
    results = []
    for draw in range(SIMULATIONS if "model" in context.check.per else 1):
        null = replace(context, copies={}).null(draw)
        results.append(context.run(null.model, null.dataset))
    return power_of_results(context, results, context.assumed_of_scores)


def power_of_results(
    context: PowerContext, results: Sequence[Result], assumption: Note = ""
) -> PowerEstimate:
    """From a fair model's results in several audits, none of which stopped early."""
    first, measured = results[0], [each for each in results if each.measured]
    estimate = PowerEstimate(insufficient=first.insufficient, assumption=assumption)
    if len(measured) < POWER * len(results):
        reasons = [reason for each in results for reason in each.unmeasured]
        reasons += [] if first.insufficient else ["Nothing would be measured."]
        return replace(estimate, obstacle=" ".join(reasons[:1]))
    intervals = np.array([(each.estimate, each.low, each.high) for each in measured], float)
    if first.higher_is_better:
        intervals = -intervals[:, [0, 2, 1]]
    widths = intervals[:, 2] - intervals[:, 0]
    typical = measured[int(np.argsort(widths)[len(widths) // 2])]
    of_small_groups = worded(typical.insufficient)
    return replace(
        estimate,
        replicates=Replicates.of_few(intervals, context.rng),
        precision=typical.precision,
        obstacle=next((each for each in typical.caveats if each not in of_small_groups), ""),
    )
