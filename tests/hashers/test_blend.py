import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

import bitfold
from bitfold.hashers import blend_rows, blend_training_rows


def joined(blend):
    features = blend.features
    return np.hstack([blend.learned, features.toarray() if sparse.issparse(features) else features])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_rows_borrow_from_their_links_and_less_from_hubs(planted, container, unit):
    problem = planted(n_rows=120)
    X, W = problem.X, ((problem.graph + problem.graph.T).toarray() > 0) & ~np.eye(120, dtype=bool)
    hasher = bitfold.LSH(8).fit(X)
    blend, targets = blend_training_rows(hasher, container(X * unit), hasher.project(X), W)
    shares = W / np.sqrt(np.maximum(W.sum(axis=0), 1))
    shares /= shares.sum(axis=1, keepdims=True) + 0.5
    features = normalize(normalize(X) + 1.6 * shares @ normalize(X))
    expected = np.hstack([0.09**0.5 * normalize(hasher.project(X)), 0.91**0.5 * features])
    np.testing.assert_allclose(joined(blend), expected, atol=1e-5)
    np.testing.assert_allclose(hasher.count_links(targets), W.sum(axis=0), atol=0.01)


def test_a_hub_stays_sparse_and_a_row_ignores_its_batch():
    X = sparse.csr_array(np.maximum(np.random.default_rng(0).random((300, 5000)) - 0.99, 0))
    hasher = bitfold.PropagationHash(16, random_state=0).fit(X)
    links = sparse.csr_array(np.vstack([np.ones(300), np.arange(300) < 2]))
    projections = hasher.project(X[:2], links=links)
    both = blend_rows(hasher, X[:2], projections, links, X, hasher.projections_)
    one = blend_rows(hasher, X[1:2], projections[1:], links[1:], X, hasher.projections_)
    assert X[:1].nnz < both.features[:1].nnz <= X[:1].nnz + 96
    np.testing.assert_array_equal(joined(both)[1:], joined(one))
