"""The outlook of a check on prompts, from the check itself run on an imagined fair model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtest.checks.power.estimate import Outlook, PatientsNeeded
from fairtest.core.advice import Advice, Need
from fairtest.core.result import Result
from fairtest.gate.results import Planned
from fairtest.stats.forecast import POWER
from fairtest.stats.forecast_gate import Outcomes


def few_shot_outlook(
    finding: Planned, reruns: Sequence[Result], rng: np.random.Generator
) -> Outlook:
    """`reruns` must have taken every look, or their intervals would all end near the limit."""
    first = reruns[0]
    measured = sorted((each for each in reruns if each.measured), key=lambda each: each.high or 0)
    outlook = Outlook(finding, None, insufficient=first.insufficient)
    if len(measured) < POWER * len(reruns):
        obstacle = next(each for each in reruns if not each.measured).unmeasured
        return replace(outlook, obstacle=" ".join(obstacle[:1]))
    estimates, highs = np.array([(each.estimate, each.high) for each in measured], float).T
    outcomes = Outcomes.like(estimates, highs, rng)
    if first.caveats:
        outcomes = replace(outcomes, highs=outcomes.highs + np.inf)
        return replace(outlook, outcomes=outcomes, obstacle=first.caveats[0])
    outlook = replace(outlook, outcomes=outcomes)
    if outlook.chance >= POWER:
        return replace(outlook, study=PatientsNeeded())
    return replace(outlook, study=_study(measured, outlook.limit))


def _study(reruns: Sequence[Result], limit: float) -> PatientsNeeded | None:
    """What the audit would advise, in the middle one of the reruns that do not pass."""
    undecided = [each for each in reruns if each.is_beyond(each.high, limit)] or reruns
    middle = undecided[len(undecided) // 2]
    advice = middle.advise(limit) if middle.advise else None
    if not isinstance(advice, Advice) or not advice.fair:
        return None

    def each_group(need: Need) -> dict[str, int]:
        return {**advice.now, **need.groups}

    half = sum(each_group(advice.half).values()) if advice.half else None
    groups = each_group(advice.fair)
    return PatientsNeeded((sum(groups.values()), half), {"query": groups}, advice.fair.settings)
