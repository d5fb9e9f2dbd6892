"""The rules by which a new row chooses its neighbours among the training rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import graph
from bitfold._common.arrays import Floats
from bitfold._common.checks import Features
from bitfold.graph import radius_neighbors
from bitfold.hashers.manifold.cells import Cells


class NeighborLists(NamedTuple):
    """Row i has the neighbours from offsets[i] up to offsets[i + 1], and at least one."""

    offsets: NDArray[np.int64]
    distances: Floats
    rows: NDArray[np.int64]


def _as_lists(distances: NDArray[Any], rows: NDArray[np.int64]) -> NeighborLists:
    return NeighborLists(
        np.arange(0, rows.size + 1, rows.shape[1]), distances.ravel(), rows.ravel()
    )


@dataclass(eq=False)
class CellNeighborhood:
    """The nearest training rows in a `LocalSpace`."""

    cells: Cells
    n_neighbors: int

    def __call__(self, coordinates: Floats, n_threads: int | None) -> NeighborLists:
        return _as_lists(*self.cells.search(coordinates, self.n_neighbors, n_threads))


@dataclass(eq=False)
class FeatureNeighborhood:
    """The nearest training rows by the features as they are, or else all within `radius`.

    Distances are cut off at `max_distance`, and are given as shares of it.
    """

    points: Features
    n_neighbors: int
    radius: float | None
    max_distance: float

    def __call__(self, rows: Features, n_threads: int | None) -> NeighborLists:
        if self.radius is None:
            found = _as_lists(*graph.knn(self.points, self.n_neighbors, rows, n_threads=n_threads))
        else:
            found = self._within(rows, self.radius, n_threads)
        return found._replace(distances=self.shares(found.distances).astype(np.float32))

    def shares(self, distances: NDArray[Any]) -> NDArray[np.float64]:
        return np.minimum(distances, self.max_distance, dtype=np.float64) / self.max_distance

    def _within(self, rows: Features, radius: float, n_threads: int | None) -> NeighborLists:
        """A row with nothing within the radius takes its nearest."""
        offsets, distances, found = radius_neighbors(self.points, radius, rows, n_threads=n_threads)
        is_alone = offsets[1:] == offsets[:-1]
        if is_alone.any():
            gaps, nearest = graph.knn(self.points, 1, rows[is_alone], n_threads=n_threads)
            places = offsets[:-1][is_alone]
            distances = np.insert(distances, places, gaps[:, 0])
            found = np.insert(found, places, nearest[:, 0])
            offsets = offsets + np.r_[0, is_alone.cumsum()]
        return NeighborLists(offsets, distances, found)
