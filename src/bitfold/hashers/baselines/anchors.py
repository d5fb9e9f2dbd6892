"""K-means anchors, and each row's weights on its nearest few. AGH and IMH embed the anchors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import svd_flip

from bitfold._common.checks import Features, Sparse
from bitfold._common.kmeans import kmeans
from bitfold.graph import knn


@dataclass(frozen=True)
class Anchors:
    """Centres, how many of them a row is joined to, and the width of the Gaussian weights."""

    centres: Features
    n_nearest: int
    bandwidth: float

    def weights(self, rows: Features, n_threads: int | None) -> Sparse:
        """Z, whose rows sum to 1."""
        return self.normalized(*knn(self.centres, self.n_nearest, rows, n_threads=n_threads))

    def kernel(self, distances: NDArray[Any], nearest: NDArray[np.int64]) -> Sparse:
        """K, the weights before they are normalised."""
        return self._matrix(np.exp(-self._exponents(distances)), nearest)

    def normalized(self, distances: NDArray[Any], nearest: NDArray[np.int64]) -> Sparse:
        exponents = self._exponents(distances)
        # Measured from the nearest anchor, so that a distant row does not give 0 / 0.
        weights = np.exp(exponents[:, :1] - exponents)
        return self._matrix(weights / weights.sum(axis=1, keepdims=True), nearest)

    def _exponents(self, distances: NDArray[Any]) -> NDArray[np.float64]:
        return np.square(distances.astype(np.float64) / self.bandwidth)

    def _matrix(self, values: NDArray[Any], nearest: NDArray[np.int64]) -> Sparse:
        offsets = np.arange(0, values.size + 1, self.n_nearest)
        shape = (len(values), self.centres.shape[0])
        return sparse.csr_array((values.ravel(), nearest.ravel(), offsets), shape=shape)


def join(
    X: Features, centres: Features, n_nearest: int, n_threads: int | None
) -> tuple[Anchors, Sparse, Sparse]:
    """Fit the bandwidth, as the mean distance to the last of the nearest anchors. Also K and Z."""
    distances, nearest = knn(centres, n_nearest, X, n_threads=n_threads)
    bandwidth = float(distances[:, -1].mean(dtype=np.float64)) or 1.0
    anchors = Anchors(centres, nearest.shape[1], bandwidth)
    return anchors, anchors.kernel(distances, nearest), anchors.normalized(distances, nearest)


def eigenpairs(graph: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """`eigh` of a matrix over the anchors, with no sign left to rounding."""
    values, vectors = np.linalg.eigh(graph)
    # An eigenvector of one part of a disconnected graph is 0 in the others.
    vectors[np.abs(vectors) < 1e-10] = 0
    return values, svd_flip(vectors, None)[0]


def fit_centres(
    X: Features, n_anchors: int, n_bits: int, rng: np.random.Generator, n_threads: int | None
) -> Features:
    """K-means centres. Small data gets one anchor for two rows, if the bits allow."""
    return kmeans(X, min(n_anchors, max(X.shape[0] // 2, 2 * n_bits + 2)), rng, n_threads)
