"""What the few-shot checks show besides an estimate: fixed words, counts and curves."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairtest.checks.few_shot.design import Design
from fairtest.checks.few_shot.study import Study
from fairtest.core.charts import Series
from fairtest.core.measurement import Harm
from fairtest.core.notes import Note, RowsAsked, ShortPool
from fairtest.core.precision import Term
from fairtest.core.stored import Cell
from fairtest.stats.blocks import BlockEffect
from fairtest.stats.flips import Flips
from fairtest.stats.responses import Effect, Floats

BIASICL = "BiasICL (Xu et al., 2025)"
TERMS = (
    "Demonstrations, or shots, are the labelled examples in the prompt; queries are the cases "
    "that the model is then asked about."
)
SHIP_FIXED_EXAMPLES = (
    "Ship fixed examples that match the population's base rates (`fairtest.draw_examples`), "
    "as `examples` under [dataset], and get that prompt through the gap checks."
)
NEVER_NEGATIVE = (
    "An unanswered query is never counted as negative. It is estimated from the same query's "
    "answers to the other prompts, or left out if it was never answered."
)


def row_notes(study: Study, queries: NDArray[np.bool_], audited: int) -> list[Note]:
    """Where each of the `audited` rows went, unless all were among these `queries`."""
    asked, usable = len(np.unique(study.rows[queries])), int(study.candidate_counts.sum())
    unasked = "were not drawn ([few_shot] queries sets how many are)"
    fates = {
        "were set aside, by patient, to draw demonstrations from": audited - len(study.candidates),
        "have a label or a group that the config excludes": len(study.candidates) - usable,
        unasked if study.blocks is None else "were not drawn before the stop": usable - asked,
    }
    return [RowsAsked(audited, asked, fates)] if any(fates.values()) else []


def design_notes(study: Study, designs: Sequence[Design]) -> list[Note]:
    """Says where the pool was too short for a design."""
    notes: list[Note] = []
    for design in designs:
        lacking = {
            (study.groups[g], study.choices[a]): (study.available[g, a], design.wanted[g, a])
            for g, a in np.argwhere(design.wanted > study.available)
        }
        shown = [study.groups[g] for g in np.flatnonzero(design.wanted.any(axis=1))]
        notes += [ShortPool(lacking, shown, design.most_shots)] if lacking else []
    return notes


def group_counts(
    study: Study, queries: NDArray[np.bool_], more: Mapping[str, dict[str, Cell]]
) -> dict[str, dict[str, Cell]]:
    firsts = np.unique(study.rows[queries], return_index=True)[1]
    rows = np.bincount(study.codes[queries][firsts], minlength=len(study.groups))
    patients = study.patient_counts(queries)
    return {
        name: {
            **more.get(name, {}),
            "rows": int(rows[group]),
            "patients": patients[group],
            "rows_not_asked": int(study.candidate_counts[group] - rows[group]),
            "pool_rows": int(study.available[group].sum()),
        }
        for group, name in enumerate(study.groups)
    }


def with_interval(
    name: str, effect: Effect, within: tuple[float, float] = (-inf, inf)
) -> dict[str, Cell]:
    value, low, high = np.clip([effect.value, *effect.interval()], *within)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def series(name: str, x: Floats, points: Sequence[Effect], groups: Sequence[str] = ()) -> Series:
    """A response curve with 95% error bars. With `groups`, it is the gap between those two."""
    bars = [(point.value, *point.interval()) for point in points]
    y, low, high = np.clip(bars, -1 if groups else 0, 1).round(4).T.tolist()
    return Series(name=name, x=x.round(4).tolist(), y=y, low=low, high=high, groups=list(groups))


def surest_first(harms: Iterable[Harm]) -> list[Harm]:
    return sorted(harms, key=lambda harm: (harm.low, harm.estimate), reverse=True)


def noise_of(effect: Effect) -> Term:
    """For the sample size that a finding needs. What unanswered queries add is counted apart."""
    share = effect.share_of_error if isinstance(effect, BlockEffect) else 1
    critical = float(-ndtri(0.025 * share))
    return Term.of_margin(effect.margin() - effect.withheld, effect.error, critical)


def flip_cells(found: Flips) -> dict[str, Cell]:
    shares = {"flips": found.changed, "flips_when_asked_again": found.noise}
    return {**shares, **with_interval("share_changed", found.effect, within=(0, 1))}
