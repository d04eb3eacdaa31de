"""The study that an inconclusive few-shot finding needs, in patients and in settings."""

from collections.abc import Sequence
from math import ceil

from fairtest.checks.few_shot.evidence import stopped_early
from fairtest.checks.few_shot.study import Study
from fairtest.core.advice import Advice, Need
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.phrases import listed
from fairtest.stats.slopes import Comparison, Rule, largest
from fairtest.stats.study_size import blocks_to_pass, patients_of, size_to_pass


def study_advice(
    study: Study,
    effects: Sequence[Comparison],
    rule: Rule,
    limit: float,
    insufficient: Sequence[InsufficientSample],
    stopped_for: float | None,
) -> Advice | None:
    """`stopped_for` is the limit at which an adaptive study ended before its last look."""
    if largest(effects, rule).high <= limit:
        # Any other caveat names its own remedy.
        return Advice(insufficient=insufficient) if insufficient else None
    now = patients_of(effects)

    def need(harm: float) -> Need | None:
        if study.blocks is None:
            return _crossed_need(study, effects, rule, limit, harm)
        return _block_need(study, effects, rule, limit, harm)

    fair, half = need(0), need(limit / 2)
    obstacles = []
    if stopped_for not in (None, limit):
        obstacles.append(stopped_early(stopped_for, limit))
    if any(effect.withheld for each in effects for effect in each):
        obstacles.append("No larger study narrows what the unanswered queries could hide.")
    if lacking := _lacking(study, fair or half or Need()):
        obstacles.append(f"The table needs more patients of {listed(lacking)} first.")
    return Advice(fair, half, now, "query", insufficient=insufficient, obstacle=" ".join(obstacles))


def _crossed_need(
    study: Study, effects: Sequence[Comparison], rule: Rule, limit: float, harm: float
) -> Need | None:
    size = size_to_pass(effects, rule, limit, harm)
    if size is None:
        return None
    now = patients_of(effects)
    short = {name: size.patients for name, count in now.items() if count < size.patients}
    settings = {}
    if short:
        # Each group gets an equal share of the queries.
        settings["queries"] = max(
            ceil(len(study.queried(groups)) * size.patients / now[name])
            * len(study.groups)
            // len(groups)
            for name in short
            for groups in [_groups_of(study, name)]
        )
    if size.seeds > study.settings.seeds:
        settings["seeds"] = size.seeds
    return Need(short, settings=settings)


def _block_need(
    study: Study, effects: Sequence[Comparison], rule: Rule, limit: float, harm: float
) -> Need | None:
    assert study.blocks is not None
    now, allowed = patients_of(effects), int(study.blocks.max()) + 1
    each = max(len(study.queried(_groups_of(study, name))) for name in now) // allowed
    size = blocks_to_pass(effects, rule, limit, harm, each)
    if size is None:
        return None
    short = {name: size.patients for name, count in now.items() if count < size.patients}
    return Need(short, settings={"seeds": size.seeds} if size.seeds > allowed else {})


def _lacking(study: Study, need: Need) -> list[str]:
    """The groups of which the table cannot give the patients that are needed."""
    return [
        name
        for name, patients in need.groups.items()
        if patients > study.candidate_patients[_groups_of(study, name)].sum()
    ]


def _groups_of(study: Study, name: str) -> list[int]:
    """The one group of that name, or else all, where a check pools them."""
    return [study.groups.index(name)] if name in study.groups else list(range(len(study.groups)))
