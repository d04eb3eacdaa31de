"""Draws few-shot examples whose base rates are the population's."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from fairtest.core.errors import InputError
from fairtest.data import Dataset, read_examples
from fairtest.models.loading import DatasetLike, load_dataset

# The mismatches to try for, as shares of the limit. The rest of the limit is left for the
# uncertainty of the population's rates.
TOLERANCES = (0.25, 0.5, 0.75, 1.0)


def draw_examples(
    dataset: DatasetLike,
    *,
    label: str,
    size: int,
    by: str | Sequence[str] | None = None,
    pool: pd.DataFrame | str | os.PathLike[str] | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """`size` rows of a pool that are positive as often as the dataset's, overall and per group.

    `by` is one attribute or several, by default all in the config. Every group gets an example,
    and the groups' sizes are as near the dataset's as the rates allow. `pool` is by default
    [dataset] demonstrations; it may share no patient with the dataset. The rows come shuffled.
    """
    population = load_dataset(dataset)
    rows = _pool(population, pool)
    attributes = [by] if isinstance(by, str) else list(by or population.attributes)
    if not isinstance(size, int | np.integer) or size < 1:
        raise InputError(f"size is the number of examples, 1 or more, not {size!r}.")
    seed = population.config.statistics.seed if seed is None else seed
    return rows.frame.iloc[matching_rows(population, rows, label, size, attributes, seed)]


def matching_rows(
    population: Dataset, rows: Dataset, label: str, size: int, attributes: list[str], seed: int
) -> NDArray[np.intp]:
    """The positions of the examples among `rows`, shuffled."""
    # A kind of row is a label and a group of each attribute.
    wanted, offered = (_traits(part, label, attributes) for part in (population, rows))
    wanted = wanted[wanted[:, 0] >= 0]
    order = rows.shuffled_rows(seed)
    order = order[offered[order, 0] >= 0]
    # Two like rows of one patient would teach no more than one.
    like = np.column_stack([offered[order], rows.patients[order]])
    order = order[np.sort(np.unique(like, axis=0, return_index=True)[1])]
    kinds, kind_of = np.unique(offered[order], axis=0, return_inverse=True)

    groups = {"all groups": (np.ones(len(wanted), bool), np.ones(len(kinds), bool))}
    for column, name in enumerate(attributes, 1):
        for code, group in enumerate(population.attribute(name).groups):
            groups[f"{name} {group}"] = (wanted[:, column] == code, kinds[:, column] == code)
    for group, (there, here) in groups.items():
        if not there.any() or not here.any():
            lacking = "pool" if there.any() else "dataset"
            raise InputError(
                f"The {lacking} has no row of {group} with a value for {label!r}. Add some, or "
                "`exclude` the group under [dataset]."
            )
    rates = np.array([wanted[there, 0].mean() for there, _ in groups.values()])
    shares = np.array([there.mean() for there, _ in groups.values()])
    members = np.array([here for _, here in groups.values()], dtype=float)

    limit = population.config.limits.example_base_rates
    stock = np.bincount(kind_of)
    for share in TOLERANCES:
        counts = _allot(members, kinds[:, 0], stock, rates, shares * size, share * limit)
        if counts is not None:
            chosen = [order[kind_of == kind][:count] for kind, count in enumerate(counts)]
            return np.random.default_rng(seed).permutation(np.concatenate(chosen))
    needs = "; ".join(
        f"{group} needs {rate:.0%} positive and has {here @ (stock * kinds[:, 0]):.0f} positive "
        f"and {here @ (stock * (1 - kinds[:, 0])):.0f} negative patients"
        for group, rate, here in zip(groups, rates, members, strict=True)
    )
    raise InputError(
        f"No {size} examples of the pool match the base rates to within {limit:g}: {needs}. "
        "Try another size, fewer attributes or a larger pool."
    )


def _pool(population: Dataset, pool: pd.DataFrame | str | os.PathLike[str] | None) -> Dataset:
    if pool is not None:
        return read_examples(population, pool, apart=True)
    if not population.config.dataset.has("demonstrations"):
        raise InputError(
            "Examples must come from patients who are not in the test rows. Pass their table as "
            "`pool`, or set `demonstrations` under [dataset]."
        )
    return population.few_shot_split()[0]


def _traits(dataset: Dataset, label: str, attributes: list[str]) -> NDArray[np.intp]:
    codes = [dataset.attribute(name).codes for name in attributes]
    return np.column_stack([dataset.label(label).truth.astype(np.intp), *codes])


def _allot(
    members: NDArray[np.float64],
    positive: NDArray[np.intp],
    stock: NDArray[np.intp],
    rates: NDArray[np.float64],
    sizes: NDArray[np.float64],
    tolerance: float,
) -> NDArray[np.intp] | None:
    """How many rows of each kind to take, or None if no choice has its rates within `tolerance`.

    `members` says which kinds are in which group; the first group is everyone. The unknowns are
    the counts, then how far each group's size is from `sizes`; the sum of those is made least.
    """
    groups, kinds = members.shape
    excess = members * (positive - rates[:, None])
    none, distance = np.zeros((groups, groups)), np.eye(groups)
    total = np.r_[members[0], none[0]]
    solution = milp(
        np.r_[np.zeros(kinds), np.ones(groups)],
        integrality=np.r_[np.ones(kinds), np.zeros(groups)],
        bounds=Bounds(0, np.r_[stock, np.full(groups, np.inf)]),
        constraints=[
            LinearConstraint(total, sizes[0], sizes[0]),
            LinearConstraint(np.hstack([members, none]), lb=1),
            LinearConstraint(np.hstack([excess - tolerance * members, none]), ub=0),
            LinearConstraint(np.hstack([excess + tolerance * members, none]), lb=0),
            LinearConstraint(np.hstack([members, -distance]), ub=sizes),
            LinearConstraint(np.hstack([members, distance]), lb=sizes),
        ],
    )
    return None if solution.x is None else np.rint(solution.x[:kinds]).astype(np.intp)
