import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import cosine_distances

from bitfold import graph

cases = given(
    n=st.integers(1, 70),
    zeros=st.sampled_from([0, 0.2, 1]),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    dtype=st.sampled_from([np.float32, np.float64]),
    has_queries=st.booleans(),
    seed=st.integers(0, 99),
)


def problem(n, zeros, form, dtype, has_queries, seed):
    rng = np.random.default_rng(seed)
    X, Q = (rng.normal(size=(m, 5)) * (rng.random((m, 1)) >= zeros) for m in (n, 9))
    expected = cosine_distances(Q if has_queries else X, X.copy())
    if not has_queries:
        np.fill_diagonal(expected, np.inf)
    X = X * 10.0 ** rng.integers(-30, 30, (n, 1))
    return form(X.astype(dtype)), form(Q.astype(dtype)) if has_queries else None, expected


@pytest.mark.parametrize("k", [1, 6, 100])
@cases
def test_nearest(k, n, zeros, form, dtype, has_queries, seed):
    X, Q, expected = problem(n, zeros, form, dtype, has_queries, seed)
    distances, rows = graph.knn(X, k, Q, metric="cosine")
    assert distances.dtype == dtype
    assert_allclose(distances, np.sort(expected)[:, : min(k, n - (Q is None))], atol=1e-6)
    assert_allclose(distances, np.take_along_axis(expected, rows, 1), atol=1e-6)
    assert np.all((np.diff(distances) > 0) | (np.diff(rows) > 0))


@pytest.mark.parametrize("radius", [0.3, 1, 1.4])
@cases
def test_within(radius, n, zeros, form, dtype, has_queries, seed):
    X, Q, expected = problem(n, zeros, form, dtype, has_queries, seed)
    offsets, distances, rows = graph.radius_neighbors(X, radius, Q, metric="cosine")
    owners = np.repeat(np.arange(len(expected)), np.diff(offsets))
    assert sorted(zip(owners, rows, strict=True)) == list(
        map(tuple, np.argwhere(expected <= radius))
    )
    assert_allclose(distances, expected[owners, rows], atol=1e-6)


def test_parallel_rows_are_joined_at_a_radius_of_zero():
    X = np.array([[0.1, 0.7, 0.3], [1, 0, 0]], np.float32)[[0, 0, 1]] * np.float32([[1], [3], [1]])
    assert graph.radius_graph(X, 0, metric="cosine").nnz == 2
    assert graph.knn_graph(X, 1, metric="cosine")[0, 1] < 1e-12


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="metric must be"):
        graph.knn(np.eye(3), 1, metric="dot")
