"""Principal components of a matrix that may not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Matrix = NDArray[np.floating]
Rows = NDArray[np.intp]

BLOCK_CELLS = 2**22
# A mode with less than this share of the first mode's variance is rounding error.
LEAST_RELATIVE_VARIANCE = 1e-9


@dataclass(frozen=True, repr=False)
class Components:
    """The modes that vary, largest first. There are none if all rows are the same."""

    mean: Floats
    directions: Floats
    """One column a mode; its largest loading is positive."""
    variances: Floats

    @property
    def shares(self) -> Floats:
        """Each mode's share of the variance."""
        return np.asarray(self.variances / self.variances.sum())

    def modes_for(self, share: float) -> int:
        """The fewest modes that keep `share` of the variance."""
        return min(int(np.searchsorted(np.cumsum(self.shares), share)) + 1, len(self.variances))

    def project(self, matrix: Matrix, rows: Rows, modes: int) -> Floats:
        """`matrix[rows]` on the first `modes` modes, without whitening."""
        distinct, positions = np.unique(rows, return_inverse=True)
        directions = self.directions[:, :modes]
        projected = np.empty((len(distinct), directions.shape[1]))
        for part, block in blocks(matrix, distinct):
            projected[part] = (block - self.mean) @ directions
        # BLAS rounds a row by its place in the block. Equal rows must stay tied, or a table
        # sorted by group would show a shift.
        return _rounded(projected, np.sqrt(self.variances[:modes]), bits=24)[positions]


def blocks(matrix: Matrix, rows: Rows) -> Iterator[tuple[slice, Matrix]]:
    """`matrix[rows]`, a few megabytes at a time, each with its place in `rows`."""
    step = max(1, BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        yield part, np.asarray(matrix[rows[part]])


def principal_components(matrix: Matrix, rows: Rows) -> Components:
    """The PCA of `matrix[rows]`. A row that is named twice counts twice."""
    distinct, repeats = np.unique(rows, return_counts=True)
    weights = repeats / len(rows)
    # Summing from one of the rows gives a constant column its exact mean.
    first = np.asarray(matrix[distinct[0]], dtype=np.float64)
    mean = first + sum(weights[part] @ (block - first) for part, block in blocks(matrix, distinct))
    decompose = _by_svd if len(distinct) < matrix.shape[1] else _by_covariance
    variances, directions = decompose(_centred_blocks(matrix, distinct, mean, weights))

    precision = min(np.finfo(np.result_type(matrix.dtype, np.float16)).eps, 2.0**-23)
    storage_noise = (4 * float(precision)) ** 2 * (mean**2 @ directions**2)
    varies = variances > np.maximum(storage_noise, LEAST_RELATIVE_VARIANCE * variances[0])
    variances, directions = variances[varies], directions[:, varies]
    largest = np.abs(directions).round(9).argmax(axis=0)
    signs = np.sign(directions[largest, np.arange(len(variances))])
    return Components(mean, directions * signs, variances)


def ruled_by_outliers(modes: Floats) -> NDArray[np.bool_]:
    """Per mode, whether the furthest 1% of the rows make up over 90% of its variance."""
    squares = np.sort((modes - modes.mean(axis=0)).T ** 2)
    furthest = squares[:, len(modes) - len(modes) // 100 :]
    return np.asarray(furthest.sum(axis=1) > 0.9 * squares.sum(axis=1))


def _centred_blocks(matrix: Matrix, rows: Rows, mean: Floats, weights: Floats) -> Iterator[Floats]:
    for part, block in blocks(matrix, rows):
        centred = block - mean
        centred *= np.sqrt(weights[part, None])
        yield centred


def _by_covariance(centred: Iterator[Floats]) -> tuple[Floats, Floats]:
    covariance = np.asarray(sum(block.T @ block for block in centred))
    # Rounding drops the trace of the rows' order, which would pick among modes of equal variance.
    variances, directions = np.linalg.eigh(_rounded(covariance, covariance.max(), bits=40))
    return variances[::-1], directions[:, ::-1]


def _by_svd(centred: Iterator[Floats]) -> tuple[Floats, Floats]:
    """For fewer rows than columns, where the covariance would be larger than the data."""
    whole = np.concatenate(list(centred))
    whole = _rounded(whole, np.abs(whole).max(), bits=36)
    _, singular, directions = np.linalg.svd(whole[np.lexsort(whole.T)], full_matrices=False)
    return singular**2, directions.T


def _rounded(values: Floats, scale: Floats | float, bits: int) -> Floats:
    """`values` to `bits` binary digits of `scale`."""
    step = np.ldexp(1.0, np.frexp(np.multiply(scale, 1.1))[1] - bits)
    return np.asarray(np.round(values / step) * step + 0.0)
