"""Seeded choices of rows. `order` is a shuffle that the table's row order cannot change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.core.notes import Resampled
from fairtest.core.phrases import counted
from fairtest.data.groups import Attribute, joint_codes


def first_per_patient(patients: NDArray[np.intp], order: NDArray[np.intp]) -> NDArray[np.intp]:
    """One row of each patient, by patient number."""
    return order[np.unique(patients[order], return_index=True)[1]]


def split_by_patient(
    patients: NDArray[np.intp],
    traits: Sequence[NDArray[np.integer]],
    order: NDArray[np.intp],
    shares: Sequence[float],
    seed: int,
) -> NDArray[np.intp]:
    """Per row, its part. Patients who are alike in `traits` are spread in the given shares."""
    firsts = first_per_patient(patients, order)
    # Shuffled again, since patients with many rows come early in `order`.
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(order[np.isin(order, firsts)])
    strata = _strata(traits, shuffled)
    sizes = np.bincount(strata)
    # A random offset per stratum rounds its shares without bias.
    places = (_ranks_within(strata) + rng.random(len(sizes))[strata]) / sizes[strata]
    part_of = np.empty(len(firsts), dtype=np.intp)
    part_of[patients[shuffled]] = np.searchsorted(np.cumsum(shares)[:-1] / sum(shares), places)
    return part_of[patients]


def matchable_rows(
    groups: Attribute, traits: Sequence[NDArray[np.integer]], names: Sequence[str]
) -> NDArray[np.intp]:
    """The rows that are not excluded, and whose combination of `traits` occurs in every group."""
    rows = np.flatnonzero(np.all([trait >= 0 for trait in (groups.codes, *traits)], axis=0))
    strata = _strata(traits, rows)
    occurs = np.zeros((strata.max(initial=0) + 1, len(groups.groups)), dtype=bool)
    occurs[strata, groups.codes[rows]] = True
    common = occurs.sum(axis=1)[strata] == len(groups.groups)
    if 2 * common.sum() <= len(rows):
        raise InputError(
            f"`resample` would lose {(~common).sum():,} of {counted(len(rows), 'row')}: the group "
            f"{groups.groups[occurs.sum(axis=0).argmin()]!r} of {groups.name!r} has no rows like "
            f"them{' in ' if names else ''}{' and '.join(names)}. Use wider bands, match on less, "
            "or exclude that group."
        )
    return np.compress(common, rows)


def balanced_rows(
    groups: NDArray[np.intp],
    traits: Sequence[NDArray[np.integer]],
    order: NDArray[np.intp],
    size: int | None,
) -> NDArray[np.intp]:
    """`size` rows of each group, made up as the whole is in `traits`. Default: the largest's size.

    No row is drawn twice until all that are like it have been drawn, which loses the fewest.
    """
    strata = _strata(traits, order)
    ideal = np.bincount(strata) * (size or np.bincount(groups).max()) / len(order)
    quota = np.diff(np.rint(np.cumsum(ideal)), prepend=0).astype(np.intp)[strata]
    cells = joint_codes([strata, groups[order]])
    each, spare = np.divmod(quota, np.bincount(cells)[cells])
    return np.sort(np.repeat(order, each + (_ranks_within(cells) < spare)))


def balance_note(groups: Attribute, names: Sequence[str], drawn: NDArray[np.intp]) -> Resampled:
    times, each = np.bincount(drawn), len(drawn) // len(groups.groups)
    copies = len(drawn) - int(np.count_nonzero(times))
    return Resampled(groups.name, each, names, copies, int(times.max()))


def _strata(traits: Sequence[NDArray[np.integer]], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Numbered as they first occur in `rows`, so that the names of groups do not matter."""
    return pd.factorize(joint_codes([np.zeros_like(rows), *(trait[rows] for trait in traits)]))[0]


def _ranks_within(strata: NDArray[np.intp]) -> NDArray[np.intp]:
    sizes = np.bincount(strata)
    return np.argsort(np.argsort(strata, kind="stable")) - (np.cumsum(sizes) - sizes)[strata]
