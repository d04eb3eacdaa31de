"""Each group's value with the case mix made alike: a weighted mean over strata."""

from dataclasses import dataclass, replace

import numpy as np

from fairtest.stats.intervals import Estimates, Floats, padded, rates
from fairtest.stats.score_tallies import ratio


@dataclass(frozen=True, repr=False)
class Standardised:
    groups: Estimates
    """NaN if no stratum holds every group."""
    patients: Floats
    """How many patients of equal weight each group's value rests on."""
    overlap: float
    """The share of the comparison's weight that is left: 1 if the groups' mix is the same."""


def standardised(
    cells: Estimates, rows: Floats, effective: Floats, carrying: Floats | None
) -> Standardised:
    """A stratum weighs 1 / sum(1 / rows) over the groups, so nothing unless it holds them all.

    `rows` is by resample (the sample first), group and stratum: each resample finds the weights
    again. `effective` has the cells' effective patients, and `cells` the same order, flattened.
    For a value from 0 to 1, `carrying` has each group's patients who carry its variance.
    """
    shape = rows.shape[1:]
    value = cells.value.reshape(shape)
    with np.errstate(divide="ignore"):
        weights = ~np.isnan(value).any(axis=0) / (1 / rows).sum(axis=1)
        unadjusted = 1 / (1 / rows[0].sum(axis=1)).sum()
    shares = ratio(weights, weights.sum(axis=1, keepdims=True))

    def mean(of_cells: Floats) -> Floats:
        found: Floats = np.nan_to_num(of_cells.reshape(shape)) @ shares[0]
        return found

    redrawn = np.nan_to_num(value) + cells.noise.reshape(-1, *shape)
    # A user's function is given fewer resamples.
    resampled = np.einsum("rgs,rs->rg", redrawn, shares[1 : len(redrawn) + 1])
    patients = np.nan_to_num(1 / (shares[0] ** 2 / np.maximum(effective, 1)).sum(axis=1))
    if carrying is not None:
        groups = rates(np.clip(mean(value), 0, 1), resampled, patients, carrying)
    else:
        none = np.zeros(len(value))
        groups = padded(Estimates.of(mean(value), resampled), patients, none, none)
    groups = replace(groups, bias_below=mean(cells.bias_below), bias_above=mean(cells.bias_above))
    return Standardised(groups, patients, float(weights[0].sum() / unadjusted) if unadjusted else 0)
