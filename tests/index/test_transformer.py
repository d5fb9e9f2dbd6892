import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import Isomap
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from bitfold import LSH, HashingNeighborsTransformer

EXHAUSTIVE = [{"recall": 1}, {"n_candidates": 200}, {"hasher": LSH(8), "n_candidates": 200}]


@pytest.mark.parametrize("hasher", [None, LSH(32)])
def test_it_is_a_scikit_learn_estimator(hasher):
    check_estimator(HashingNeighborsTransformer(hasher=hasher), on_skip=None)


def test_the_default_learns_nothing_and_reaches_the_recall_on_many_clustered_rows():
    X, _ = make_blobs(20_200, 32, centers=20, random_state=0)
    ours, exact = (
        HashingNeighborsTransformer(10).fit(X[200:]),
        KNeighborsTransformer(n_neighbors=10),
    )
    true = exact.fit(X[200:]).kneighbors(X[:200])[1]
    for recall in (0.95, 1):
        found = ours.set_params(recall=recall).kneighbors(X[:200])[1]
        assert (true[:, :, None] == found[:, None]).any(axis=2).mean() >= recall
    assert ours.index_.hasher is None


@pytest.mark.parametrize("n_rows", [1, 4])
def test_rows_with_nothing_to_learn_from(n_rows):
    transformer = HashingNeighborsTransformer(1, mode="connectivity").fit(np.ones((n_rows, 2)))
    assert transformer.kneighbors([[1, 4]])[0].tolist() == [[3]]


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, np.float64)
    assert ours.indptr.tolist() == theirs.indptr.tolist()
    assert ours.indices.tolist() == theirs.indices.tolist()
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("search", EXHAUSTIVE)
def test_an_exhaustive_search_equals_the_exact_transformer(mode, metric, form, search):
    X, Q = map(form, np.split(np.random.default_rng(0).normal(size=(220, 6)), [200]))
    options = {"n_neighbors": 4, "mode": mode, "metric": metric}
    ours, exact = HashingNeighborsTransformer(**search, **options), KNeighborsTransformer(**options)
    for call in (
        lambda either: either.fit_transform(X),
        lambda either: either.transform(Q),
        lambda either: either.kneighbors_graph(),
        lambda either: either.kneighbors_graph(Q, 7, "distance"),
        lambda either: either.kneighbors_graph(n_neighbors=199, mode="distance")[:3],
    ):
        assert_same_graph(call(ours), call(exact))
    np.testing.assert_allclose(ours.kneighbors(Q, 2), exact.kneighbors(Q, 2), atol=1e-6)
    assert np.array_equal(*(one.kneighbors(return_distance=False) for one in (ours, exact)))
    assert (ours.effective_metric_, ours.n_samples_fit_) == (exact.effective_metric_, 200)
    assert len(ours.get_feature_names_out()) == 200


@pytest.mark.parametrize("kind", [HashingNeighborsTransformer, KNeighborsTransformer])
def test_more_neighbours_than_rows_are_refused_by_both(kind):
    transformer = kind(n_neighbors=5).fit(np.eye(5))
    for call in (transformer.kneighbors, lambda: transformer.transform(np.eye(5))):
        with pytest.raises(ValueError, match="n_samples_fit = 5"):
            call()
    assert transformer.kneighbors(np.eye(5))[1].shape == (5, 5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_training_row_is_its_own_first_neighbour_even_at_a_stored_zero(metric):
    X = np.random.default_rng(0).normal(5, 1, size=(3000, 30)).astype(np.float32)
    graph = HashingNeighborsTransformer(3, metric=metric).fit_transform(X)
    distances, rows = graph.data.reshape(-1, 4), graph.indices.reshape(-1, 4)
    assert np.array_equal(rows[:, 0], np.arange(3000)) and np.all(np.diff(distances) >= 0)
    assert distances.min() >= 0 and distances[:, 0].max() < 1e-6


@pytest.mark.filterwarnings("error")
def test_estimators_make_the_same_of_both_graphs():
    X = np.random.default_rng(0).normal(size=(150, 3))
    graphs = [
        kind(n_neighbors=20).fit_transform(X)
        for kind in (HashingNeighborsTransformer, KNeighborsTransformer)
    ]
    isomap, dbscan = Isomap(n_neighbors=20, metric="precomputed"), DBSCAN(metric="precomputed")
    np.testing.assert_allclose(*(isomap.fit(graph).dist_matrix_ for graph in graphs), atol=1e-5)
    assert np.array_equal(*(dbscan.fit_predict(graph) for graph in graphs))


@pytest.mark.filterwarnings("error")
def test_in_a_pipeline():
    X, y = load_digits(return_X_y=True)
    classifier = KNeighborsClassifier(5, metric="precomputed")
    pipeline = make_pipeline(HashingNeighborsTransformer(5, random_state=0), classifier)
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96
