"""Seeded samples that follow the rows' content and not their order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def shuffled_by_content(keys: NDArray[np.float64], seed: int) -> Rows:
    """The positions of the rows of `keys`, in a seeded order that their own order does not move."""
    return np.random.default_rng(seed).permutation(np.lexsort(keys.T))


def numbered_by_content(codes: Rows, keys: NDArray[np.float64]) -> Rows:
    """`codes`, with the groups numbered by their rows of `keys`, so that names play no part."""
    groups = [code for code in np.unique(codes) if code >= 0]
    groups.sort(key=lambda code: np.sort(keys[codes == code], axis=0).tobytes())
    numbers = np.full(codes.max() + 2, -1)
    numbers[groups] = np.arange(len(groups))
    return numbers[codes]


def balanced_sample(order: Rows, partitions: Sequence[Rows], size: int) -> Rows:
    """The first `size` rows of `order` when each partition's groups take turns, so that small
    groups are seen. A row with code -1 has no turn in that partition."""
    turn = np.full(len(order), len(order))
    for codes in (partition[order] for partition in partitions):
        for code in np.unique(codes[codes >= 0]):
            members = np.flatnonzero(codes == code)
            turn[members] = np.minimum(turn[members], np.arange(len(members)))
    return order[np.sort(np.argsort(turn, kind="stable")[:size])]
