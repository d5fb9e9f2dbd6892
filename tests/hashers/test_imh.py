import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import normalize

from bitfold import IMH
from bitfold.hashers.baselines import tsne

X = load_digits().data[:300]


def kernel(rows, anchors, k):
    distances = cdist(rows, anchors)
    last = np.sort(distances, axis=1)[:, k - 1 : k]
    return np.exp(-((distances / last.mean()) ** 2)) * (distances <= last)


def test_eigenmaps_minimise_the_papers_quadratic_form():
    hasher = IMH(8, n_anchors=50, random_state=0).fit(X)
    anchors, E = hasher.anchors_.centres, hasher.embedding_
    K, W = kernel(normalize(X), anchors, 5), kernel(anchors, anchors, 20)
    Z, W = K / K.sum(axis=1, keepdims=True), np.maximum(W, W.T)
    form = np.diag(W.sum(axis=1)) - W + 2 * (np.diag(K.sum(axis=0)) - Z.T @ K)
    assert_allclose(form @ E, E * np.linalg.eigvalsh(form)[1:9], atol=1e-4)
    assert_allclose(hasher.project(5 * X), Z @ E, atol=1e-5)


def test_tsne_is_centred_and_keeps_the_anchors_neighbourhoods():
    hasher = IMH(4, embedding="tsne", n_anchors=100, random_state=0).fit(X)
    assert_allclose(hasher.embedding_.mean(axis=0), 0, atol=1e-3)
    assert trustworthiness(hasher.anchors_.centres, hasher.embedding_) > 0.95


def test_points_on_a_circle_have_the_asked_perplexity():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    row = (
        60 * tsne.joint_probabilities(np.column_stack([np.cos(angles), np.sin(angles)]), 10)[0, 1:]
    )
    assert_allclose(np.exp(-(row * np.log(row)).sum()), 10, rtol=1e-4)


def test_the_tsne_gradient_matches_finite_differences():
    P = tsne.joint_probabilities(X[:12], 4)
    embedding = np.random.default_rng(0).standard_normal((12, 3))

    def cross_entropy(flat):
        student = 1 / (1 + pdist(flat.reshape(12, 3), "sqeuclidean"))
        return -2 * squareform(P) @ np.log(student / (2 * student.sum()))

    expected = approx_fprime(embedding.ravel(), cross_entropy)
    assert_allclose(tsne.gradient(P, embedding).ravel(), expected, atol=1e-6)
