"""Long codes keep the kind, and order the rows within it."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

import bitfold
from bitfold import graph, hamming, metrics
from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.detail import detail_components
from bitfold.hashers.stages.link_shares import link_shares

ours = pytest.mark.parametrize("name", ["HSD", "IsoMH", "DiffusionHash", "PropagationHash"])


def encode(name, n_bits, X, n_queries=100, **structure):
    """The codes of the first rows as queries, and of the others as the base."""
    hasher = getattr(bitfold, name)(n_bits, random_state=0).fit(X[n_queries:], **structure)
    base = hasher.codes_ if hasher.has_training_codes else hasher.transform(X[n_queries:])
    return hasher.transform(X[:n_queries]), base


@ours
def test_long_codes_find_the_nearest_rows_and_keep_the_kind(name):
    X, y = make_blobs(3000, 200, centers=4, cluster_std=9, random_state=0)
    nearest = graph.knn(X[100:], 10, X[:100]).rows

    def scores(name, n_bits):
        found = hamming.topk(*encode(name, n_bits, X), 100).rows
        near = (found[:, :, None] == nearest[:, None]).any(axis=1).mean()
        return np.mean(y[100:][found] == y[:100, None]), near

    (short_kind, _), (kind, near) = scores(name, 32), scores(name, 256)
    assert kind > short_kind - 0.02
    assert near > 0.75 * scores("ITQ", 256)[1]


@pytest.mark.parametrize("name", ["HSD", "PropagationHash"])
@pytest.mark.parametrize("given", ["y", "graph"])
@pytest.mark.parametrize(
    ("n_bits", "width", "noise"), [(32, 64, 0.75), (128, 64, 0.75), (32, 16, 0.3), (256, 128, 1.3)]
)
def test_many_small_kinds_do_no_worse_than_itq(name, given, n_bits, width, noise):
    rng = np.random.default_rng(0)
    y = rng.permutation(6000) // 10
    X = rng.standard_normal((600, width))[y] + noise * rng.standard_normal((6000, width))
    members = sparse.csr_array((np.ones(5400), (np.arange(5400), y[600:])))
    structure = {given: y[600:] if given == "y" else members @ members.T}
    found, plain = (
        metrics.precision_at_k(*encode(method, n_bits, X, 600, **structure), y[:600], y[600:], k=5)
        for method in (name, "ITQ")
    )
    assert found > plain - 0.03


def test_the_detail_leaves_a_bit_to_each_of_many_labels(public):
    problem = public("corel16k", 0)
    short, default = (
        problem.precision(problem.fit_labels(bitfold.PropagationHash(bits, random_state=0)), k=100)
        for bits in (32, 64)
    )
    assert default > short - 0.02


@pytest.mark.parametrize("linked", [False, True])
def test_components_of_text_favour_rare_words_and_follow_links(linked):
    rng = np.random.default_rng(0)
    X = rng.random((150, 20)) * (rng.random((150, 20)) < np.linspace(0.05, 0.3, 20))
    ring = sparse.csr_array(np.roll(np.eye(150), 1, axis=0) + np.roll(np.eye(150), -1, axis=0))
    found = detail_components(centre(sparse.csr_array(X), rng), 12, rng, ring if linked else None)
    weighted = (X - X.mean(axis=0)) / (np.count_nonzero(X, axis=0) + 10) ** 0.3
    pca = PCA(12).fit(weighted + 1.6 * linked * (link_shares(ring) @ weighted))
    expected = weighted @ pca.components_.T / pca.explained_variance_**0.125
    found = np.abs(found(X))
    np.testing.assert_allclose(found / found.std(), abs(expected) / abs(expected).std(), atol=1e-2)


@ours
def test_the_kind_is_read_back_from_a_long_projection(name):
    X, y = make_blobs(600, 200, centers=4, cluster_std=9, random_state=0)
    hasher = getattr(bitfold, name)(256, random_state=0).fit(X)
    projections, same = hasher.project(X), y[:, None] == y
    kinds, whole = hasher.kind_of(projections), bitfold.LSH().kind_of(projections)
    assert kinds.shape[1] < 128
    assert (kinds @ kinds.T)[same].mean() > (whole @ whole.T)[same].mean()


@ours
def test_empty_columns_change_nothing(name):
    X = sparse.csr_array(np.maximum(np.random.default_rng(0).random((300, 400)) - 0.9, 0))
    wide = sparse.csr_array((X.data, X.indices * 2500, X.indptr), shape=(300, 1 << 20))
    for narrow, spread_out in zip(encode(name, 64, X), encode(name, 64, wide), strict=True):
        np.testing.assert_array_equal(spread_out, narrow)
