"""A connected graph of neighbours, and the shortest paths in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import graph as graphs
from bitfold._common.arrays import chunks, outlier_limit
from bitfold._common.checks import Features, Sparse
from bitfold._common.progress import stage, track
from bitfold.hashers.manifold.bridges import Edges, bridge_parts
from bitfold.hashers.stages.affinity import nearest_rows, positive_scales

# Up to this many path lengths, float64 costs nothing, and keeps rounding out of the spectrum.
_MAX_PRECISE_PATHS = 1 << 18
_LANDMARKS_AT_ONCE = 128


@dataclass(eq=False)
class NeighborGraph:
    """A connected graph, and each row's mean distance to the neighbours that it chose."""

    edges: Edges
    scales: NDArray[Any]

    @property
    def max_length(self) -> float:
        """The length past which an edge would leave all others lost in its rounding."""
        return min(10 * outlier_limit(self.scales), 1e3 * float(self.edges.lengths.max()))

    def with_lengths(self, lengths: NDArray[Any]) -> Sparse:
        return self.edges._replace(lengths=lengths).as_matrix(len(self.scales))


def connected_graph(
    points: Features,
    n_neighbors: int,
    radius: float | None,
    exact: bool,
    rng: np.random.Generator,
    n_threads: int | None,
) -> NeighborGraph:
    """Join each row to its nearest, or to all within `radius`, and bridge the parts."""
    n_rows = points.shape[0]
    if radius is None:
        distances, rows = nearest_rows(points, n_neighbors, rng, n_threads, exact)
        edges = Edges(np.arange(n_rows).repeat(rows.shape[1]), rows.ravel(), distances.ravel())
    else:
        with stage("Neighbours"):
            within = graphs.radius_graph(points, radius, n_threads=n_threads).tocoo()
        if not within.nnz:
            raise ValueError(f"radius={radius} joins no two distinct rows of X; make it larger")
        edges = Edges(within.row, within.col, within.data)
    degrees = np.maximum(np.bincount(edges.sources, minlength=n_rows), 1)
    scales = np.bincount(edges.sources, edges.lengths, n_rows) / degrees
    with stage("Bridges"):
        edges = bridge_parts(edges, points, exact, rng, n_threads)
    if not edges.lengths.any():
        raise ValueError("X has nothing to learn from: its training rows are all equal")
    if not scales.any():
        scales += edges.lengths.max()
    return NeighborGraph(edges, positive_scales(scales))


def shortest_paths(
    graph: NeighborGraph, lengths: NDArray[Any], landmarks: NDArray[np.int64], n_threads: int | None
) -> NDArray[Any]:
    """The lengths of the shortest paths, with a column for each landmark."""
    n_rows = len(graph.scales)
    dtype = np.float64 if n_rows * len(landmarks) <= _MAX_PRECISE_PATHS else np.float32
    matrix = graph.with_lengths(lengths.astype(dtype))
    if len(landmarks) == n_rows:
        with stage("Shortest paths"):
            return graphs.shortest_paths(matrix, landmarks, n_threads=n_threads)
    # A few landmarks at a time, so that the paths are never held twice.
    paths = np.empty((n_rows, len(landmarks)), dtype)
    for part in track(chunks(len(landmarks), 1, _LANDMARKS_AT_ONCE), "Shortest paths"):
        found = graphs.shortest_paths(matrix, landmarks[part], n_threads=n_threads)
        for rows in chunks(n_rows, len(found), 1 << 17):
            paths[rows, part] = found[:, rows].T
    return paths
