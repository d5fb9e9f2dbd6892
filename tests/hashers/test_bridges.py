import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from bitfold.hashers.manifold.bridges import Edges, bridge_parts


def stars(parts):
    """Join each row to the first of its part, by an edge of length zero."""
    _, first, inverse = np.unique(parts, return_index=True, return_inverse=True)
    return Edges(np.arange(len(parts)), first[inverse], np.zeros(len(parts)))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@given(st.integers(2, 150), st.integers(1, 60), st.sampled_from([1, 3, 2000]), st.integers(0, 99))
def test_each_part_is_joined_by_its_nearest_pair(convert, n_rows, n_parts, n_features, seed):
    rng = np.random.default_rng(seed)
    X, parts = rng.normal(size=(n_rows, n_features)), rng.integers(n_parts, size=n_rows)
    edges = bridge_parts(stars(parts), convert(X), True, rng, 1)
    assert connected_components(edges.as_matrix(n_rows), directed=False)[0] == 1

    sources, targets, lengths = (column[n_rows:] for column in edges)
    distances = cdist(X, X)
    assert np.all(parts[sources] != parts[targets])
    np.testing.assert_allclose(lengths, distances[sources, targets])
    for part in set(parts) if len(lengths) else ():
        leaving = (parts[sources] == part) | (parts[targets] == part)
        nearest = distances[parts == part][:, parts != part].min()
        assert lengths[leaving].min() == pytest.approx(nearest)


def test_a_sample_of_large_input_still_reaches_every_part():
    rng = np.random.default_rng(0)
    X, parts = rng.normal(size=(30_000, 2)), np.minimum(np.arange(30_000), 500)
    edges = bridge_parts(stars(parts), X, False, rng, 1)
    assert connected_components(edges.as_matrix(len(X)), directed=False)[0] == 1
