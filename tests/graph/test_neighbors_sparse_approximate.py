import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bitfold import _core
from bitfold.graph import knn

N_ROWS, N_WORDS = 24_000, 20_000


@functools.cache
def documents(n=N_ROWS, seed=0):
    """Unit rows of 30 words by Zipf's law, half of them from a topic's own vocabulary."""
    rng = np.random.default_rng(seed)
    rows = np.arange(n).repeat(30)
    ranks = (N_WORDS ** rng.random(len(rows))).astype(int)
    shifts = rng.integers(1, 150, n)[rows] * 131 * (rng.random(len(rows)) < 0.5)
    entries = np.ones(len(rows)), (rows, (ranks + shifts) % N_WORDS)
    X = sparse.csr_array(entries, shape=(n, N_WORDS))
    X.data *= 1 + np.log(n / np.bincount(X.indices)[X.indices])
    return scaled(X, 1 / sparse.linalg.norm(X, axis=1))


def scaled(X, factors):
    return sparse.csr_array(sparse.diags_array(factors) @ X)


def recall(X, k, queries=None):
    """Checks that the result is well formed, and returns the recall of 400 queries by SciPy."""
    distances, rows = knn(X, k, queries, exact=False)
    steps = np.diff(distances)
    assert np.all((steps > 0) | ((steps == 0) & (np.diff(rows) > 0)))
    assert np.all(np.diff(np.sort(rows)) > 0)
    picked = np.random.default_rng(0).choice(len(rows), 400, replace=False)
    base, asked = X.astype(float), (X if queries is None else queries)[picked].astype(float)
    squares = -2 * (asked @ base.T).toarray()
    squares += asked.power(2).sum(axis=1)[:, None] + base.power(2).sum(axis=1)
    if queries is None:
        squares[np.arange(len(picked)), picked] = np.inf
    found = np.take_along_axis(squares, rows[picked], axis=1)
    assert_allclose(distances[picked] ** 2, found, rtol=1e-5, atol=1e-12)
    return np.mean(found <= np.partition(squares, k - 1)[:, [k - 1]] + 1e-6)


@pytest.mark.parametrize(("k", "dtype"), [(1, np.float32), (10, np.float32), (10, np.float64)])
def test_recall_of_a_graph(k, dtype):
    assert 0.95 <= recall(documents().astype(dtype), k) < 1


def test_recall_of_queries():
    assert 0.95 <= recall(documents(), 7, documents(12_000, seed=1)) < 1


def test_recall_with_signs_copies_and_empty_rows():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], N_WORDS)
    rows = np.arange(N_ROWS)
    rows[::20] = 7
    X = sparse.csr_array(documents()[rows] @ sparse.diags_array(signs))
    assert 0.95 <= recall(scaled(X, (rows % 5000 != 1).astype(float)), 10) < 1


def test_recall_of_rows_of_unlike_lengths():
    lengths = np.random.default_rng(0).lognormal(0, 0.3, N_ROWS)
    assert recall(scaled(documents(), lengths), 10) >= 0.95


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
def test_the_scale_does_not_matter(factor):
    rows = knn(documents(), 3, exact=False).rows
    assert_array_equal(knn(documents() * factor, 3, exact=False).rows, rows)


def test_small_input_and_few_queries_are_searched_exactly():
    assert recall(documents(3000), 10) == 1
    assert recall(documents(), 10, documents(3000, seed=1)) == 1


def test_threads_and_instruction_sets_do_not_change_the_result():
    X, best = documents().astype(np.float32), _core.simd()
    expected = knn(X, 10, exact=False, n_threads=1)
    try:
        _core.use_simd("scalar")
        assert_array_equal(knn(X, 10, exact=False, n_threads=3), expected)
    finally:
        _core.use_simd(best)


@pytest.mark.parametrize("name", ["debian", "news20", "reuters"])
def test_recall_on_text(data_dir, name):
    with np.load(data_dir / f"{name}.npz") as arrays:
        parts = arrays["X_data"].astype(np.float32), arrays["X_indices"], arrays["X_indptr"]
        X = sparse.csr_array(parts, shape=arrays["X_shape"])
    assert recall(X, 10) >= 0.95
