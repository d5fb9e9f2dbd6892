"""HSD's weights between rows, from links or from shared labels, behind one interface."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, chunks, multiply
from bitfold._common.checks import Sparse
from bitfold._common.progress import track
from bitfold.hashers.stages.pca import gram


class Weights(Protocol):
    """A symmetric n x n matrix W, with nothing on its diagonal."""

    def times(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """W @ matrix."""

    def quadratic_form(self, rows: Floats, n_threads: int | None) -> NDArray[np.float64]:
        """rows' W rows."""


@dataclass(eq=False)
class Links:
    graph: Sparse

    def times(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return self.graph @ matrix

    def quadratic_form(self, rows: Floats, n_threads: int | None) -> NDArray[np.float64]:
        total = np.zeros((rows.shape[1], rows.shape[1]))
        for part in track(chunks(len(rows), rows.shape[1]), "Links"):
            total += rows[part].T @ multiply(self.graph[part], rows, n_threads)
        return total


@dataclass(eq=False)
class SharedLabels:
    """W = Y Y' less its diagonal. It is dense, so it is applied factor by factor."""

    labels: Sparse

    def times(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return self.labels @ (self.labels.T @ matrix) - self._counts() * matrix

    def quadratic_form(self, rows: Floats, n_threads: int | None) -> NDArray[np.float64]:
        total = gram(multiply(self.labels.T.tocsr(), rows, n_threads), np.float32)
        counts = self._counts()
        for part in track(chunks(len(rows), rows.shape[1]), "Labels"):
            total -= rows[part].T @ (counts[part] * rows[part])
        return total

    def _counts(self) -> Floats:
        return np.diff(self.labels.indptr).astype(np.float32)[:, None]


def degrees(weights: Weights, n_rows: int) -> NDArray[np.float64]:
    return weights.times(np.ones((n_rows, 1)))[:, 0]


def structure_weights(y: Sparse | None, graph: Sparse | None) -> Weights | None:
    """The links, or else the labels if any two rows share one."""
    if graph is not None:
        return Links(graph)
    return SharedLabels(y) if y is not None and np.bincount(y.indices).max() > 1 else None
