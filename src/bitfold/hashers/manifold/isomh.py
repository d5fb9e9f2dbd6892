"""Isometric mapping hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, sample_rows
from bitfold._common.checks import (
    Features,
    Sparse,
    check_choice,
    check_features,
    check_integer,
    check_real,
)
from bitfold.hashers.base import is_auto
from bitfold.hashers.manifold.base import ManifoldHasher
from bitfold.hashers.manifold.geodesics import (
    NeighborGraph,
    connected_graph,
    plain_embedding,
    scaled_embedding,
)
from bitfold.hashers.manifold.linear_weight import standardized
from bitfold.hashers.manifold.local_space import distinct_rows, fit_local_space
from bitfold.hashers.manifold.neighborhoods import FeatureNeighborhood
from bitfold.hashers.manifold.out_of_sample import Interpolation, Triangulation

_ROWS_PER_LANDMARK = 32
_AUTO_LANDMARKS = (512, 1024)
_AUTO_COMPONENTS = 16
# 4 GB of float32, which is every pair of 32,768 rows.
_MAX_PATHS = 1 << 30


class IsoMH(ManifoldHasher):
    """Codes that keep the lengths of shortest paths in the neighbour graph.

    It is Isomap, followed by the rotation of `ITQ`. The paper's own form is
    ``IsoMH(geodesic="plain", n_landmarks=None, n_components=None)``; the defaults find rows of
    the same kind more often, and take time and memory in proportion to the rows.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    n_neighbors : int, default=7
        How many neighbours each row is joined to. It shrinks to fit small data.
    radius : float or None, default=None
        If given, each row is instead joined to all within this Euclidean distance, in the units
        of X. A new row with none so near takes its nearest.
    geodesic : {"scaled", "plain"}, default="scaled"
        "plain" adds up Euclidean lengths, and places a new row by Isomap's formula. "scaled"
        measures each edge against the edges around it, lets long paths level off, and places a
        new row among its neighbours.
    n_landmarks : int, "auto" or None, default="auto"
        The most rows that paths start from. "auto" is 512, or up to 1,024 on large input. None is
        every row, which implies `exact`, and takes at most 32,768 rows.
    n_components : int, "auto" or None, default="auto"
        The most dimensions of the graph's embedding. "auto" is 16, and None is one for each bit.
    linear_weight : float or "auto", default="auto"
        With "scaled", the weight of a row's principal components beside the graph's embedding,
        which has weight 1. "auto" raises it where the embedding scatters held-out neighbours.
    max_samples : int or None, default=200_000
        The most rows in the graph, chosen at random. None means all.
    exact : bool, default=False
        True puts every row in the graph, and keeps all neighbour searches exact on large input,
        which takes quadratic time.
    random_state, n_threads, verbose
        As in `Hasher`.

    Attributes
    ----------
    linear_weight_ : float
        The weight that the principal components got: 0 with "plain".

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> bitfold.IsoMH(n_bits=32, random_state=0).fit_transform(load_digits().data).shape
    (1797, 4)
    """

    def __init__(
        self,
        n_bits: int = 64,
        *,
        n_neighbors: int = 7,
        radius: float | None = None,
        geodesic: str = "scaled",
        n_landmarks: int | str | None = "auto",
        n_components: int | str | None = "auto",
        linear_weight: float | str = "auto",
        max_samples: int | None = 200_000,
        exact: bool = False,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.geodesic = geodesic
        self.n_landmarks = n_landmarks
        self.n_components = n_components
        self.linear_weight = linear_weight
        self.max_samples = max_samples
        self.exact = exact

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        self._check_shared_parameters()
        check_choice(self.geodesic, "geodesic", "scaled", "plain")
        if self.radius is not None:
            check_real(self.radius, "radius", strict=True)
        n_components = _count(self.n_components, "n_components", 1, _AUTO_COMPONENTS, self.n_bits_)
        rows = self._graph_rows(X.shape[0], self._is_exact, rng)
        auto_landmarks = int(np.clip(len(rows) // _ROWS_PER_LANDMARK, *_AUTO_LANDMARKS))
        n_landmarks = _count(self.n_landmarks, "n_landmarks", 2, auto_landmarks, len(rows))
        if min(n_landmarks, len(rows)) * len(rows) > _MAX_PATHS:
            raise ValueError(
                f"n_landmarks={self.n_landmarks!r} on {len(rows)} rows needs more than "
                f"{_MAX_PATHS} path lengths; use at most {_MAX_PATHS // len(rows)} landmarks"
            )
        fit_embedding = self._fit_plain if self.geodesic == "plain" else self._fit_scaled
        self._fit_rotation(fit_embedding(X, rows, n_landmarks, n_components, rng), rng)

    @property
    def _is_exact(self) -> bool:
        return self.exact or self.n_landmarks is None

    def _fit_plain(
        self,
        X: Features,
        rows: NDArray[np.int64],
        n_landmarks: int,
        n_components: int,
        rng: np.random.Generator,
    ) -> Floats:
        points = check_features(X[rows], "X")
        graph = self._connect(points, rng)
        landmarks = sample_rows(len(rows), n_landmarks, rng)
        embedding, paths, scaling = plain_embedding(
            graph, landmarks, n_components, rng, self.n_threads
        )
        self.extension_ = Triangulation(self._neighborhood(points, graph), paths, scaling)
        self.linear_weight_ = 0.0
        return embedding

    def _fit_scaled(
        self,
        X: Features,
        rows: NDArray[np.int64],
        n_landmarks: int,
        n_components: int,
        rng: np.random.Generator,
    ) -> Floats:
        space, coordinates = fit_local_space(X, rows, rng, self.n_threads)
        distinct = distinct_rows(coordinates)
        coordinates = coordinates[distinct]
        points = coordinates if self.radius is None else check_features(X[rows[distinct]], "X")
        graph = self._connect(points, rng)
        if coordinates.shape[1] == 1:
            # Paths along a line add nothing to the position on it.
            embedding, self.linear_weight_ = np.empty((len(distinct), 0), np.float32), 1.0
        else:
            landmarks = sample_rows(len(distinct), n_landmarks, rng)
            embedding = standardized(
                scaled_embedding(graph, landmarks, n_components, rng, self.n_threads)
            )
            self.linear_weight_ = self._linear_weight(embedding, coordinates, rng)
        if self.radius is None:
            self.extension_ = self._interpolate_in_cells(
                space, points, embedding, self.linear_weight_, self._is_exact, rng
            )
        else:
            neighborhood = self._neighborhood(points, graph)
            self.extension_ = Interpolation(space, neighborhood, embedding, self.linear_weight_)
        return self.extension_.join(embedding, coordinates)

    def _connect(self, points: Features, rng: np.random.Generator) -> NeighborGraph:
        return connected_graph(
            points, self.n_neighbors, self.radius, self._is_exact, rng, self.n_threads
        )

    def _neighborhood(self, points: Features, graph: NeighborGraph) -> FeatureNeighborhood:
        radius = None if self.radius is None else float(self.radius)
        return FeatureNeighborhood(points, int(self.n_neighbors), radius, graph.max_length)


def _count(value: Any, name: str, minimum: int, if_auto: int, if_none: int) -> int:
    if value is None:
        return if_none
    return if_auto if is_auto(value) else check_integer(value, name, minimum)
