import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph

from bitfold import graph

dtypes = st.sampled_from([np.float32, np.float64])


@st.composite
def edge_lists(draw):
    """Small whole lengths, whose sums are exact, with zeros, loops, repeats and separate parts."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n = draw(st.integers(1, 90))
    m = draw(st.integers(0, 4 * n))
    ends, lengths = rng.integers(0, n, (2, m)), rng.integers(0, 6, m).astype(draw(dtypes))
    sources = rng.integers(0, n, draw(st.sampled_from([0, 1, 15, 16, 17, 32, 33, 70])))
    return sparse.coo_array((lengths, tuple(ends)), shape=(n, n)), sources


def floyd_warshall(G, directed):
    D = np.full(G.shape, np.inf)
    np.minimum.at(D, (G.row, G.col), G.data)
    np.fill_diagonal(D, 0)
    D = D if directed else np.minimum(D, D.T)
    for middle in range(len(D)):
        D = np.minimum(D, D[:, middle, None] + D[middle])
    return D


@given(edge_lists(), st.booleans())
def test_matches_floyd_warshall(simd_level, case, directed):
    G, sources = case
    expected = floyd_warshall(G, directed)
    found = graph.shortest_paths(G, sources, directed)
    assert found.dtype == G.dtype
    assert_array_equal(found, expected[sources])

    distances, source = graph.nearest_source(G, sources, directed)
    candidates = np.r_[-1, np.sort(sources)]
    table = np.vstack([np.full(G.shape[0], np.inf), expected[candidates[1:]]])
    assert_array_equal(distances, table.min(axis=0))
    assert_array_equal(source, candidates[table.argmin(axis=0)])


@given(edge_lists(), st.integers(0, 1000))
def test_nearly_symmetric_graphs(case, changed):
    G, sources = case
    G = (G + G.T).tocsr()
    if G.nnz:
        G.data[changed % G.nnz] /= 4
    assert_array_equal(graph.shortest_paths(G, sources), floyd_warshall(G.tocoo(), False)[sources])


def grid_edges(side):
    nodes = np.arange(side * side).reshape(side, side)
    return np.c_[
        [nodes[:-1].ravel(), nodes[1:].ravel()], [nodes[:, :-1].ravel(), nodes[:, 1:].ravel()]
    ]


SHAPES = {
    "grid": grid_edges(70),
    "path": np.array([np.arange(4899), np.arange(1, 4900)]),
    "star": np.array([np.zeros(4899, int), np.arange(1, 4900)]),
    "random": np.random.default_rng(0).integers(0, 4900, (2, 20_000)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matches_scipy_by_every_route(simd_level, shape, dtype):
    rng = np.random.default_rng(0)
    ends = rng.permutation(4900)[SHAPES[shape]].astype(np.int32)
    G = sparse.csr_array((rng.random(ends.shape[1], dtype) ** 3, tuple(ends)), shape=(4900, 4900))
    sources = rng.integers(0, 4900, 41)
    together = graph.shortest_paths(G, sources, n_threads=1)
    expected = csgraph.dijkstra(G, directed=False, indices=sources)
    assert_allclose(together, expected, rtol=300 * np.finfo(dtype).eps)
    assert_array_equal(graph.shortest_paths(G, sources, n_threads=3), together)
    assert_array_equal(graph.shortest_paths(G, sources[:3], n_threads=3), together[:3])


def test_tiny_zero_and_infinite_lengths():
    G = sparse.csr_array(([1e-9, 0.0, np.inf], [1, 2, 3], [0, 1, 2, 3, 3]), shape=(4, 4))
    assert_array_equal(graph.shortest_paths(G, [0] * 9), [[0, 1e-9, 1e-9, np.inf]] * 9)
    assert_array_equal(graph.nearest_source(G, [0]).source, [0, 0, 0, -1])


def test_every_format_gives_the_same_and_is_unchanged():
    dense = np.random.default_rng(0).integers(0, 3, (12, 12))
    wide = sparse.csr_array(dense)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    expected = csgraph.dijkstra(dense, indices=[3, 5])
    formats = [wide.asformat(name) for name in ("coo", "csc", "lil", "dok", "dia")]
    for G in [wide, dense, dense.tolist(), sparse.csr_matrix(dense), *formats]:
        assert_array_equal(graph.shortest_paths(G, [3, 5], directed=True), expected)
    assert wide.indices.dtype == np.int64
    assert_array_equal(wide.toarray(), dense)


def broken(**arrays):
    G = sparse.csr_array(np.ones((3, 3)))
    for name, values in arrays.items():
        setattr(G, name, np.array(values))
    return G


@pytest.mark.parametrize("search", [graph.shortest_paths, graph.nearest_source])
@pytest.mark.parametrize(
    ("G", "sources", "message"),
    [
        (broken(data=[-1.0] * 9), [0], "G has a negative weight"),
        (broken(data=[np.nan] * 9), [0], "G contains NaN"),
        (broken(data=[1.0]), [0], "G is a malformed"),
        (broken(indices=[0, 1, 3] * 3), [0], "G is a malformed"),
        (broken(indices=[0, 1, -1] * 3), [0], "G is a malformed"),
        (broken(indices=[0, 1, 2**32] * 3), [0], "G is a malformed"),
        (broken(indptr=[0, 6, 3, 9]), [0], "G is a malformed"),
        (broken(indptr=[0, 50, 50, 0]), [0], "G is a malformed"),
        (broken(indptr=[0, 3, 6, 10]), [0], "G is a malformed"),
        (broken(indptr=[0, 9]), [0], "G is a malformed"),
        (np.ones((2, 3)), [0], "G must be square"),
        (broken(), [-1], "sources holds row -1"),
        (broken(), [3], "sources holds row 3"),
    ],
)
def test_bad_input(search, G, sources, message):
    with pytest.raises(ValueError, match=message):
        search(G, sources)


LENGTHS = {
    "equal": lambda u: np.ones_like(u),
    "of every size": lambda u: 10 ** (60 * u - 30),
    "a few huge": lambda u: np.where(u < 0.02, 1e300, u),
    "half zero": lambda u: np.maximum(u - 0.5, 0),
    "denormal": lambda u: u * 1e-320,
    "some infinite": lambda u: np.where(u < 0.2, np.inf, u),
    # The start of the grid is then one bucket, whose nodes come nearer time after time.
    "a tight part": lambda u: np.where(np.arange(len(u)) < 0.2 * len(u), 1e-9 * u**8, 1 + u),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("lengths", LENGTHS)
def test_one_source_whatever_the_lengths(shape, lengths):
    ends = np.unique(SHAPES[shape], axis=1).astype(np.int32)
    values = LENGTHS[lengths](np.random.default_rng(0).random(ends.shape[1]))
    G = sparse.csr_array((values, tuple(ends)), shape=(4900, 4900))
    for directed in (False, True):
        expected = csgraph.dijkstra(G, directed, [0, 2000])
        assert_array_equal(graph.shortest_paths(G, [0, 2000], directed), expected)
