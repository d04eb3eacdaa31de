"""Principal components of a matrix that may not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Matrix = NDArray[np.floating]
Rows = NDArray[np.intp]

BLOCK_CELLS = 2**19
# Each block adds to the whole covariance, so few large ones are quicker there.
COVARIANCE_BLOCKS = 8
# A mode with less than this share of the first mode's variance is rounding error.
LEAST_RELATIVE_VARIANCE = 1e-9
# With more rows and more columns than this, only the leading modes are found.
LARGEST_DECOMPOSED = 2048
LEADING_MODES = 64
KRYLOV_BLOCK = 16
KRYLOV_TOLERANCE = 1e-5
# Only nearly tied modes need more passes. Those mend small errors, for which single precision is
# enough and twice as quick.
PRECISE_PASSES = 5


@dataclass(frozen=True, repr=False)
class Components:
    """The modes that vary, largest first. There are none if all rows are the same."""

    mean: Floats
    directions: Floats
    """One column a mode; its largest loading is positive."""
    variances: Floats
    total_variance: float
    """With that of any modes that were not looked for."""

    @property
    def shares(self) -> Floats:
        """Each mode's share of the variance."""
        return np.asarray(self.variances / self.total_variance)

    def modes_for(self, share: float) -> int | None:
        """The fewest modes that keep `share` of the variance; None if those found keep less."""
        count = int(np.searchsorted(np.cumsum(self.shares), share)) + 1
        return count if count <= len(self.variances) else None

    def project(self, matrix: Matrix, rows: Rows, modes: int) -> Floats:
        """`matrix[rows]` on the first `modes` modes, without whitening."""
        distinct, positions = np.unique(rows, return_inverse=True)
        directions = self.directions[:, :modes]
        projected = np.empty((len(distinct), directions.shape[1]))
        for part, block in blocks(matrix, distinct):
            projected[part] = (block - self.mean) @ directions
        # BLAS rounds a row by its place in the block. Equal rows must stay tied, or a table
        # sorted by group would show a shift.
        for values, variance in zip(projected.T, self.variances, strict=False):
            values[:] = _rounded(values, np.sqrt(variance), bits=24)
        return projected[positions]


def blocks(matrix: Matrix, rows: Rows, joined: int = 1) -> Iterator[tuple[slice, Matrix]]:
    """`matrix[rows]`, a few megabytes at a time, each with its place in `rows`."""
    step = max(1, joined * BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        chosen = rows[part]
        in_a_run = (np.diff(chosen) == 1).all()  # then nothing need be copied
        yield part, np.asarray(matrix[chosen[0] : chosen[-1] + 1] if in_a_run else matrix[chosen])


def principal_components(matrix: Matrix, rows: Rows, exact: int = 4) -> Components:
    """The PCA of `matrix[rows]`. A row that is named twice counts twice.

    Of a large matrix, only the leading modes are found, and those after the first `exact` roughly.
    """
    distinct, repeats = np.unique(rows, return_counts=True)
    weights = repeats / len(rows)
    # Summing from one of the rows gives a constant column its exact mean.
    first = np.asarray(matrix[distinct[0]], dtype=np.float64)
    mean = first + sum(weights[part] @ (block - first) for part, block in blocks(matrix, distinct))
    total = None
    if min(len(distinct), len(mean)) > LARGEST_DECOMPOSED:
        variances, directions = _by_krylov(matrix, distinct, mean, weights, exact)
        centred = _centred_blocks(matrix, distinct, mean, weights)
        total = sum(float(np.vdot(block, block)) for block in centred)
    else:
        decompose = _by_svd if len(distinct) < len(mean) else _by_covariance
        centred = _centred_blocks(matrix, distinct, mean, weights, COVARIANCE_BLOCKS)
        variances, directions = decompose(centred)

    precision = min(np.finfo(np.result_type(matrix.dtype, np.float16)).eps, 2.0**-23)
    storage_noise = (4 * float(precision)) ** 2 * (mean**2 @ directions**2)
    varies = variances > np.maximum(storage_noise, LEAST_RELATIVE_VARIANCE * variances[0])
    variances, directions = variances[varies], directions[:, varies]
    largest = np.abs(directions).round(9).argmax(axis=0)
    signs = np.sign(directions[largest, np.arange(len(variances))])
    return Components(mean, directions * signs, variances, total or float(variances.sum()))


def ruled_by_outliers(modes: Floats) -> NDArray[np.bool_]:
    """Per mode, whether the furthest 1% of the rows make up over 90% of its variance."""
    squares = np.sort((modes - modes.mean(axis=0)).T ** 2)
    furthest = squares[:, len(modes) - len(modes) // 100 :]
    return np.asarray(furthest.sum(axis=1) > 0.9 * squares.sum(axis=1))


def _centred_blocks(
    matrix: Matrix, rows: Rows, mean: Floats, weights: Floats, joined: int = 1
) -> Iterator[Floats]:
    for part, block in blocks(matrix, rows, joined):
        centred = block - mean
        centred *= np.sqrt(weights[part, None])
        yield centred


def _by_covariance(centred: Iterator[Floats]) -> tuple[Floats, Floats]:
    return _eigenvectors(np.asarray(sum(block.T @ block for block in centred)))


def _by_krylov(
    matrix: Matrix, rows: Rows, mean: Floats, weights: Floats, exact: int
) -> tuple[Floats, Floats]:
    """The leading modes, in a few passes over the rows (block Lanczos).

    Each pass multiplies some directions by the covariance, and what is new in the product joins
    the basis. The modes within the basis are taken once the first are modes of the whole too.
    """
    width = len(mean)
    basis = images = np.empty((0, width))
    within = np.empty((0, 0))  # the lower triangle of the covariance within the basis
    fresh = np.random.default_rng(0).standard_normal((KRYLOV_BLOCK, width))
    precision: type[np.floating] = np.float64
    while len(basis) < width:
        fresh = fresh[: width - len(basis)]
        for _ in range(2):  # once leaves rounding error where little is new
            fresh = np.linalg.qr((fresh - fresh @ basis.T @ basis).T)[0].T
        image = _times_covariance(fresh.astype(precision), matrix, rows, mean, weights)
        basis, images = np.vstack([basis, fresh]), np.vstack([images, image])
        within = np.pad(within, (0, len(fresh)))
        within[-len(fresh) :], fresh = fresh @ images.T, image
        variances, blends = _eigenvectors(within)
        first, sizes = blends[:, :exact].T, variances[:exact]
        missed = np.linalg.norm(first @ images - sizes[:, None] * (first @ basis), axis=1)
        # The second term is the rounding of the covariance, below which nothing converges.
        if (missed <= KRYLOV_TOLERANCE * sizes + 2.0**-34 * sizes[0]).all():
            break
        if len(basis) >= PRECISE_PASSES * KRYLOV_BLOCK and 1e-20 < sizes[0] < 1e20:
            precision = np.float32
    return variances[:LEADING_MODES], basis.T @ blends[:, :LEADING_MODES]


def _times_covariance(
    directions: Matrix, matrix: Matrix, rows: Rows, mean: Floats, weights: Floats
) -> Floats:
    """In the precision of `directions`, which has one a row."""
    precision = directions.dtype
    centre = mean.astype(np.result_type(matrix.dtype, precision))
    columns, product = directions.T.copy(), np.zeros(directions.shape)
    for part, block in blocks(matrix, rows):
        centred = (block - centre).astype(precision, copy=False)
        product += (centred @ columns * weights[part, None]).astype(precision).T @ centred
    return product


def _eigenvectors(covariance: Floats) -> tuple[Floats, Floats]:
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
