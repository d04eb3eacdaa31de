"""Outputs that no group can have shaped: a stratified permutation of patients, or new draws."""

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Floats

Indices = NDArray[np.intp]

# Sizes this far apart, as a log ratio, may trade places. 1, 2 and 3 rows hardly ever do.
_SIZE_JITTER = 0.08


def donors(patients: Indices, classes: Indices, key: Floats, rng: np.random.Generator) -> Indices:
    """For each row, the row of the same class whose output it gets. No group is consulted.

    A patient gets the outputs of one other, who has about as many rows, so that they stay as alike
    as they were. `key` orders the outputs, so that it does not matter who had them.
    """
    donor = np.arange(len(patients))
    for rows in (np.flatnonzero(classes == each) for each in np.unique(classes)):
        _, patient, sizes = np.unique(patients[rows], return_inverse=True, return_counts=True)
        takers, givers = (
            order[np.argsort(np.log(sizes[order]) + rng.normal(0, _SIZE_JITTER, len(sizes)))]
            for order in (
                np.argsort(sizes, kind="stable"),
                np.lexsort((np.bincount(patient, key[rows]), sizes)),
            )
        )
        taken, given = np.argsort(takers)[patient], np.argsort(givers)[patient]
        # A patient's rows may lie in several groups, so their order is drawn too.
        within = np.empty(len(rows))
        within[np.lexsort((key[rows], given))] = rng.random(len(rows))
        in_line = np.argsort(taken, kind="stable")
        pair = taken[in_line]
        nth = np.arange(len(rows)) - np.searchsorted(pair, pair)
        has = sizes[givers]
        source = (np.cumsum(has) - has)[pair] + nth % has[pair]
        donor[rows[in_line]] = rows[np.lexsort((within, given))][source]
    return donor


def alike_within_patients(
    patients: Indices, columns: int, correlation: float, rng: np.random.Generator
) -> Floats:
    """Rows x columns of standard normals, of which a patient's rows share `correlation`."""
    shared = rng.standard_normal((patients.max(initial=0) + 1, columns))[patients]
    own = rng.standard_normal(shared.shape)
    drawn: Floats = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    return drawn
