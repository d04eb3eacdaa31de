"""A gap with the groups' case mix made alike. It explains the raw gap, and never replaces it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.subdivision import columns_in, read_columns, subdivided
from fairtest.config.section import override
from fairtest.core.measurement import CaseMix
from fairtest.core.metrics import Metric
from fairtest.core.metrics.binary import FPR, TPR, YOUDEN_J
from fairtest.core.phrases import listed
from fairtest.data import Attribute
from fairtest.data.groups import joint_codes
from fairtest.stats.case_mix import Standardised, standardised
from fairtest.stats.intervals import differences_both_ways
from fairtest.stats.score_largest import Largest

LEAST_OVERLAP = 0.5
MOST_CELLS = 2000


def covariates_of(context: CheckContext, adjust_for: Sequence[str] | None) -> list[Attribute]:
    """The keyword's, else the config's, less those that the groups are made of."""
    assert context.by is not None
    dataset = context.dataset
    names = override(dataset.config.performance, adjust_for=adjust_for).adjust_for
    own = {name.casefold() for name in columns_in(dataset, dataset.attribute(context.by).name)}
    columns = read_columns(dataset, names, "adjust_for")
    return [column for column in columns if column.name.casefold() not in own]


def add_adjusted(found: dict[str, Any], values: GroupValues, covariates: list[Attribute]) -> None:
    """Put the adjusted gap among the fields of a result."""
    compared = np.flatnonzero(values.reliable)
    if not covariates or not values.has_estimate or len(compared) < 2:
        return
    in_groups = np.isin(values.performance.sitting.attribute.codes, compared)
    is_known = np.all([each.codes >= 0 for each in covariates], axis=0)
    mix = CaseMix(
        covariates=[each.name for each in covariates],
        groups_left_out=[values.names[group] for group in np.flatnonzero(~values.reliable)],
        rows_left_out=int((in_groups & ~is_known).sum()),
    )
    found["facts"] |= dict.fromkeys(("adjusted", "adjusted_low", "adjusted_high"))
    found["settings"]["adjust_for"] = mix.covariates
    cells = _cells(values, covariates, in_groups & is_known)
    if len(cells.groups) > MOST_CELLS:
        found["case_mix"] = mix.model_copy(update={"obstacle": "strata"})
        return

    (in_cells,) = subdivided(values, [cells])
    # Sensitivity is adjusted among the positive cases, and false alarms among the negative ones.
    metrics = (TPR, FPR) if values.metric is YOUDEN_J else (values.metric,)
    parts = [_adjusted(values, in_cells, metric) for metric in metrics]
    overlap = min(part.overlap for part in parts)
    is_measurable = min(part.patients.min() for part in parts) >= values.min_patients
    update: dict[str, Any] = {"overlap": overlap, "obstacle": None if is_measurable else "patients"}
    if overlap < LEAST_OVERLAP:
        update["obstacle"] = "overlap"
        found["notes"].append(f"The groups overlap too little in {listed(mix.covariates)}.")
    if is_measurable:
        groups = parts[0].groups - parts[1].groups if parts[1:] else parts[0].groups
        pairs, widest = differences_both_ways(groups), float(np.ptp(values.metric.range))
        every_pair, families = np.ones(len(pairs.value), bool), values.performance.families
        gap = Largest(pairs, every_pair, (-widest, widest), families).interval
        found["facts"] |= {
            "adjusted": gap.estimate,
            "adjusted_low": max(gap.low, 0.0),
            "adjusted_high": gap.high,
        }
        raw = values.estimates.value[compared]
        ends = [groups.value.argmin(), groups.value.argmax()]
        update["is_reversed"] = bool(gap.low > 0 and raw[ends[0]] > raw[ends[1]])
    found["case_mix"] = mix.model_copy(update=update)


def _cells(values: GroupValues, covariates: list[Attribute], rows: NDArray[np.bool_]) -> Attribute:
    """A group for each reliable group in each stratum, whether or not it has rows there."""
    strata = joint_codes([each.codes[rows] for each in covariates])
    count = int(strata.max(initial=0)) + 1
    place = values.reliable.cumsum() - 1
    codes = np.full(len(rows), -1)
    codes[rows] = place[values.performance.sitting.attribute.codes[rows]] * count + strata
    return Attribute("strata", tuple(map(str, range(count * (place[-1] + 1)))), codes)


def _adjusted(values: GroupValues, in_cells: GroupValues, metric: Metric) -> Standardised:
    cells = replace(in_cells, metric=metric)
    tallies, groups = cells.performance.tallies, int(values.reliable.sum())
    heavy = np.min([values.performance.tallies.sizes(k).heavy for k in cells.needs], axis=0)
    rows = tallies.cases.resamples.totals(
        tallies.cases.patients, *(tallies.cases.by_group(tallies.kinds[k]) for k in cells.needs)
    )
    return standardised(
        cells.figures(lambda each: each),
        np.min(rows, axis=0).reshape(len(rows[0]), groups, -1),
        tallies.effective(*cells.needs).reshape(groups, -1),
        heavy[values.reliable] if metric.range == (0, 1) else None,
    )
