import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from bitfold import _core
from bitfold.graph import (
    _operands,
    knn,
    knn_graph,
    radius_graph,
    radius_neighbors,
    symmetric_graph,
)

DTYPES = [np.float32, np.float64]
# Shapes that reach the direct loop, the tree, the block scan, and the scan of projected sketches.
SHAPES = [(40, 9), (700, 3), (700, 21), (5000, 192)]


def points(n, d, dtype=np.float32, seed=0):
    """Rows whose variance falls off along random axes, as in real data."""
    rng = np.random.default_rng(seed)
    rank = min(d, 10)
    X = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d)) + 0.3 * rng.normal(size=(n, d))
    return X.astype(dtype)


def all_distances(X, queries=None, rows=slice(None), unit=1.0):
    X = np.asarray(X, float) / unit
    if queries is not None:
        return cdist(np.asarray(queries, float)[rows] / unit, X) * unit
    D = cdist(X[rows], X) * unit
    D[np.arange(len(D)), np.arange(len(X))[rows]] = np.inf
    return D


def assert_nearest(found, X, queries=None, unit=1.0):
    """The right distances, to rows that do lie that far, in order. Checks up to 300 queries."""
    some = slice(None, None, len(found.rows) // 300 + 1)
    distances, rows = found.distances[some], found.rows[some]
    D = all_distances(X, queries, some, unit)
    rtol = 20 * np.finfo(distances.dtype).eps
    np.testing.assert_allclose(distances, np.sort(D)[:, : rows.shape[1]], rtol=rtol)
    np.testing.assert_allclose(distances, np.take_along_axis(D, rows, 1), rtol=rtol)
    steps = np.diff(distances)
    assert np.all((steps > 0) | ((steps == 0) & (np.diff(rows) > 0)))


def assert_same(a, b):
    for left, right in zip(a, b, strict=True):
        np.testing.assert_array_equal(left, right, strict=True)


@st.composite
def grids(draw):
    """Small whole numbers, which give exact distances, and many ties and copies."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([2, 7, 17, 64, 127, 129, 257, 600]))
    d = draw(st.sampled_from([1, 2, 4, 5, 8, 15, 33, 70]))
    n_queries = draw(st.sampled_from([None, None, 1, 9, 33, 530]))
    values = rng.integers(-1, draw(st.sampled_from([1, 2, 50])), (n + (n_queries or 0), d))
    values *= rng.random(values.shape) < draw(st.sampled_from([0.1, 1]))
    values = values.astype(draw(st.sampled_from(DTYPES)))
    return values[:n], None if n_queries is None else values[n:]


layouts = st.sampled_from([np.asarray, np.asarray, sparse.csr_array])


@given(grids(), st.sampled_from([1, 3, 10, 64, 65, 200, 1000]), layouts, layouts)
def test_knn_equals_a_stable_sort(simd_level, grid, k, layout, query_layout):
    X, queries = grid
    found = knn(layout(X), k, None if queries is None else query_layout(queries), n_threads=2)
    D = all_distances(X, queries).astype(X.dtype)
    rows = np.argsort(D, kind="stable")[:, : min(k, len(X) - (queries is None))]
    assert_same(found, (np.take_along_axis(D, rows, 1), rows))


@given(grids(), st.sampled_from([0, 1, 2, 30, 1e300]), layouts, layouts)
def test_radius_is_inclusive_and_sorted(simd_level, grid, radius, layout, query_layout):
    X, queries = grid
    given_queries = None if queries is None else query_layout(queries)
    found = radius_neighbors(layout(X), radius, given_queries, n_threads=2)
    D = all_distances(X, queries).astype(X.dtype)
    order = np.argsort(D, kind="stable")
    D = np.take_along_axis(D, order, 1)
    inside = D.astype(float) <= radius
    assert_same(found, (np.r_[0, inside.sum(1).cumsum()], D[inside], order[inside]))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_same_bits_for_every_level_thread_count_and_batch(shape, dtype):
    X, queries = np.split(points(shape[0] + 600, shape[1], dtype), [shape[0]])
    own, other = knn(X, 7, n_threads=1), knn(X, 7, queries, n_threads=1)
    assert_nearest(own, X)
    assert_nearest(other, X, queries)
    before = _core.simd()
    try:
        for level in _core.simd_levels():
            _core.use_simd(level)
            assert_same(knn(X, 7, n_threads=3), own)
            for size in (1, 40, 600):
                assert_same(knn(X, 7, queries[:size], n_threads=3), [part[:size] for part in other])
    finally:
        _core.use_simd(before)
    assert_same(own, [part[:, :7] for part in knn(X, 8)])


def offset(X, rng):
    return X + 0.001 / np.finfo(X.dtype).eps


def outliers(X, rng):
    X[rng.choice(len(X), 5)] *= np.array([1e2, 1e4, 1e8, 1e15, 1e25], X.dtype)[:, None]
    return X


def heavy_tails(X, rng):
    return X * rng.lognormal(0, 3, (len(X), 1)).astype(X.dtype)


def far_clusters(X, rng):
    return X + 1e5 * rng.integers(0, 3, (len(X), 1)).astype(X.dtype)


def copies(X, rng):
    return X[rng.integers(0, 9, len(X)) * rng.integers(0, 2, len(X))]


def near_copies(X, rng):
    return copies(X, rng) + 1e-4 * X


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "change", [offset, outliers, heavy_tails, far_clusters, copies, near_copies]
)
def test_awkward_data(shape, dtype, change):
    X = change(points(*shape, dtype), np.random.default_rng(1))
    assert_nearest(knn(X, 5), X)
    assert_nearest(knn(X[::2], 5, X[:60]), X[::2], X[:60])
    assert_nearest(knn(sparse.csr_array(X[:200]), 5), X[:200])


@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("dtype", "unit"),
    [(np.float32, 1e-34), (np.float32, 1e-21), (np.float32, 1e35), (float, 1e-300), (float, 1e300)],
)
def test_tiny_and_huge_scales(shape, layout, dtype, unit):
    X = (points(*shape, float) * unit).astype(dtype)
    found = knn(layout(X), 5)
    np.testing.assert_allclose(found.distances, np.sort(all_distances(X, unit=unit))[:, :5], 1e-5)
    radius = found.distances[0, -1]
    np.testing.assert_array_equal(
        radius_neighbors(layout(X), radius, X[:1]).rows[1:], found.rows[0]
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_huge_row_does_not_blur_tiny_ones(layout):
    X = points(300, 6, float) * 1e-200
    found = knn(layout(np.vstack([X, np.full(6, 1e200)])), 3)
    np.testing.assert_array_equal(found.rows[:-1], knn(X * 1e200, 3).rows)


def test_queries_far_from_the_base():
    X, queries = points(600, 20), points(600, 20, seed=1) + 300
    assert_nearest(knn(X, 4, queries), X, queries)


@pytest.mark.parametrize("k", [3, 50])
def test_crowds_within_crowds(k):
    """Each quarter of the rows lies in a ball 10,000 times as small as the quarter before."""
    X = points(6000, 8, float) * 1e-4 ** (np.arange(6000) % 4)[:, None]
    X[:2000] += 50
    found = knn(X, k, n_threads=2)
    assert_nearest(found, X)

    assert_same([part[:, 1:] for part in knn(X, k + 1, X[::3])], [part[::3] for part in found])


def test_radius_in_crowds():
    X = far_clusters(points(4000, 8, float), np.random.default_rng(0))
    X[::2] *= np.linspace(1, 1.03, 2000)[:, None]
    distances, rows = knn(X, 20)
    radius = np.nextafter(distances[:, -1].min(), 0)
    inside = distances <= radius
    found = radius_neighbors(X, radius, max_hits=int(inside.sum()))
    assert_same(found, (np.r_[0, inside.sum(1).cumsum()], distances[inside], rows[inside]))


def test_radius_on_projected_sketches():
    X = points(5000, 192)
    distances, rows = knn(X, 20)
    radius = distances[:, -1].min()
    found = radius_neighbors(X, np.nextafter(radius, 0))
    np.testing.assert_array_equal(found.rows, rows[distances < radius])


@pytest.mark.parametrize("dtype", DTYPES)
def test_sparse_text(dtype):
    rng = np.random.default_rng(0)
    X = (rng.random((1300, 400)) < 1 / np.arange(2, 402)) * rng.random((1300, 400)).astype(dtype)
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-9)
    S = sparse.csr_array(X)
    found = knn(S, 6, n_threads=1)
    assert_nearest(found, X)
    assert_same(knn(S, 6, n_threads=3), found)
    assert_same(knn(S, 6, exact=False), found)
    assert_same(knn(S, 6, S[:1]), [part[:1] for part in knn(S, 6, S)])


def test_sparse_rows_of_any_width_stay_sparse():
    columns = np.array([5, 2**31 - 2, 5, 77], np.int64)
    X = sparse.csr_array(([3.0, 4, 3, 1], columns, np.array([0, 2, 3, 4, 4])), (4, 2**31 - 1))
    distances, rows = knn(X, 1)
    assert rows.ravel().tolist() == [1, 3, 3, 2]
    assert distances.ravel().tolist() == [4, 3, 1, 1]
    assert knn(X[:3], 1, X[3:]).rows.tolist() == [[2]]


def test_sparse_queries_meet_dense_rows_in_batches(monkeypatch):
    monkeypatch.setattr(_operands, "_DENSE_VALUES", 70)
    X = points(50, 10)
    assert_same(knn(X, 3, sparse.coo_array(X)), knn(X, 3, X))
    assert_same(radius_neighbors(X, 9, sparse.coo_array(X)), radius_neighbors(X, 9, X))


def test_copies_ignore_the_sign_of_zero():
    X = np.zeros((400, 6))
    X[::2] = -0.0
    assert knn(X, 3).rows[[0, 1, 399]].tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 2]]


def test_input_forms():
    X = np.random.default_rng(0).integers(0, 200, (90, 6))
    expected = knn(X.astype(float), 4)
    frozen = X.astype(float)
    frozen.flags.writeable = False
    for form in (
        X,
        X.tolist(),
        np.asfortranarray(X),
        np.repeat(X, 2, 1)[:, ::2],
        X.astype(">f8"),
        frozen,
    ):
        assert_same(knn(form, 4), expected)
    assert knn(X.astype(np.uint8), 4).distances.dtype == np.float32
    assert knn(X.astype(np.float32), 4, frozen).distances.dtype == np.float64


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_nothing_to_find(layout):
    X = layout(np.ones((3, 2)))
    assert knn(X, 5).rows.shape == (3, 2)
    assert knn(X[:1], 5).rows.shape == (1, 0)
    assert knn(X[:0], 5).rows.shape == (0, 0)
    assert knn(X[:0], 5, X).rows.shape == (3, 0)
    assert knn(X, 5, X[:0]).rows.shape == (0, 3)
    assert radius_neighbors(X[:0], 1, X).offsets.tolist() == [0, 0, 0, 0]
    assert knn_graph(X[:1], 2).shape == radius_graph(X[:1], 2).shape == (1, 1)


@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("n_queries", [1, 40, 700])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_that_are_not_finite(shape, n_queries, value, word):
    X = points(*shape)
    bad = X.copy()
    bad[0, -1] = value
    with pytest.raises(ValueError, match=f"X contains {word}"):
        knn(bad, 3)
    with pytest.raises(ValueError, match=f"X contains {word}"):
        knn(bad, 3, X[:n_queries])
    with pytest.raises(ValueError, match=f"queries contains {word}"):
        knn(X, 3, bad[:n_queries])
    with pytest.raises(ValueError, match=f"X contains {word}"):
        radius_graph(bad, 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda X: knn(X, 0), ValueError, "k must be at least 1"),
        (lambda X: knn(X, 2.0), TypeError, "k must be an integer"),
        (lambda X: knn(X, 1, X[:, :1]), ValueError, "queries has 1 features"),
        (lambda X: knn(X, 1, X[None]), ValueError, "queries must be 2-D"),
        (lambda X: knn(X[:, :0], 1), ValueError, "X has no features"),
        (lambda X: knn(X * 1j, 1), TypeError, "X must hold real numbers"),
        (lambda X: knn(X, 1, exact="no"), TypeError, "exact must be"),
        (lambda X: knn(X, 1, exact=False, random_state=-1), ValueError, "random_state"),
        (lambda X: knn(np.float32(3e38) * X, 1), ValueError, "too large"),
        (lambda X: radius_graph(X, -1), ValueError, "radius must be at least 0"),
        (lambda X: radius_graph(X, np.nan), ValueError, "radius must be finite"),
        (lambda X: symmetric_graph(X, [[1, 1, 2]] * 3), ValueError, "twice"),
        (lambda X: symmetric_graph(-X, [[0, 1, 2]] * 3), ValueError, "negative"),
        (lambda X: symmetric_graph(X, [[0, 1, 3]] * 3), ValueError, "rows holds row 3"),
        (lambda X: symmetric_graph(X, [[0]] * 3), ValueError, "one shape"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(3, dtype=np.float32))


def test_too_many_hits_are_refused():
    X = np.zeros((30, 2))
    assert radius_graph(X, 1, max_hits=870).nnz == 870
    with pytest.raises(ValueError, match="max_hits=869"):
        radius_graph(X, 1, max_hits=869)
    with pytest.raises(ValueError, match="lower the radius"):
        radius_graph(np.zeros((200_000, 2)), 1)


@given(grids(), st.integers(1, 5))
def test_graphs_are_symmetric_and_keep_zeros(grid, k):
    X = grid[0]
    D = all_distances(X).astype(X.dtype)
    chosen = np.zeros(D.shape, bool)
    np.put_along_axis(chosen, np.argsort(D, kind="stable")[:, : min(k, len(X) - 1)], True, 1)
    for graph, joined in (knn_graph(X, k), chosen | chosen.T), (radius_graph(X, k), k >= D):
        edges = graph.tocoo()
        assert_same((edges.row.astype(int), edges.col.astype(int)), np.nonzero(joined))
        np.testing.assert_array_equal(edges.data, D[joined], strict=True)


def test_an_edge_listed_twice_takes_the_lesser_length():
    graph = symmetric_graph([[2.0], [1e-9]], [[1], [0]])
    assert graph.toarray().tolist() == [[0, 1e-9], [1e-9, 0]]


@pytest.mark.parametrize("n_queries", [None, 1, 50])
@pytest.mark.parametrize("n_missing", [0, 2])
@pytest.mark.parametrize("spread", [3, 10**7])
def test_a_sparse_column_of_unix_times_costs_no_precision(spread, n_missing, n_queries):
    rng = np.random.default_rng(0)
    X = rng.random((300, 40)) * (rng.random((300, 40)) < 0.2)
    X[:, 7] = 1.7e9 + rng.integers(0, spread, len(X))
    X[len(X) - n_missing :, 7] = 0
    asked = X if n_queries is None else X[:n_queries] * (1 + 1e-12)
    true = np.linalg.norm(asked[:, None] - X, axis=2)
    if n_queries is None:
        np.fill_diagonal(true, np.inf)
    queries = None if n_queries is None else sparse.csr_array(asked)
    distances, rows = knn(sparse.csr_array(X), 5, queries)
    np.testing.assert_allclose(distances, np.sort(true)[:, :5], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(true, rows, axis=1), rtol=1e-12)
