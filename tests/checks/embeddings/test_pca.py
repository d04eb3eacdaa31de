import tracemalloc

import numpy as np
import pytest
from sklearn.decomposition import PCA

from fairtest.stats import pca
from fairtest.stats.pca import principal_components


def random_matrix(rows, columns):
    rng = np.random.default_rng(0)
    return 5 + rng.standard_normal((rows, columns)) * 0.8 ** np.arange(columns)


@pytest.mark.parametrize("shape", [(300, 12), (20, 50)], ids=["tall", "wide"])
def test_matches_scikit_learn_with_repeated_rows_and_many_blocks(shape, monkeypatch):
    monkeypatch.setattr(pca, "BLOCK_CELLS", 200)
    matrix = random_matrix(*shape)
    rows = np.random.default_rng(1).integers(len(matrix), size=400)
    found, expected = principal_components(matrix, rows), PCA(0.99).fit(matrix[rows])
    assert found.modes_for(0.99) == expected.n_components_
    assert found.shares[:4] == pytest.approx(expected.explained_variance_ratio_[:4])
    projected = expected.transform(matrix[rows])[:, :4]
    assert found.project(matrix, rows, 4) == pytest.approx(projected, abs=1e-6)


@pytest.mark.parametrize("fall", [0.9, 1.0], ids=["falling", "flat"])
@pytest.mark.parametrize("shape", [(500, 300), (200, 400), (300, 30)])
def test_the_leading_modes_of_a_large_matrix_are_scikit_learns(shape, fall, monkeypatch):
    monkeypatch.setattr(pca, "LARGEST_DECOMPOSED", 10)
    rng = np.random.default_rng(0)
    matrix = 5 + rng.standard_normal(shape) * fall ** np.arange(shape[1])
    rows = rng.integers(len(matrix), size=600)
    found = principal_components(matrix, rows, exact=6)
    expected = PCA(6, svd_solver="full").fit(matrix[rows])
    assert found.shares[:6] == pytest.approx(expected.explained_variance_ratio_)
    assert found.project(matrix, rows, 6) == pytest.approx(
        expected.transform(matrix[rows]), abs=1e-4
    )
    assert (found.modes_for(0.99) is None) == (fall == 1 and shape[1] > pca.LEADING_MODES)


@pytest.mark.parametrize(
    ("scale", "offset", "first"), [(1, 1e5, 1), (1, 0, 3e3), (1e30, 0, 1), (1e-30, 0, 1)]
)
def test_tied_modes_of_a_large_matrix_are_found_at_any_scale(scale, offset, first, monkeypatch):
    matrix = np.random.default_rng(0).standard_normal((500, 300))
    matrix[:, 0] *= first
    expected = PCA(4, svd_solver="full").fit(matrix).components_
    monkeypatch.setattr(pca, "LARGEST_DECOMPOSED", 10)
    found = principal_components(offset + scale * matrix, np.arange(500))
    assert found.directions[:, :4] == pytest.approx(expected.T, abs=1e-3)


@pytest.mark.parametrize("rank", [0, 2])
def test_a_large_matrix_has_no_more_modes_than_its_rank(rank, monkeypatch):
    monkeypatch.setattr(pca, "LARGEST_DECOMPOSED", 10)
    rng = np.random.default_rng(0)
    matrix = 3 + rng.standard_normal((200, rank)) @ rng.standard_normal((rank, 100))
    assert len(principal_components(matrix, np.arange(200)).variances) == rank


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("value", [0.0, 0.1, 1000.7])
def test_equal_rows_have_no_modes(dtype, value):
    assert not principal_components(np.full((70, 5), value, dtype), np.arange(70)).variances.size


def test_rounding_error_is_not_a_mode():
    rng = np.random.default_rng(0)
    flat = (1000 + rng.standard_normal((500, 2)) @ rng.standard_normal((2, 9))).astype(np.float32)
    assert len(principal_components(flat, np.arange(500)).variances) == 2


def test_equal_rows_stay_tied():
    matrix = np.tile(random_matrix(7, 101), (143, 1))
    rows = np.arange(len(matrix))
    projected = principal_components(matrix, rows).project(matrix, rows, 4)
    assert len(np.unique(projected, axis=0)) == 7


@pytest.mark.parametrize("copies", [1, 30], ids=["wide", "tall"])
def test_row_order_does_not_choose_among_modes_of_equal_variance(copies):
    matrix = np.tile(np.eye(7)[:6], (copies, 1))
    rows = np.arange(len(matrix))
    shuffled = np.random.default_rng(0).permutation(matrix)
    first, second = (principal_components(m, rows).directions for m in (matrix, shuffled))
    assert first == pytest.approx(second)


def test_a_memory_mapped_matrix_is_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(pca, "BLOCK_CELLS", 2**11)
    np.save(tmp_path / "big.npy", random_matrix(20_000, 100))
    matrix, rows = np.load(tmp_path / "big.npy", mmap_mode="r"), np.arange(20_000)
    tracemalloc.start()
    try:
        principal_components(matrix, rows).project(matrix, rows, 4)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < matrix.nbytes / 4
