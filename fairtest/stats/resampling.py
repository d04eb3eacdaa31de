"""The patient bootstrap, as a count per patient and resample.

No resample is built. Whatever is measured is a total over rows, and the totals of all resamples
are one sparse matrix times the counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, vstack

from fairtest.stats.intervals import Floats

Indices = NDArray[np.intp]
_Tiles = tuple[int, list[NDArray[np.uint8]]]
"""The first of some patients, and their counts in each block of resamples."""

# A count is how many of these a random byte reaches: Poisson(1) in 256ths, rounded
# so that the mean and the variance are exactly 1.
_STEPS = (94, 189, 235, 251, 255)
_MOST_COUNTS_KEPT = 2**25
# A block of counts about fits the processor's cache.
_PATIENTS_IN_A_BLOCK = 2048
_RESAMPLES_IN_A_BLOCK = 250


class Sum(NamedTuple):
    """Asks for the total of the rows' `values` in each of `size` bins. Bin -1 is left out."""

    bins: Indices
    size: int
    values: NDArray[Any] | None = None
    """None counts the rows."""


@dataclass(frozen=True)
class Resamples:
    """How often each patient is drawn in each resample.

    Counts are independent with mean and variance 1 (the Poisson bootstrap), so a resample's size
    varies: divide by its own totals. They depend on these three numbers alone, so values from
    equal `Resamples` are paired, whatever rows, groups or model they are of.
    """

    patients: int
    count: int
    seed: int

    def totals(self, patients: Indices, *sums: Sum) -> list[Floats]:
        """For each sum, a row for the sample and one for each resample; a column for each bin.

        `patients` has each row's patient.
        """
        return [
            np.vstack([_exact(each), *blocks])
            for each, blocks in zip(sums, self.resampled(patients, *sums), strict=True)
        ]

    def resampled(self, patients: Indices, *sums: Sum) -> list[list[NDArray[np.float32]]]:
        """The same without the sample, and with the resamples still in blocks."""
        starts = np.cumsum([0, *(each.size for each in sums)])
        matrix = self._matrix(patients, sums)
        parts = [np.zeros((starts[-1], width), np.float32) for _, width in self._streams()]
        is_small = self.patients * self.count <= _MOST_COUNTS_KEPT
        for first, drawn in _kept_tiles(self) if is_small else self._tiles():
            ends = matrix.indptr[first : first + _PATIENTS_IN_A_BLOCK + 1]
            entries = slice(ends[0], ends[-1])
            is_used = np.bincount(matrix.indices[entries], minlength=starts[-1]) > 0
            bins, local = np.flatnonzero(is_used), is_used.cumsum()[matrix.indices[entries]] - 1
            shape = (len(bins), len(ends) - 1)
            block = csc_array((matrix.data[entries], local, ends - ends[0]), shape=shape)
            for part, counts in zip(parts, drawn, strict=True):
                part[bins] += block @ counts.astype(np.float32)
        return [[part[start:end].T for part in parts] for start, end in pairwise(starts)]

    def blocks(self) -> Iterator[NDArray[np.uint8]]:
        """The counts themselves: one row a patient, and a column for each of some resamples."""
        for stream, width in self._streams():
            yield _draw(stream, self.patients, width)

    def _tiles(self) -> Iterator[_Tiles]:
        streams = self._streams()
        for first in range(0, self.patients, _PATIENTS_IN_A_BLOCK):
            patients = min(_PATIENTS_IN_A_BLOCK, self.patients - first)
            yield first, [_draw(stream, patients, width) for stream, width in streams]

    def _streams(self) -> list[tuple[np.random.PCG64, int]]:
        return [
            (np.random.PCG64([self.seed, done]), min(_RESAMPLES_IN_A_BLOCK, self.count - done))
            for done in range(0, self.count, _RESAMPLES_IN_A_BLOCK)
        ]

    def _matrix(self, patients: Indices, sums: tuple[Sum, ...]) -> csc_array:
        """Each patient's total in each bin."""

        # One sum at a time, since this is where a large audit's memory peaks.
        def part(bins: Indices, size: int, values: NDArray[Any] | None) -> csc_array:
            kept = bins >= 0
            places = bins[kept].astype(np.int32), patients[kept].astype(np.int32)
            amounts = np.ones(len(places[0])) if values is None else values[kept].astype(float)
            totals: csc_array = csc_array((amounts, places), (size, self.patients)).astype(
                np.float32
            )
            return totals

        parts = [part(*each) for each in sums]
        return vstack(parts, format="csc") if parts[1:] else parts[0]


@lru_cache(maxsize=2)
def _kept_tiles(resamples: Resamples) -> list[_Tiles]:
    """An audit asks for the same counts for every label and attribute."""
    return list(resamples._tiles())


def _draw(stream: np.random.PCG64, patients: int, width: int) -> NDArray[np.uint8]:
    size = patients * width
    noise = stream.random_raw(-(-size // 8)).astype("<u8", copy=False).view(np.uint8)[:size]
    counts = (noise >= _STEPS[0]).view(np.uint8)
    for step in _STEPS[1:]:
        counts += (noise >= step).view(np.uint8)
    return counts.reshape(patients, width)


def _exact(wanted: Sum) -> Floats:
    bins, size, values = wanted
    if values is not None and values.dtype.kind == "f":
        order = np.argsort(values)  # Or the order of the rows would move the last digit.
        bins, values = bins[order], values[order]
    return np.bincount(bins + 1, values, size + 1)[1:].astype(np.float64)


def patient_counts(patients: int, resamples: int, seed: int) -> Iterator[NDArray[np.float32]]:
    return (block.astype(np.float32) for block in Resamples(patients, resamples, seed).blocks())


def effective_patients(patients: NDArray[np.intp]) -> float:
    """How many patients of equal weight these rows are worth (Kish), given each row's patient.

    Ten patients with one row each are worth ten; if one of them has 100 rows, little over one.
    """
    rows = np.bincount(patients)
    return float(rows.sum() ** 2 / (rows**2).sum()) if len(patients) else 0.0
