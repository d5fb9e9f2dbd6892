"""What IsoMH's steps do in the paper's form, and in ours."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, chunks
from bitfold._common.checks import Features, check_features
from bitfold.hashers.manifold.geodesics import NeighborGraph
from bitfold.hashers.manifold.linear_weight import choose_linear_weight, standardized
from bitfold.hashers.manifold.local_space import distinct_rows, fit_local_space
from bitfold.hashers.manifold.mds import fit_mds
from bitfold.hashers.manifold.neighborhoods import FeatureNeighborhood
from bitfold.hashers.manifold.out_of_sample import (
    Interpolation,
    Triangulation,
    interpolation_in_cells,
)
from bitfold.hashers.stages.pca import gram, leading_eigenpairs

# The plain embedding is in the units of X, as far as float32 has room for them.
_UNIT_RANGE = (1e-20, 1e20)
# A path is better off with several short edges than with one long one.
_EDGE_POWER = 4
_MAX_RELATIVE_LENGTH = 1e6
# Paths level off at half their median. If that is the length of a bridge between large parts, it
# would hide what is inside them, so five times the 5th percentile is a limit too.
_HORIZON_QUANTILES, _HORIZON_FACTORS = (0.5, 0.05), (0.5, 5.0)
_CANDIDATE_AXES = 4


class PlainForm:
    """Isomap. The graph joins `points`, which stand for these `rows` of X."""

    has_detail = False
    linear_weight = 0.0

    def __init__(
        self,
        X: Features,
        rows: NDArray[np.int64],
        radius: float | None,
        rng: np.random.Generator,
        n_threads: int | None,
    ) -> None:
        self.rows, self.points = rows, check_features(X[rows], "X")
        self._radius, self._rng, self._n_threads = radius, rng, n_threads

    def edge_lengths(self, graph: NeighborGraph) -> NDArray[Any]:
        """Euclidean lengths, as shares of the longest that counts."""
        self._unit = graph.max_length
        return np.minimum(graph.edges.lengths, self._unit, dtype=np.float64) / self._unit

    def embed(self, D: NDArray[Any], landmarks: NDArray[np.int64], count: int) -> Floats:
        """Classical scaling of the squares of D."""
        squares = _among(D, landmarks)
        for part in chunks(*squares.shape):
            np.square(squares[part], out=squares[part])
        mds = fit_mds(squares, count, self._rng)
        self._mds = replace(mds, weights=mds.weights * np.clip(self._unit, *_UNIT_RANGE))
        self._paths = D.astype(np.float32, copy=False)
        parts = [self._mds(np.square(D[part]), self._n_threads) for part in _cached_chunks(D)]
        return np.concatenate(parts)

    def extend(
        self, Y: Floats, graph: NeighborGraph, n_neighbors: int, linear_weight: Any, exact: bool
    ) -> tuple[Triangulation, Floats]:
        """Place a new row by its paths through its neighbours."""
        neighborhood = _by_features(self.points, n_neighbors, self._radius, graph)
        return Triangulation(neighborhood, self._paths, self._mds), Y


class ScaledForm:
    """Isomap on distinct rows in a `LocalSpace`, with scaled edges and paths that level off."""

    has_detail = True

    def __init__(
        self,
        X: Features,
        rows: NDArray[np.int64],
        radius: float | None,
        rng: np.random.Generator,
        n_threads: int | None,
    ) -> None:
        self._space, coordinates = fit_local_space(X, rows, rng, n_threads)
        distinct = distinct_rows(coordinates)
        self.rows, self._coordinates = rows[distinct], coordinates[distinct]
        self.points = self._coordinates if radius is None else check_features(X[self.rows], "X")
        self._radius, self._rng, self._n_threads = radius, rng, n_threads

    def edge_lengths(self, graph: NeighborGraph) -> NDArray[Any]:
        """A power of each length over those of the edges around it."""
        sources, targets, lengths = graph.edges
        roots = np.sqrt(graph.scales)
        relative = np.minimum(lengths / roots[sources] / roots[targets], _MAX_RELATIVE_LENGTH)
        return relative**_EDGE_POWER

    def embed(self, D: NDArray[Any], landmarks: NDArray[np.int64], count: int) -> Floats:
        """Classical scaling of 1 - exp(-(D / t)^2), which takes the place of D."""
        if self._coordinates.shape[1] == 1:
            # Paths along a line add nothing to the position on it.
            return np.empty((len(D), 0), np.float32)
        sample = D[landmarks[:: 1 + len(landmarks) // 256]]
        t = float(min(np.quantile(sample[sample > 0], _HORIZON_QUANTILES) * _HORIZON_FACTORS))
        for part in _cached_chunks(D):
            # Past 8 t nothing changes, and exp is slow where it underflows.
            D[part] = 1 - np.exp(-np.square(np.minimum(D[part], 8 * t) / t))
        # The landmarks' leading axes are a noisy sample. All the rows choose among more of them.
        mds = fit_mds(_among(D, landmarks), _CANDIDATE_AXES * count, self._rng)
        wide = standardized(mds(D, self._n_threads))
        return standardized(wide @ leading_eigenpairs(gram(wide, np.float32), count)[1])

    def extend(
        self, Y: Floats, graph: NeighborGraph, n_neighbors: int, linear_weight: Any, exact: bool
    ) -> tuple[Interpolation, Floats]:
        """Place a new row among its neighbours, with its own coordinates beside that."""
        points, rng, n_threads = self._coordinates, self._rng, self._n_threads
        weight = choose_linear_weight(linear_weight, Y, points, rng, n_threads) if Y.size else 1.0
        if self._radius is None:
            extension = interpolation_in_cells(
                self._space, points, Y, weight, n_neighbors, exact, rng, n_threads
            )
        else:
            neighborhood = _by_features(self.points, n_neighbors, self._radius, graph)
            extension = Interpolation(self._space, neighborhood, Y, weight)
        self.linear_weight = weight
        return extension, extension.join(Y, points)


def _by_features(
    points: Features, n_neighbors: int, radius: float | None, graph: NeighborGraph
) -> FeatureNeighborhood:
    radius = None if radius is None else float(radius)
    return FeatureNeighborhood(points, int(n_neighbors), radius, graph.max_length)


def _among(paths: NDArray[Any], landmarks: NDArray[np.int64]) -> NDArray[Any]:
    """A copy of the landmarks' own rows, made in pieces so that Ctrl-C is heard."""
    square = np.empty((len(landmarks), len(landmarks)), paths.dtype)
    for part in chunks(*square.shape):
        paths.take(landmarks[part], axis=0, out=square[part], mode="clip")
    return square


def _cached_chunks(matrix: NDArray[Any]) -> list[slice]:
    return chunks(len(matrix), matrix.shape[1], n_values=1 << 17)
