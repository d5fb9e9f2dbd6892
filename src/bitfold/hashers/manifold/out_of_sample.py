"""The two ways in which an embedding of the training rows extends to any row."""

from dataclasses import dataclass

import numpy as np

from bitfold import _core
from bitfold._common.arrays import Floats, chunks
from bitfold._common.checks import Features
from bitfold._common.threads import resolve_threads
from bitfold.hashers.manifold.cells import build_cells
from bitfold.hashers.manifold.local_space import LocalSpace
from bitfold.hashers.manifold.neighborhoods import CellNeighborhood, FeatureNeighborhood
from bitfold.hashers.stages.linear_map import LinearMap

# A neighbour that is a tenth farther than the nearest counts about a seventh as much.
_DECAY = 20.0


@dataclass(eq=False)
class Interpolation:
    """The weighted mean of the neighbours' `values`, beside the row's own coordinates."""

    space: LocalSpace
    neighborhood: CellNeighborhood | FeatureNeighborhood
    values: Floats
    linear_weight: float
    decay: float = _DECAY

    def __call__(self, rows: Features, n_threads: int | None) -> Floats:
        coordinates = self.space(rows, n_threads)
        in_space = isinstance(self.neighborhood, CellNeighborhood)
        neighbors = self.neighborhood(coordinates if in_space else rows, n_threads)
        means = _core.manifold.interpolate(
            *neighbors, self.values, self.decay, resolve_threads(n_threads)
        )
        return self.join(means, coordinates)

    def join(self, values: Floats, coordinates: Floats) -> Floats:
        return np.concatenate([values, coordinates * np.float32(self.linear_weight)], axis=1)


def interpolation_in_cells(
    space: LocalSpace,
    points: Floats,
    values: Floats,
    linear_weight: float,
    n_neighbors: int,
    exact: bool,
    rng: np.random.Generator,
    n_threads: int | None,
) -> Interpolation:
    """Interpolate the `values` of `points`, which are in `space`."""
    cells, order = build_cells(points, exact, rng, n_threads)
    neighborhood = CellNeighborhood(cells, min(int(n_neighbors), len(points)))
    return Interpolation(space, neighborhood, values[order], linear_weight)


@dataclass(eq=False)
class Triangulation:
    """Isomap's formula: a linear map of the squared lengths of the paths to the landmarks.

    `paths` has a row for each training row, and a column for each landmark.
    """

    neighborhood: FeatureNeighborhood
    paths: Floats
    map: LinearMap

    def __call__(self, rows: Features, n_threads: int | None) -> Floats:
        offsets, distances, neighbors = self.neighborhood(rows, n_threads)
        embedding = np.empty((rows.shape[0], self.map.weights.shape[1]), np.float32)
        for part in chunks(len(embedding), self.paths.shape[1], n_values=1 << 19):
            bounds = offsets[part.start : part.stop + 1]
            edges = slice(bounds[0], bounds[-1])
            squares = _core.manifold.extend_paths(
                bounds - bounds[0],
                distances[edges],
                neighbors[edges],
                self.paths,
                resolve_threads(n_threads),
            )
            embedding[part] = self.map(squares, n_threads)
        return embedding
