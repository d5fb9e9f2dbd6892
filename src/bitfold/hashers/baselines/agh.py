"""Anchor graph hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import Features, Sparse, check_integer
from bitfold.hashers.base import Hasher
from bitfold.hashers.baselines.anchors import eigenpairs, fit_centres, join
from bitfold.hashers.baselines.limits import check_length


class AGH(Hasher):
    """Signs of the eigenvectors of a graph that joins rows through k-means anchors.

    A baseline, after Liu, Wang, Kumar and Chang, "Hashing with graphs", ICML 2011.

    Parameters
    ----------
    n_bits : int
        Less than `n_layers` times the number of anchors.
    n_layers : {1, 2}
        With two layers each eigenvector gives two bits, so that long codes need fewer of the weak
        eigenvectors.
    n_anchors : int
        Fewer are used on small data.
    n_nearest : int
        How many anchors each row is joined to, at least 2.
    random_state, n_threads, verbose
        See `Hasher`.
    """

    def __init__(
        self,
        n_bits: int = 64,
        *,
        n_layers: int = 2,
        n_anchors: int = 300,
        n_nearest: int = 2,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.n_layers = n_layers
        self.n_anchors = n_anchors
        self.n_nearest = n_nearest

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        n_layers = check_integer(self.n_layers, "n_layers", 1, 2)
        n_nearest = check_integer(self.n_nearest, "n_nearest", 2)
        n_anchors = check_integer(self.n_anchors, "n_anchors", 2)
        centres = fit_centres(X, n_anchors, self.n_bits, rng, self.n_threads)
        self.anchors_, _, Z = join(X, centres, n_nearest, self.n_threads)
        degrees = np.maximum(Z.sum(axis=0), np.finfo(np.float32).eps)
        embedding = _spectral_embedding(Z, degrees)
        reason = f"{n_layers} for each eigenvector of a graph of {centres.shape[0]} anchors"
        check_length(self, X, n_layers * embedding.shape[1], reason)
        self.embedding_ = embedding[:, : -(-self.n_bits // n_layers)].copy()
        self.thresholds_ = _second_layer(Z, degrees, self.embedding_) if n_layers == 2 else None

    def project_rows(self, rows: Features) -> NDArray[Any]:
        first = self.anchors_.weights(rows, self.n_threads) @ self.embedding_
        if self.thresholds_ is None:
            return first
        above, below = self.thresholds_
        second = np.where(first > 0, first - above, below - first)
        return np.hstack([first, second])[:, : self.n_bits_]


def _spectral_embedding(Z: Sparse, degrees: NDArray[Any]) -> NDArray[np.float64]:
    """W, best column first, such that the columns of Z W have mean 0 and variance 1."""
    scale = 1 / np.sqrt(degrees)
    values, vectors = eigenpairs((Z.T @ Z).toarray() * np.outer(scale, scale))
    # Each part of a disconnected graph has a trivial eigenvalue of 1.
    kept = np.flatnonzero((values > 1e-8) & (values < 1 - 1e-3))[::-1]
    return scale[:, None] * vectors[:, kept] * np.sqrt(Z.shape[0] / values[kept])


def _second_layer(Z: Sparse, degrees: NDArray[Any], embedding: NDArray[Any]) -> NDArray[np.float64]:
    """A threshold on each side of 0, which together balance the bit and cut the fewest edges."""
    n = Z.shape[0]
    thresholds = np.empty((2, embedding.shape[1]))
    for j, column in enumerate(embedding.T):
        y = Z @ column
        positive = y > 0
        n_positive, mass = positive.sum(), y[positive].sum()
        spread = (positive @ Z) / degrees
        cut = n_positive - spread @ (positive @ Z)
        beta = (mass - spread @ (np.abs(y) @ Z)) / cut if cut > 1e-9 else 0.0
        thresholds[:, j] = 2 * mass + (n - n_positive) * beta, n_positive * beta - 2 * mass
    return thresholds / n
