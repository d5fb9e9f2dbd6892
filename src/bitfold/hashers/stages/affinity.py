"""The locally scaled similarity graph of Zelnik-Manor and Perona."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold import graph
from bitfold._common.checks import Features, Sparse
from bitfold._common.progress import stage

# Keeps every weight, and so every degree, a normal float32 above zero.
_MAX_EXPONENT = 30.0
_WALK_SHARPNESS = 3.0
_MUTUAL_FACTOR = 4


def nearest_rows(
    X: Features,
    n_neighbors: int,
    rng: np.random.Generator,
    n_threads: int | None = None,
    exact: bool = False,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each row's nearest other rows: approximate where that is faster, unless `exact` is set."""
    with stage("Neighbours"):
        return graph.knn(
            X,
            n_neighbors,
            exact=exact,
            n_threads=n_threads,
            random_state=rng,
        )


def positive_scales(scales: NDArray[Any]) -> NDArray[Any]:
    """Give the typical scale to rows that have none, because their neighbours are their copies."""
    positive = scales > 0
    return np.where(positive, scales, np.median(scales[positive]) if positive.any() else 1)


def _directed_weights(distances: NDArray[Any], rows: NDArray[np.int64], sharpness: float) -> Sparse:
    """Weights exp(-sharpness d^2 / (s_i s_j)), with s the distance to a row's last neighbour."""
    n_rows, n_neighbors = rows.shape
    scales = positive_scales(distances[:, -1])
    with np.errstate(over="ignore"):
        exponents = sharpness * (distances / scales[:, None]) * (distances / scales[rows])
    weights = np.exp(-np.minimum(exponents, _MAX_EXPONENT), dtype=np.float32)
    offsets = np.arange(n_rows + 1) * n_neighbors
    directed = sparse.csr_array((weights.ravel(), rows.flatten(), offsets), shape=(n_rows, n_rows))
    directed.sort_indices()
    return directed


def similarity_graph(
    X: Features, rng: np.random.Generator, n_neighbors: int = 7, n_threads: int | None = None
) -> Sparse:
    """Join rows of which either is among the other's nearest, as symmetric float32 CSR."""
    directed = _directed_weights(*nearest_rows(X, n_neighbors, rng, n_threads), sharpness=1)
    return directed.maximum(directed.T)


def random_walk(distances: NDArray[Any], rows: NDArray[np.int64]) -> Sparse:
    """A walk among neighbours that favours mutual ones, which are more often of one kind."""
    directed = _directed_weights(distances, rows, _WALK_SHARPNESS)
    either, both = directed.maximum(directed.T), directed.minimum(directed.T)
    weights = either + (_MUTUAL_FACTOR - 1) * both
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)
