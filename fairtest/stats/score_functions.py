"""The bootstrap of a function that is known only by what it returns."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, Z, padded
from fairtest.stats.score_tallies import Tallies

MOST_UNDEFINED = 0.02
"""A value that is undefined in a larger share of the resamples has no interval."""

Function = Callable[[NDArray[Any], NDArray[Any]], float]


def bootstrap_function(
    function: Function, tallies: Tallies, form: str, needs: tuple[str, ...]
) -> Estimates:
    """`function(truth, output)` in each group, on the first block of resamples.

    A resample repeats its rows, so a function that ignores weights still gets its true noise.
    """
    cases = tallies.cases
    counts = next(cases.resamples.blocks())
    truth, output = _as_numbers(cases.truth), _as_numbers(tallies.outputs(form))
    order = np.lexsort((*output.reshape(len(truth), -1).T, truth, cases.patients))
    members = [order[cases.groups[order] == group] for group in range(cases.group_count)]

    def value_of(rows: NDArray[np.intp], outputs: NDArray[Any]) -> float:
        return function(truth[rows], outputs[rows]) if len(rows) else np.nan

    value = np.array([value_of(rows, output) for rows in members])
    defined = np.flatnonzero(~np.isnan(value))
    resampled = np.full((counts.shape[1], len(members)), np.nan)
    for resample, drawn in enumerate(counts.T):
        outputs = _as_numbers(tallies.outputs(form, resample + 1))
        for group in defined:
            rows = members[group]
            resampled[resample, group] = value_of(rows.repeat(drawn[cases.patients[rows]]), outputs)
    value[np.isnan(resampled).mean(axis=0) > MOST_UNDEFINED] = np.nan

    # As Wilson's interval does for a rate, allow for a few patients of each extreme kind.
    sizes = tallies.sizes("all")
    added = np.rint(Z**2 * sizes.rows / np.maximum(sizes.effective, 1)).astype(np.intp)
    lowest, highest = value.copy(), value.copy()
    for group, rare_truth, rare_output in product(defined, _extremes(truth), _extremes(output)):
        rows, more = members[group], added[group]
        moved = function(
            truth[np.append(rows, [rare_truth] * more)],
            output[np.append(rows, [rare_output] * more)],
        )
        lowest[group], highest[group] = (
            np.fmin(lowest[group], moved),
            np.fmax(highest[group], moved),
        )
    plain, down, up = Estimates.of(value, resampled), value - lowest, highest - value

    def unseen(this_way: Floats, other_way: Floats) -> Floats:
        lean, seen = np.maximum(this_way - other_way, 0) / 2, Z**2 * plain.variance
        reach = np.maximum(lean + np.sqrt(lean**2 + seen), this_way)
        more: Floats = np.sqrt(np.maximum(reach**2 - seen, 0))
        return more

    # Fewer patients carry the variance than the mean, where some have many rows.
    carrying = [np.sqrt(each.effective * each.carrying) for each in map(tallies.sizes, needs)]
    patients = np.minimum(np.min(carrying, axis=0), len(resampled))
    return padded(plain, patients, unseen(down, up), unseen(up, down))


def _as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.intp) if values.dtype == bool else values


def _extremes(values: NDArray[Any]) -> list[int]:
    """The rows that hold the least and the greatest of each column."""
    if not len(values):
        return []
    return sorted({*np.ravel(values.argmin(axis=0)), *np.ravel(values.argmax(axis=0))})
