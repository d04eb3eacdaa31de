"""Each group's distribution function on each mode, and how patients make them vary."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Variances are read at this many points of a distribution function; the last lies above all rows.
GRID = 16
MOST_LEVERAGE = 0.99


@dataclass(frozen=True, repr=False)
class Distributions:
    """The groups that have rows, in an order that follows their values and not their names."""

    codes: list[int]
    """Each group's code in the input."""
    values: list[Floats]
    """Per group: modes x rows, each mode sorted."""
    patients: Codes
    effective_patients: Floats
    """Kish's number: as many patients with equal shares of the rows would be as precise."""
    pairs: Codes
    statistics: Floats
    """Pairs x modes: the exact Kolmogorov-Smirnov statistic."""
    curves: Floats
    """Groups x modes x grid: the distribution functions."""
    products: csr_array
    """(Groups x modes x grid), twice: the sum over patients of the products of their histograms.
    Sparse, since only a patient with rows in two groups ties those groups together."""
    clustered: bool
    """Whether any patient has several rows."""

    def moments(self, group: int) -> Floats:
        """(Modes x grid) x (groups x modes x grid): the sum over patients of the products of their
        parts of one group's curves and of every group's."""
        size = self.curves[group].size
        products = self.products[group * size : (group + 1) * size].toarray()
        moments = np.reshape(products, (*self.curves.shape[1:], *self.curves.shape))
        rows = np.array([values.shape[1] for values in self.values])
        return np.asarray(moments.cumsum(1).cumsum(4) / (rows[group] * rows)[:, None, None])

    def variance_of_difference(self, centres_a: Floats, centres_b: Floats) -> Floats:
        """Pairs x modes x grid: the variance of the difference between two curves, with patients
        as the unit, if the curves' true values were the centres."""
        a, b = self.pairs.T
        return np.maximum(
            self._covariance(a, a, centres_a, centres_a)
            + self._covariance(b, b, centres_b, centres_b)
            - 2 * self._covariance(a, b, centres_a, centres_b),
            0,
        )

    def _covariance(self, a: Codes, b: Codes, centres_a: Floats, centres_b: Floats) -> Floats:
        alike, with_last = self._moments_within_modes
        return np.asarray(
            alike[a, b]
            - centres_b * with_last[a, b]
            - centres_a * with_last[b, a]
            + centres_a * centres_b * alike[a, b, :, -1:]
        )

    @cached_property
    def _moments_within_modes(self) -> tuple[Floats, Floats]:
        """Groups x groups x modes x grid: each point's moment with the same point of the other
        group's curve, and with its last."""
        alike, with_last = np.empty((2, len(self.codes), *self.curves.shape))
        for group in range(len(self.codes)):
            moments = self.moments(group)
            alike[group] = np.einsum("mtbmt->bmt", moments)
            with_last[group] = np.einsum("mtbm->bmt", moments[..., -1])
        return alike, with_last


def distributions(modes: Floats, codes: Codes, patients: Codes) -> Distributions:
    """Compare the groups of `codes` on each column of `modes`. Rows with code -1 are left out."""
    members = {int(code): np.flatnonzero(codes == code) for code in np.unique(codes[codes >= 0])}
    ordered = {code: np.sort(modes[rows].T + 0.0) for code, rows in members.items()}
    by_patient = {
        code: np.unique(patients[rows], return_inverse=True, return_counts=True)[1:]
        for code, rows in members.items()
    }
    sizes = {code: counts for code, (_, counts) in by_patient.items()}
    order = sorted(members, key=lambda c: (len(sizes[c]), len(members[c]), ordered[c].tobytes()))
    values = [ordered[code] for code in order]
    pairs = np.array(list(combinations(range(len(order)), 2)), dtype=np.intp).reshape(-1, 2)

    rows = np.concatenate([members[code] for code in order])
    group_rows = np.array([len(members[code]) for code in order])
    cells = _cells(modes[rows], values, np.repeat(np.arange(len(order)), group_rows))
    shape = (len(order), modes.shape[1], GRID)
    counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
    shares = np.concatenate([sizes[c][by_patient[c][0]] / len(members[c]) for c in order])
    return Distributions(
        codes=order,
        values=values,
        patients=np.array([len(sizes[code]) for code in order]),
        effective_patients=group_rows**2 / np.array([sizes[c] @ sizes[c] for c in order]),
        pairs=pairs,
        statistics=np.array(
            [list(map(ks_statistic, values[a], values[b])) for a, b in pairs]
        ).reshape(len(pairs), modes.shape[1]),
        curves=counts.cumsum(axis=2) / group_rows[:, None, None],
        products=_products(cells, patients[rows], shares, counts.size),
        clustered=bool(np.bincount(patients[rows]).max() > 1),
    )


def ks_statistic(first: Floats, second: Floats) -> float:
    """The largest distance between the distribution functions of two sorted samples."""
    few, many = (first, second) if len(first) <= len(second) else (second, first)
    # The smaller sample's function leads most at one of its steps, and trails most just before.
    steps = np.arange(len(few) + 1) * len(many)
    lead = steps[1:] - np.searchsorted(many, few, side="right") * len(few)
    trail = np.searchsorted(many, few, side="left") * len(few) - steps[:-1]
    return float(max(lead.max(), trail.max()) / (len(few) * len(many)))


def _cells(modes: Floats, values: list[Floats], groups: Codes) -> Codes:
    """Rows x modes: each value's index in a flattened groups x modes x grid array."""
    # Every group has the same say in the grid, so that it resolves the small ones too.
    odd = np.arange(1, 8 * GRID, 2)
    quantiles = np.hstack([v[:, odd * v.shape[1] // (8 * GRID)] for v in values])
    cuts = np.sort(quantiles)[:, np.arange(1, GRID) * quantiles.shape[1] // GRID]
    # A value that many rows share gets a cut on both of its sides.
    repeated = cuts[:, :-1] == cuts[:, 1:]
    cuts[:, :-1][repeated] = np.nextafter(cuts[:, :-1][repeated], -np.inf)
    within = np.column_stack([np.searchsorted(c, m) for c, m in zip(cuts, modes.T, strict=True)])
    return np.asarray((groups[:, None] * len(cuts) + np.arange(len(cuts))) * GRID + within)


def _products(cells: Codes, patients: Codes, shares: Floats, size: int) -> csr_array:
    # A patient with a large share of a group pulls its curve along, which hides their own
    # deviation (Bell and McCaffrey, 2002). Rounded weights sum exactly, in any row order.
    weights = np.ceil(1024 / np.sqrt(1 - np.minimum(shares, MOST_LEVERAGE))) / 1024
    modes = cells.shape[1]
    histograms = csr_array(
        (np.repeat(weights, modes), (np.repeat(patients, modes), cells.ravel())),
        shape=(int(patients.max()) + 1, size),
    )
    return csr_array(histograms.T @ histograms)
