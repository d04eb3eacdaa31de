"""The slice that nobody named: a search whose bound allows for having searched."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from fairtest.checks.context import CheckContext, check_context
from fairtest.checks.scores.group_values import GroupValues, with_bounds
from fairtest.checks.scores.measuring import measure_sitting, refuse_wrong_label
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.performance import Sitting
from fairtest.checks.scores.reading import Reading, judge_reading
from fairtest.checks.scores.subdivision import read_columns, subdivided
from fairtest.config.section import override
from fairtest.core.errors import InputError
from fairtest.core.measurement import Harm
from fairtest.core.metrics import Metric, as_metric
from fairtest.core.phrases import counted, listed, quoted
from fairtest.core.result import Result
from fairtest.data import Attribute
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.intervals import Estimates
from fairtest.stats.score_largest import Largest

FEWEST_PATIENTS = 30
MOST_COLUMNS = 20
MOST_SLICES = 3000
MOST_SHOWN = 7
EVERYONE = "all patients"


def worst_slice(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    metric: Metric | str = "tpr",
    label: str | None = None,
    over: Sequence[str] | None = None,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
) -> Result:
    """How far the worst slice falls short of the value over all patients.

    A slice is one value of a column, or of each of two, with at least 30 patients of the kind
    that the metric needs. `over` defaults to the config's `slice_over`, and then to its `groups`.
    `facts["slice"]` is the surest shortfall, and may be chance unless `low` is above 0.
    """
    chosen = as_metric(metric)
    with check_context("worst_slice", model, dataset, label=label) as context:
        refuse_wrong_label(context, chosen)
        rows = context.dataset
        fewest = max(FEWEST_PATIENTS, rows.config.statistics.min_patients)
        columns = _columns(context, over)
        partitions, possible = _partitions(columns, fewest)
        config = aimed_at(rows.config.performance, target_fpr, target_tpr)
        everyone = rows.remember(
            EVERYONE, lambda: Attribute(EVERYONE, (EVERYONE,), np.zeros(len(rows), np.intp))
        )

        def judge(reading: Reading) -> Result:
            overall = measure_sitting(Sitting(context, reading, everyone, config), chosen)
            unmeasured = reading.unmeasured + overall.performance.unmeasured
            found = overall.fields()
            found.update(summary="", insufficient=[], unmeasured=unmeasured)
            found["facts"]["slice"] = None
            names = [column.name for column in columns]
            found["settings"] |= {"metric": chosen.name, "over": names, "min_patients": fewest}
            if not overall.performance.is_blind:
                _add_search(found, overall, partitions, possible, fewest)
            return context.result(**found, quantity="shortfall of the worst slice")

        return judge_reading(context, chosen, judge)


def _columns(context: CheckContext, over: Sequence[str] | None) -> list[Attribute]:
    dataset = context.dataset
    names = override(dataset.config.performance, slice_over=over).slice_over
    key = "slice_over" if over is None else "over"
    columns = read_columns(dataset, dataset.attributes if names is None else names, key)
    if not 0 < len(columns) <= MOST_COLUMNS:
        raise InputError(
            f"worst_slice searches 1 to {MOST_COLUMNS} columns, not {len(columns)}. Name them "
            'with over=["sex", "site"], or with `slice_over` under [performance].'
        )
    return columns


def _partitions(columns: list[Attribute], fewest: int) -> tuple[list[Attribute], int]:
    """For each column and each pair, its slices with enough rows; and how many have any."""
    partitions, possible = [], 0
    for some in (*combinations(columns, 1), *combinations(columns, 2)):
        # Shifted by one, so that rows which a column excludes have a place too.
        shape = [len(column.groups) + 1 for column in some]
        joint = np.ravel_multi_index([column.codes + 1 for column in some], shape)
        sizes = np.bincount(joint, minlength=np.prod(shape))
        values = np.array(np.unravel_index(np.arange(len(sizes)), shape)).T - 1
        sizes[(values < 0).any(axis=1)] = 0
        possible += int(np.count_nonzero(sizes))
        is_kept = sizes >= fewest
        names = tuple(
            " & ".join(f"{c.name} = {c.groups[v]}" for c, v in zip(some, each, strict=True))
            for each in values[is_kept]
        )
        codes = np.where(is_kept, is_kept.cumsum() - 1, -1)[joint]
        partitions += [Attribute("slice", names, codes)] if names else []
    if (count := sum(len(each.groups) for each in partitions)) > MOST_SLICES:
        raise InputError(
            f"These columns make {count:,} slices, and the limit is {MOST_SLICES:,}. Search fewer "
            "columns, or combine their values with `merge` or `bands` under [dataset]."
        )
    return partitions, possible


def _add_search(
    found: dict[str, Any],
    overall: GroupValues,
    partitions: list[Attribute],
    possible: int,
    fewest: int,
) -> None:
    metric = overall.metric
    parts = list(subdivided(overall, partitions))
    patients = np.concatenate([[], *(np.min([*p.patients.values()], axis=0) for p in parts)])
    is_defined = np.concatenate([[], *(part.defined for part in parts)]).astype(bool)
    searched = np.flatnonzero((patients >= fewest) & is_defined & overall.defined)
    kinds = " and ".join("patients" if k == "all" else f"{k} patients" for k in overall.needs)
    found["facts"]["slices_searched"] = len(searched)
    if not len(searched):
        found["unmeasured"].append(f"No slice has {fewest} {kinds} and a value of {metric.title}.")
        return
    if len(searched) < possible:
        found["remarks"].append(
            f"worst_slice passed over {possible - len(searched):,} of the "
            f"{counted(possible, 'slice')} of {listed(found['settings']['over'])}"
            f"{f' for {label}' if (label := overall.performance.sitting.context.label) else ''}, "
            f"with fewer than {fewest} {kinds}."
        )
    if undefined := int(((patients >= fewest) & ~is_defined).sum()):
        found["caveats"].append(f"{metric.title} is undefined in {counted(undefined, 'slice')}.")

    every_name = [name for partition in partitions for name in partition.groups]
    names = [every_name[place] for place in searched]
    slices = _joined([part.figures(lambda each: each) for part in parts]).take(searched)
    whole = overall.figures(overall.badness)
    # The overall value holds the slice's own patients, so the slice's widening serves both.
    whole = replace(whole, unseen_below=np.zeros(1), unseen_above=np.zeros(1))
    widest = float(np.ptp(metric.range))
    reliable = np.ones(len(searched), bool)
    shortfalls = Largest(overall.badness(slices) - whole, reliable, (-widest, widest))
    estimate, low, high = shortfalls.interval
    largest_first = np.argsort(-shortfalls.figures.value, kind="stable")
    order = shortfalls.surest_first if low > 0 else largest_first

    columns = with_bounds(metric.name, slices, metric.range)
    columns["patients_counted"] = patients[searched].astype(np.intp)
    deciding = dict.fromkeys([order[0], largest_first[0]])
    shown = list(dict.fromkeys([*deciding, *largest_first]))[:MOST_SHOWN]
    own = {key: cell for key, cell in found["groups"][EVERYONE].items() if key in columns}
    own["patients_counted"] = int(np.min([*overall.patients.values()]))
    said = [f"{quoted(names[place])} {slices.value[place]:z.2f}" for place in deciding]
    found["facts"]["slice"] = names[order[0]]
    found |= {
        "estimate": max(estimate, 0.0),
        "low": max(low, 0.0),
        "high": max(high, 0.0),
        "summary": ", ".join([f"overall {overall.estimates.value[0]:z.2f}", *said]),
        "groups": {EVERYONE: own}
        | {names[place]: {key: each[place] for key, each in columns.items()} for place in shown},
        "harms": [
            Harm(group=names[place], against=EVERYONE, **shortfalls.of(place)._asdict())
            for place in order
        ],
        "p_beyond": shortfalls.p_beyond,
    }


def _joined(parts: list[Estimates]) -> Estimates:
    arrays = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
    return Estimates(**{name: np.concatenate(each, axis=-1) for name, each in arrays.items()})
