import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from bitfold.hashers.stages.pca import fit_pca


def decaying(n_rows, n_features):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n_rows, 30)) * 0.75 ** np.arange(30)
    return factors @ rng.standard_normal((30, n_features)) + rng.random(n_features)


def fit(X, n_components):
    return fit_pca(X, n_components, np.random.default_rng(0))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 40), (200, 1500), (30_000, 270)])
def test_components_agree_with_scikit_learn(container, shape):
    X = decaying(*shape)
    X[X < 1] = 0
    ours, theirs = fit(container(X), 4), PCA(4, svd_solver="full").fit(X)
    np.testing.assert_allclose(ours.variances, theirs.explained_variance_ratio_, rtol=1e-3)
    scores = ours.map(container(X)) / ours.map.scale
    np.testing.assert_allclose(scores, theirs.transform(X), atol=0.001 * scores.std())


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [40, 900])
@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(container, n_features, factor, offset):
    X = decaying(200, n_features)
    moved = container(X * factor + offset)
    np.testing.assert_allclose(fit(moved, 5).map(moved), fit(X, 5).map(X), atol=1e-3)


@pytest.mark.parametrize("n_features", [10, 2000])
def test_components_stop_at_the_rank(n_features):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3)) @ rng.standard_normal((3, n_features))
    assert fit(X, 8).map.weights.shape == (n_features, 3)
    assert fit(X[:2], 8).variances == pytest.approx([1], rel=1e-4)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_huge_outlier_is_left_out(container):
    X = decaying(200, 20)
    spoiled = container(np.vstack([X, np.full(20, 1e30)]))
    np.testing.assert_allclose(fit(spoiled, 5).map(X), fit(X, 5).map(X), atol=1e-4)


def test_a_sample_represents_sorted_rows():
    X = np.zeros((200_000, 2), np.uint8)
    X[150_000:, 0] = 100
    assert fit(X, 2).map.mean == pytest.approx([25, 0], abs=1)


@pytest.mark.parametrize("X", [np.full((5, 3), 0.1), sparse.csr_array((5, 3))])
def test_equal_rows_are_refused(X):
    with pytest.raises(ValueError, match="all equal"):
        fit(X, 2)


def test_empty_columns_are_left_out_of_the_map():
    X = decaying(200, 20)
    wide = np.zeros((200, 1000))
    wide[:, 7::50] = X
    components = fit(sparse.csr_array(wide), 5)
    assert components.map.weights.shape == (20, 5)
    wide[:, [0, 8, 999]] = 3
    for rows in (wide, sparse.csr_array(wide)):
        np.testing.assert_allclose(components.map(rows), fit(X, 5).map(X), atol=1e-4)
    wide[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        components.map(wide)
