"""Embeddings that keep the lengths of shortest paths in a neighbour graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import graph as graphs
from bitfold._common.arrays import Floats, chunks, outlier_limit
from bitfold._common.checks import Features, Sparse
from bitfold._common.progress import stage
from bitfold.hashers.manifold.bridges import Edges, bridge_parts
from bitfold.hashers.manifold.linear_weight import standardized
from bitfold.hashers.manifold.mds import fit_mds
from bitfold.hashers.stages.affinity import nearest_rows, positive_scales
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import gram, leading_eigenpairs

# Up to this many path lengths, float64 costs nothing, and keeps rounding out of the spectrum.
_MAX_PRECISE_PATHS = 1 << 18
# A path is better off with several short edges than with one long one.
_EDGE_POWER = 4
_MAX_RELATIVE_LENGTH = 1e6
# Paths level off at half their median. If that is the length of a bridge between large parts, it
# would hide what is inside them, so five times the 5th percentile is a limit too.
_HORIZON_QUANTILES, _HORIZON_FACTORS = (0.5, 0.05), (0.5, 5.0)
_CANDIDATE_AXES = 4
# The plain embedding is in the units of X, as far as float32 has room for them.
_UNIT_RANGE = (1e-20, 1e20)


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


def plain_embedding(
    graph: NeighborGraph,
    landmarks: NDArray[np.int64],
    n_components: int,
    rng: np.random.Generator,
    n_threads: int | None,
) -> tuple[Floats, Floats, LinearMap]:
    """Return Isomap's embedding, the paths to the landmarks, and the map from their squares.

    Path lengths are shares of the graph's `max_length`.
    """
    unit = graph.max_length
    lengths = np.minimum(graph.edges.lengths, unit, dtype=np.float64) / unit
    paths = _paths_to(landmarks, graph, lengths, n_threads)
    squares = _among(paths, landmarks)
    for part in chunks(*squares.shape):
        np.square(squares[part], out=squares[part])
    scaling = fit_mds(squares, n_components, rng)
    scaling = LinearMap(scaling.mean, scaling.weights * np.clip(unit, *_UNIT_RANGE))
    parts = [scaling(np.square(paths[part]), n_threads) for part in _cached_chunks(paths)]
    return np.concatenate(parts), paths.astype(np.float32, copy=False), scaling


def scaled_embedding(
    graph: NeighborGraph,
    landmarks: NDArray[np.int64],
    n_components: int,
    rng: np.random.Generator,
    n_threads: int | None,
) -> Floats:
    """Isomap on locally scaled edges, with 1 - exp(-(D / t)^2) in place of the squares of D."""
    sources, targets, lengths = graph.edges
    roots = np.sqrt(graph.scales)
    relative = np.minimum(lengths / roots[sources] / roots[targets], _MAX_RELATIVE_LENGTH)
    levels = _paths_to(landmarks, graph, relative**_EDGE_POWER, n_threads)
    sample = levels[landmarks[:: 1 + len(landmarks) // 256]]
    horizon = float(min(np.quantile(sample[sample > 0], _HORIZON_QUANTILES) * _HORIZON_FACTORS))
    for part in _cached_chunks(levels):
        # Past 8 horizons nothing changes, and exp is slow where it underflows.
        levels[part] = 1 - np.exp(-np.square(np.minimum(levels[part], 8 * horizon) / horizon))
    # The landmarks' leading axes are a noisy sample. All the rows choose among more of them.
    scaling = fit_mds(_among(levels, landmarks), _CANDIDATE_AXES * n_components, rng)
    wide = standardized(scaling(levels, n_threads))
    return wide @ leading_eigenpairs(gram(wide, np.float32), n_components)[1]


def _paths_to(
    landmarks: NDArray[np.int64], graph: NeighborGraph, lengths: NDArray[Any], n_threads: int | None
) -> NDArray[Any]:
    """The lengths of the shortest paths, with a column for each landmark."""
    n_rows = len(graph.scales)
    dtype = np.float64 if n_rows * len(landmarks) <= _MAX_PRECISE_PATHS else np.float32
    with stage("Shortest paths"):
        matrix = graph.with_lengths(lengths.astype(dtype))
        paths = graphs.shortest_paths(matrix, landmarks, n_threads=n_threads)
    if len(landmarks) == n_rows:
        return paths
    transposed = np.empty((n_rows, len(landmarks)), dtype)
    for part in _cached_chunks(transposed):
        transposed[part] = paths[:, part].T
    return transposed


def _among(paths: NDArray[Any], landmarks: NDArray[np.int64]) -> NDArray[Any]:
    """A copy of the landmarks' own rows, made in pieces so that Ctrl-C is heard."""
    square = np.empty((len(landmarks), len(landmarks)), paths.dtype)
    for part in chunks(*square.shape):
        paths.take(landmarks[part], axis=0, out=square[part], mode="clip")
    return square


def _cached_chunks(matrix: NDArray[Any]) -> list[slice]:
    return chunks(len(matrix), matrix.shape[1], n_values=1 << 17)
