"""The few-shot checks' sentences, figures and curves."""

from collections.abc import Sequence
from math import ceil, inf

import numpy as np

from fairtest.details import Cell, Series
from fairtest.icl.design import Design
from fairtest.icl.study import Study
from fairtest.stats.advice import NO_PRACTICAL_SAMPLE
from fairtest.stats.responses import Effect, Floats
from fairtest.stats.slopes import Comparison, Rule, largest
from fairtest.stats.study_size import size_to_settle


def _with_and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def row_notes(study: Study, audited: int) -> list[str]:
    """Where each of the `audited` rows went, unless all were asked."""
    asked, usable = len(study.rows), int(study.candidate_counts.sum())
    fates = {
        "were set aside, by patient, to draw demonstrations from": audited - len(study.candidates),
        "have a label or a group that the config excludes": len(study.candidates) - usable,
        "were not drawn ([few_shot] queries sets how many are)": usable - asked,
    }
    rest = "; ".join(f"{count:,} {fate}" for fate, count in fates.items() if count)
    return [f"Of {audited:,} rows, {asked:,} are the queries; {rest}."] if rest else []


def design_notes(study: Study, designs: Sequence[Design]) -> list[str]:
    """Says where the pool was too short for a design."""
    notes = []
    for design in designs:
        short = [
            f"{study.available[group, answer]} rows of {study.groups[group]} answered "
            f"{study.choices[answer]!r} where {design.wanted[group, answer]} are needed"
            for group, answer in np.argwhere(design.wanted > study.available)
        ]
        if short:
            shown = [study.groups[g] for g in np.flatnonzero(design.wanted.any(axis=1))]
            notes.append(
                f"The demonstration pool is short: it has {_with_and(short)}. The whole design "
                f"for {_with_and(shown)} was shrunk to at most {design.most_shots} "
                "demonstrations a prompt, and the line is fitted to the prompts as they were."
            )
    return notes


def group_figures(study: Study, more: dict[str, dict[str, Cell]]) -> dict[str, dict[str, Cell]]:
    return {
        name: {
            **more.get(name, {}),
            "rows": int((study.codes == group).sum()),
            "patients": study.patient_count(group),
            "rows_not_asked": int(study.candidate_counts[group] - (study.codes == group).sum()),
            "pool_rows": int(study.available[group].sum()),
        }
        for group, name in enumerate(study.groups)
    }


def with_interval(
    name: str, effect: Effect, scale: float = 1, within: tuple[float, float] = (-inf, inf)
) -> dict[str, Cell]:
    value, low, high = np.clip(scale * np.array([effect.value, *effect.interval()]), *within)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def series(name: str, x: Floats, points: Sequence[Effect], floor: float = 0) -> Series:
    """A response curve with 95% error bars. Responses lie between `floor` and 1."""
    bars = [(point.value, *point.interval()) for point in points]
    y, low, high = np.clip(bars, floor, 1).round(4).T.tolist()
    return Series(name=name, x=x.round(4).tolist(), y=y, low=low, high=high)


def advice(study: Study, effects: Sequence[Comparison], rule: Rule, limit: float) -> str | None:
    """What would settle an inconclusive verdict: more queries, more seeds, both or nothing."""
    bounds = largest(effects, rule)
    if bounds.high <= limit:
        return None  # only a caveat stands in the way, and it names its own remedy
    size = size_to_settle(effects, rule, limit)
    if size is None:
        if any(effect.withheld for each in effects for effect in each):
            return "More queries or seeds would not settle this until the model answers them all."
        return NO_PRACTICAL_SAMPLE
    now = {part.group: part.patients for each in effects for e in each for part in e.queries}
    short = [f"{name} (now {count:,})" for name, count in now.items() if count < size.patients]
    needs, keys, lacking = [], [], ""
    if short:
        where = f"each of {_with_and(short)}" if len(short) > 1 else short[0]
        needs.append(f"about {size.patients:,} query patients in {where}")
        queries, lacking = _queries_for(study, now, size.patients)
        keys.append(f"queries = {queries}")
    if size.seeds > study.settings.seeds or not short:
        seeds = max(size.seeds, study.settings.seeds + 1)
        needs.append(f"{seeds} seeds (now {study.settings.seeds})")
        keys.append(f"seeds = {seeds}")
    return (
        f"If the estimate holds, {', with '.join(needs)} would settle it 4 times in 5. "
        f"Set {' and '.join(keys)} under [few_shot].{lacking}"
    )


def _queries_for(study: Study, now: dict[str, int], patients: int) -> tuple[int, str]:
    """The setting that gives each group `patients`, and a sentence if the table has too few."""
    most, lacking = 0, []
    for name, count in now.items():
        groups = [study.groups.index(name)] if name in study.groups else range(len(study.groups))
        rows = ceil(len(study.queried(groups)) * max(patients / count, 1))
        # Each group gets an equal share of the queries.
        most = max(most, rows * len(study.groups) // len(groups))
        if rows > study.candidate_counts[list(groups)].sum():
            lacking.append(name)
    return most, f" The table needs more patients of {_with_and(lacking)} first." if lacking else ""
