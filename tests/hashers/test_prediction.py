import numpy as np
import pytest
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA

from bitfold import DiffusionHash
from bitfold.hashers.manifold.prediction import fit_prediction_mixing


def mixed(embedding, coordinates):
    joined = np.hstack([embedding, coordinates]).astype(np.float32)
    joined -= joined.mean(axis=0)
    result = joined @ fit_prediction_mixing(joined, embedding.shape[1], 1)
    np.testing.assert_array_equal(result[:, embedding.shape[1] :], joined[:, embedding.shape[1] :])
    return result[:, : embedding.shape[1]]


def test_each_direction_moves_by_the_square_of_the_share_that_is_predicted():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 8))
    Y = X[:, :4] * [3, 2, 1, 0.7] + rng.standard_normal((3000, 4))
    Y = Y @ rng.standard_normal((4, 4))
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    variates = CCA(4, tol=1e-12).fit_transform(X, Y)[1]
    predicted = X @ np.linalg.lstsq(X, variates)[0]
    trust = (predicted.var(axis=0) / variates.var(axis=0)) ** 2
    back = np.linalg.lstsq(variates, Y)[0]
    linear = predicted * trust @ back
    pca = PCA().fit(linear)
    whitened = pca.transform(linear) / pca.explained_variance_**0.2 @ pca.components_
    whitened *= np.linalg.norm(linear) / np.linalg.norm(whitened)
    expected = variates * (1 - trust) @ back + whitened
    expected *= np.linalg.norm(Y) / np.linalg.norm(expected)
    np.testing.assert_allclose(mixed(Y, X), expected, atol=1e-3)


@pytest.mark.parametrize("linear_weight", [0, 1e-9, 1, 1e6])
def test_what_no_linear_map_predicts_stays_as_it_is(linear_weight):
    angles = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    X, Y = (np.c_[np.cos(turns * angles), np.sin(turns * angles)] for turns in (1, 3))
    np.testing.assert_allclose(mixed(Y, linear_weight * X), Y, atol=1e-4)


def test_precision_on_embeddings(public):
    problem = public("dbpedia_minilm", 0)
    hasher = DiffusionHash(32, random_state=0).fit(problem.X[1000:])
    assert problem.precision(hasher, k=100) > 0.88
