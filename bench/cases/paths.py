"""Shortest paths beside SciPy's Dijkstra."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from bench.datasets import fashion_images
from bench.harness import Case, Contest
from bitfold import graph


def image_graph() -> Any:
    return graph.knn_graph(fashion_images()[:10_000], 7)


def shuffled(ends: NDArray[np.int64]) -> Any:
    """A symmetric graph with random lengths, whose numbering says nothing of its shape."""
    rng = np.random.default_rng(0)
    n = ends.max() + 1
    ends = rng.permutation(n)[ends].astype(np.int32)
    G = sparse.csr_array((rng.random(ends.shape[1], np.float32), tuple(ends)), shape=(n, n))
    return G + G.T


def grid(side: int = 316) -> Any:
    nodes = np.arange(side * side).reshape(side, side)
    down, across = (nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:])
    return shuffled(np.hstack([np.reshape(down, (2, -1)), np.reshape(across, (2, -1))]))


def path(n: int = 100_000) -> Any:
    return shuffled(np.array([np.arange(n - 1), np.arange(1, n)]))


def power_law(n: int = 100_000) -> Any:
    newer = np.arange(1, n).repeat(3)
    older = newer * np.random.default_rng(0).random(len(newer)) ** 2
    return shuffled(np.array([newer, older.astype(np.int64)]))


def search(make_graph: Callable[[], Any], n_sources: int) -> Contest:
    G = sparse.csr_matrix(make_graph())
    G.indices, G.indptr = G.indices.astype(np.int32), G.indptr.astype(np.int32)
    sources = np.random.default_rng(0).choice(G.shape[0], n_sources, replace=False)
    # SciPy at its best: its own float type, and told that the graph needs no transpose.
    peer = partial(csgraph.dijkstra, G.astype(np.float64), directed=True, indices=sources)
    return Contest(
        lambda n_threads: graph.shortest_paths(G, sources, directed=True, n_threads=n_threads),
        {"SciPy": peer},
        partial(assert_allclose, rtol=1e-4),
    )


CASES = [
    Case("512 sources, k-NN graph of 10,000 images", 12, partial(search, image_graph, 512), True),
    Case("one source, the same graph", 2, partial(search, image_graph, 1)),
    *(
        Case(f"{label}, shuffled {name} of 100,000", 1.5, partial(search, make, n_sources))
        for name, make in (("grid", grid), ("path", path), ("power-law graph", power_law))
        for label, n_sources in (("64 sources", 64), ("one source", 1))
    ),
]
