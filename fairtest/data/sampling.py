"""Seeded choices of rows. Each takes `order`, a shuffle that the table's row order cannot change."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairtest.data.groups import joint_codes


def first_per_patient(patients: NDArray[np.intp], order: NDArray[np.intp]) -> NDArray[np.intp]:
    """One row of each patient, by patient number."""
    return order[np.unique(patients[order], return_index=True)[1]]


def split_by_patient(
    patients: NDArray[np.intp],
    traits: Sequence[NDArray[np.integer]],
    order: NDArray[np.intp],
    shares: Sequence[float],
) -> NDArray[np.intp]:
    """Per row, its part. Patients who are alike in `traits` are spread in the given shares."""
    firsts = first_per_patient(patients, order)
    # Not by place in `order`, which would favour patients with many rows.
    rng = np.random.default_rng(len(order))
    shuffled = firsts[np.argsort(np.argsort(order)[firsts])][rng.permutation(len(firsts))]
    strata = joint_codes([np.zeros(len(shuffled), np.intp), *(trait[shuffled] for trait in traits)])
    _, leaders, sizes = np.unique(strata, return_index=True, return_counts=True)
    starts = np.cumsum(sizes) - sizes
    ranks = np.argsort(np.argsort(strata, kind="stable")) - starts[strata]
    # A random offset per stratum rounds its shares without bias.
    places = (ranks + rng.random(len(shuffled))[leaders][strata]) / sizes[strata]
    part_of = np.empty(len(firsts), dtype=np.intp)
    part_of[patients[shuffled]] = np.searchsorted(np.cumsum(shares)[:-1] / sum(shares), places)
    return part_of[patients]
