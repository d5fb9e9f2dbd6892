import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from bitfold.hashers.stages.affinity import similarity_graph


def dense_similarities(X, k):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    scales = np.sort(distances, axis=1)[:, k - 1]
    near = distances <= scales[:, None]
    return np.exp(-(distances**2) / np.outer(scales, scales)) * (near | near.T)


@given(st.integers(2, 60), st.integers(1, 9), st.integers(1, 12), st.integers(0, 99))
def test_matches_the_definition(n_rows, n_features, k, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    S = similarity_graph(X, rng, k)
    assert S.dtype == np.float32
    np.testing.assert_allclose(S.toarray(), dense_similarities(X, min(k, n_rows - 1)), atol=1e-5)


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda X: X * 1e-12, lambda X: X * 1e12])
def test_ignores_units_and_format(convert):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 4))
    S = similarity_graph(convert(X), rng)
    np.testing.assert_allclose(S.toarray(), dense_similarities(X, 7), atol=1e-5)


@pytest.mark.parametrize("others", [[], [[1, 0], [0, 2]], [[1e15, 0], [1, 1]]])
def test_copies_and_outliers_leave_no_row_without_weight(others):
    X = np.array([[0, 0]] * 20 + others, dtype=np.float32)
    S = similarity_graph(X, np.random.default_rng(0))
    assert np.all(S.sum(axis=1) > 0)
    assert S.max() == 1
    assert not S.diagonal().any()
