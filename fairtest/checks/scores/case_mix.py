"""A gap with the groups' case mix made alike. It explains the raw gap, and never replaces it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.details import Details
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.predictions import Predictions
from fairtest.checks.scores.subdivision import columns_in, read_columns, subdivided
from fairtest.config.section import override
from fairtest.core.measurement import CaseMix
from fairtest.data import Attribute, Dataset
from fairtest.data.groups import joint_codes
from fairtest.stats.case_mix import Standardised, standardised
from fairtest.stats.intervals import Interval, differences_both_ways
from fairtest.stats.score_largest import Largest

LEAST_OVERLAP = 0.5
MOST_CELLS = 2000


def covariates_of(dataset: Dataset, by: str, adjust_for: Sequence[str] | None) -> list[Attribute]:
    """The keyword's, else the config's, less those that the groups are made of."""
    names = override(dataset.config.performance, adjust_for=adjust_for).adjust_for
    own = {name.casefold() for name in columns_in(dataset, dataset.attribute(by).name)}
    columns = read_columns(dataset, names, "adjust_for")
    return [column for column in columns if column.name.casefold() not in own]


def adjusted(predictions: Predictions, values: GroupValues, covariates: list[Attribute]) -> Details:
    compared = np.flatnonzero(values.reliable)
    if not covariates or len(compared) < 2:
        return Details()
    in_groups = np.isin(values.attribute.codes, compared)
    is_known = np.all([each.codes >= 0 for each in covariates], axis=0)
    cells = _cells(values, covariates, in_groups & is_known)
    obstacle: Literal["overlap", "patients", "strata"] | None = "strata"
    overlap, gap, is_reversed = np.nan, Interval(np.nan, np.nan, np.nan), False
    if len(cells.groups) <= MOST_CELLS:
        (in_cells,) = subdivided(predictions, values, [cells])
        # Sensitivity is adjusted among the positive cases, and false alarms among the negative.
        parts = [_standardised(values, each) for each in in_cells.parts or [in_cells]]
        overlap = min(part.overlap for part in parts)
        is_measurable = min(part.patients.min() for part in parts) >= values.min_patients
        obstacle = "overlap" if overlap < LEAST_OVERLAP else None if is_measurable else "patients"
        if is_measurable:
            groups = parts[0].groups - parts[1].groups if parts[1:] else parts[0].groups
            pairs, span = differences_both_ways(groups), float(np.ptp(values.metric.range))
            every_pair = np.ones(len(pairs.value), bool)
            gap = Largest(pairs, every_pair, (0, span), values.families).interval
            raw = values.estimates.value[compared]
            is_reversed = gap.low > 0 and raw[groups.value.argmin()] > raw[groups.value.argmax()]
    mix = CaseMix(
        covariates=[each.name for each in covariates],
        overlap=overlap,
        obstacle=obstacle,
        is_reversed=bool(is_reversed),
        groups_left_out=[values.names[group] for group in np.flatnonzero(~values.reliable)],
        rows_left_out=int((in_groups & ~is_known).sum()),
        **gap._asdict(),
    )
    return Details(
        case_mix=mix,
        facts={"adjusted": mix.estimate, "adjusted_low": mix.low, "adjusted_high": mix.high},
        settings={"adjust_for": mix.covariates},
    )


def _cells(values: GroupValues, covariates: list[Attribute], rows: NDArray[np.bool_]) -> Attribute:
    """A group for each reliable group in each stratum, whether or not it has rows there."""
    strata = joint_codes([each.codes[rows] for each in covariates])
    count = int(strata.max(initial=0)) + 1
    place = values.reliable.cumsum() - 1
    codes = np.full(len(rows), -1)
    codes[rows] = place[values.attribute.codes[rows]] * count + strata
    return Attribute("strata", tuple(map(str, range(count * (place[-1] + 1)))), codes)


def _standardised(values: GroupValues, cells: GroupValues) -> Standardised:
    tallies, groups = cells.tallies, int(values.reliable.sum())
    carrying = np.min([values.tallies.sizes(kind).carrying for kind in cells.needs], axis=0)
    rows = tallies.cases.resamples.totals(
        tallies.cases.patients, *(tallies.cases.by_group(tallies.kinds[k]) for k in cells.needs)
    )
    return standardised(
        cells.derived(lambda each: each),
        np.min(rows, axis=0).reshape(len(rows[0]), groups, -1),
        tallies.effective(*cells.needs).reshape(groups, -1),
        carrying[values.reliable] if cells.metric.range == (0, 1) else None,
    )
