import numpy as np
import pytest

from bitfold import _core
from bitfold.graph import _neighbors, knn, knn_graph
from tests.index import shapes

N_ROWS = 16_000


def clusters(n, seed=0, n_features=24):
    """Overlapping clusters of unlike sizes and spreads."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    centres, spreads = shape.normal(size=(30, 8)), shape.lognormal(-0.7, 0.5, (30, 1))
    labels = rng.choice(30, n, p=shape.dirichlet(np.ones(30)))
    latent = centres[labels] + spreads[labels] * rng.normal(size=(n, 8))
    return (latent @ shape.normal(size=(8, n_features))).astype(np.float32)


def recall(X, k, queries=None):
    """Checks that the approximate result is well formed, and returns its recall."""
    distances, rows = knn(X, k, queries, exact=False)
    origins = X if queries is None else queries
    true = np.linalg.norm(X[rows[::9]].astype(float) - origins[::9, None], axis=2)
    np.testing.assert_allclose(distances[::9], true, rtol=1e-5)
    steps = np.diff(distances)
    assert np.all((steps > 0) | ((steps == 0) & (np.diff(rows) > 0)))
    assert queries is not None or not np.any(rows == np.arange(len(X))[:, None])
    # The two searches may round the distance to one row differently.
    true_distances, true_rows = knn(X, k, queries)
    return np.mean((distances <= true_distances[:, -1:]) | (rows == true_rows[:, -1:]))


@pytest.fixture
def walked(monkeypatch):
    """Makes links seem quicker than cells, and lists what they found."""
    found, walk = [], _neighbors.knn_by_walks
    monkeypatch.setattr(_neighbors, "cost_of_walks", lambda *_: 0)
    monkeypatch.setattr(_neighbors, "knn_by_walks", lambda *a: found.append(walk(*a)) or found[0])
    return found


@pytest.mark.parametrize("k", [1, 10, 45])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_recall_of_a_graph(k, dtype):
    assert 0.95 <= recall(clusters(N_ROWS).astype(dtype), k) < 1


@pytest.mark.parametrize("shift", [0, 1])
def test_recall_of_queries_even_from_elsewhere(shift):
    assert 0.95 <= recall(clusters(N_ROWS), 7, clusters(N_ROWS, seed=1) + shift) < 1


def test_recall_with_copies_outliers_and_an_offset():
    X = clusters(2 * N_ROWS)
    X[::3] = X[0]
    X[5::1000] *= 1e6
    assert 0.95 <= recall(X + 1000, 10) < 1


def test_recall_among_far_clusters():
    X = clusters(2 * N_ROWS).astype(float)
    X[::2] += 1e9
    assert 0.95 <= recall(X, 10) < 1


def test_small_input_and_noise_are_searched_exactly():
    assert recall(clusters(1000), 10) == 1
    assert recall(np.random.default_rng(0).normal(size=(N_ROWS, 64)), 10) == 1


@pytest.mark.parametrize("k", [10, 45])
def test_only_the_seed_changes_the_result(simd_level, k):
    X = clusters(N_ROWS)
    rows = knn(X, k, exact=False, n_threads=3, random_state=5).rows
    _core.use_simd(_core.simd_levels()[-1])
    np.testing.assert_array_equal(knn(X, k, exact=False, n_threads=1, random_state=5).rows, rows)
    assert np.any(knn(X, k, exact=False, random_state=6).rows != rows)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_seeds_the_graph(make):
    X = clusters(N_ROWS)
    first, second = (knn_graph(X, 5, exact=False, random_state=make(0)) for _ in range(2))
    assert (first != second).nnz == (first != first.T).nnz == 0


def test_recall_on_images(data_dir):
    with np.load(data_dir / "mnist.npz") as arrays:
        X = arrays["X"][:20_000]
    found = knn(X, 10, exact=False).distances[::40]
    assert np.mean(found <= knn(X, 11, X[::40]).distances[:, -1:]) >= 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("has_queries", [False, True])
def test_links_take_over_where_cells_would_be_slow(walked, dtype, has_queries):
    X = np.random.default_rng(0).normal(size=(2 * N_ROWS, 20)).astype(dtype)
    assert 0.95 <= recall(X, 5, X[:N_ROWS] + 0.5 if has_queries else None) < 1
    assert walked[0][0].dtype == dtype


@pytest.mark.parametrize("k", [1, 40])
@pytest.mark.parametrize("shape", [shapes.topics, shapes.table])
def test_a_graph_by_links_on_awkward_rows(walked, shape, k):
    X = shape(np.random.default_rng(0), N_ROWS, 24).astype(np.float32)
    assert recall(X, k) >= 0.95
    assert walked[0] is not None


def test_cells_take_over_again_where_links_miss_too_much(walked):
    X = shapes.near_copies(np.random.default_rng(0), N_ROWS, 24).astype(np.float32)
    assert recall(X, 1) >= 0.95
    assert walked == [None]
