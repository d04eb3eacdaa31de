"""Seeded samples that follow the rows' content and not their order."""

from collections.abc import Callable, Sequence
from typing import Any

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


def row_numbers_by_content(
    columns: Sequence[NDArray[Any]], groups: Rows, shuffled: Callable[[], Rows]
) -> Rows:
    """A number for each row that follows what it holds, so that shuffling the table keeps it.

    `shuffled` gives the rows in an order that breaks the last ties.
    """
    content = np.zeros(len(groups), np.intp)
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1]
        content = np.unique(content * len(groups) + codes, return_inverse=True)[1]
        if content.max(initial=-1) + 1 == len(groups):
            return content
    # Rows that tie go by what their groups hold, which no renaming of the groups moves.
    held = [np.sort(content[groups == code]).tobytes() for code in range(-1, groups.max() + 1)]
    place, rows = np.argsort(sorted(range(len(held)), key=held.__getitem__)), shuffled()
    return np.argsort(rows[np.lexsort((place[groups[rows] + 1], content[rows]))])


def balanced_sample(order: Rows, partitions: Sequence[Rows], size: int) -> Rows:
    """The first `size` rows of `order` when each partition's groups take turns, so that small
    groups are seen. A row with code -1 has no turn in that partition."""
    turn = np.full(len(order), len(order))
    for codes in (partition[order] for partition in partitions):
        for code in np.unique(codes[codes >= 0]):
            members = np.flatnonzero(codes == code)
            turn[members] = np.minimum(turn[members], np.arange(len(members)))
    return order[np.sort(np.argsort(turn, kind="stable")[:size])]
