"""Exact and approximate nearest neighbours."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from bench.datasets import data_file, fashion_images, made_embeddings, mnist_images
from bench.harness import Case, Contest
from bitfold import graph, io

K = 10
MIN_RECALL = 0.95


def noise(n_rows: int, n_features: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal((n_rows, n_features), dtype=np.float32)


@functools.cache
def mnist_components() -> NDArray[np.float32]:
    """MNIST on its first 48 principal axes."""
    X = mnist_images()
    X -= X.mean(axis=0)
    return X @ np.linalg.eigh(X[::7].T @ X[::7]).eigenvectors[:, :-49:-1]


def curved_sheet(n_rows: int, seed: int = 0) -> NDArray[np.float32]:
    """16 degrees of freedom, bent into 128 dimensions."""
    return np.tanh(noise(n_rows, 16, seed) @ noise(16, 128, seed=99) / 4)


def flat_clusters(n_rows: int) -> NDArray[np.float32]:
    """100 clusters in 128 dimensions, each near a subspace of 16."""
    rng = np.random.default_rng(0)
    X, labels = 0.1 * noise(n_rows, 128), rng.integers(0, 100, n_rows)
    for label in range(100):
        rows = np.flatnonzero(labels == label)
        X[rows] += rng.normal(size=(len(rows), 16)) @ rng.normal(size=(16, 128)) / 4 + rng.normal(
            size=128
        )
    return X


def webkb() -> Any:
    return io.read_dataset(data_file("webkb.npz")).X


def with_faiss(X: Any, queries: Any, k: int) -> NDArray[Any]:
    import faiss

    return np.sqrt(np.maximum(faiss.knn(queries, X, k)[0], 0))


def with_scikit_learn(X: Any, queries: Any, k: int) -> NDArray[Any]:
    return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X).kneighbors(queries)[0]


def with_tree(X: Any, queries: Any, k: int) -> NDArray[Any]:
    return cKDTree(X, balanced_tree=False).query(queries, k)[0]


PEERS = {"faiss": with_faiss, "scikit-learn": with_scikit_learn, "cKDTree": with_tree}


def exact(X: Any, *peers: str, k: int = K, queries: Any = None) -> Contest:
    """Peers have no search that leaves a row out, so for a graph they find one neighbour more."""
    extra = queries is None
    arguments = (X, X if extra else queries, k + extra)

    def check(ours: Any, theirs: NDArray[Any]) -> None:
        # The peers expand the square, which loses digits in proportion to the rows' own length.
        tolerance = 1e-5 * (X[:1000] ** 2).sum(axis=1).max()
        np.testing.assert_allclose(ours.distances**2, theirs[:, extra:] ** 2, 1e-4, tolerance)

    return Contest(
        lambda threads: graph.knn(X, k, queries, n_threads=threads),
        {name: functools.partial(PEERS[name], *arguments) for name in peers},
        check,
    )


def approximate(X: NDArray[np.float32], **settings: int) -> Contest:
    """`settings` are the fastest of those tried that give pynndescent the recall."""
    from pynndescent import NNDescent

    def peer(rows: NDArray[np.float32]) -> NDArray[Any]:
        return NNDescent(rows, n_jobs=1, random_state=0, **settings).neighbor_graph[1]

    peer(X[:2000])  # Compiles it.
    sample = np.random.default_rng(0).choice(len(X), 2000, replace=False)
    reach = graph.knn(X, K + 1, X[sample]).distances[:, -1:] * (1 + 1e-5)

    def check(ours: Any, theirs: NDArray[Any]) -> None:
        for distances in (ours.distances, theirs[:, 1 : K + 1]):
            assert np.mean(distances[sample] <= reach) >= MIN_RECALL

    return Contest(
        lambda threads: graph.knn(X, K, exact=False, n_threads=threads),
        {"pynndescent": lambda: peer(X)},
        check,
    )


def graph_case(name: str, target: float, rows: Callable[[], Any], *peers: str) -> Case:
    return Case(f"Exact {K}-NN graph, {name}", target, lambda: exact(rows(), *peers), threaded=True)


CASES = [
    graph_case("10,000 x 784 MNIST", 3, lambda: mnist_images()[:10_000], "faiss", "scikit-learn"),
    graph_case("10,000 x 784 Fashion-MNIST", 3, lambda: fashion_images()[:10_000], "faiss"),
    graph_case("10,000 x 784 Gaussian noise", 1.5, lambda: noise(10_000, 784), "faiss"),
    graph_case("10,000 x 48", 2, lambda: mnist_components()[:10_000], "faiss", "scikit-learn"),
    graph_case("70,000 x 48", 2, mnist_components, "faiss"),
    graph_case("8,282 x 9,914 sparse text", 2, webkb, "scikit-learn"),
    graph_case("10,000 x 3", 1, lambda: noise(10_000, 3), "cKDTree", "faiss", "scikit-learn"),
    graph_case("300,000 x 3", 1, lambda: noise(300_000, 3), "cKDTree"),
    graph_case("10,000 copies of 20 rows", 1, lambda: np.tile(noise(20, 48), (500, 1)), "faiss"),
    Case(
        "Exact 1,000-NN graph, 5,000 x 48",
        1,
        lambda: exact(mnist_components()[:5000], "faiss", "scikit-learn", k=1000),
    ),
    Case(
        f"Exact {K}-NN of 1,000 queries in 1M x 128",
        1,
        lambda: exact(curved_sheet(1_000_000), "faiss", queries=curved_sheet(1000, seed=1)),
        threaded=True,
    ),
    Case(
        f"Approximate {K}-NN graph, 70,000 x 784 MNIST",
        2,
        lambda: approximate(mnist_images(), n_neighbors=K + 1, n_trees=3, n_iters=4),
        threaded=True,
    ),
    Case(
        f"Approximate {K}-NN graph, 1M x 128",
        2,
        lambda: approximate(flat_clusters(1_000_000), n_neighbors=14, n_trees=4),
    ),
    # SymphonyQG's build alone takes four times as long as pynndescent.
    Case(
        f"Approximate {K}-NN graph, 369,000 x 384 dictionary",
        4,
        lambda: approximate(made_embeddings("dictionary"), n_neighbors=20, n_trees=8),
    ),
]
