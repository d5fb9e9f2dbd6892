"""Isometric mapping hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import sample_rows
from bitfold._common.checks import (
    Features,
    Sparse,
    check_choice,
    check_integer,
    check_real,
)
from bitfold.hashers.base import is_auto
from bitfold.hashers.manifold.base import ManifoldHasher
from bitfold.hashers.manifold.geodesics import connected_graph, shortest_paths
from bitfold.hashers.manifold.isomh_forms import PlainForm, ScaledForm

_AUTO_LANDMARKS = 512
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
        The most rows that paths start from. "auto" is 512. None is every row, which implies
        `exact`, and takes at most 32,768 rows.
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

    _detail_weights = (0.45, 1.15)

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
        """The paper's steps, by its equations. `form` holds where the default departs from it."""
        rows, n_landmarks, n_components = self._check_parameters(X.shape[0], rng)
        exact, n_threads = self._is_exact, self.n_threads
        form = (PlainForm if self.geodesic == "plain" else ScaledForm)(
            X, rows, self.radius, rng, n_threads
        )
        graph = connected_graph(form.points, self.n_neighbors, self.radius, exact, rng, n_threads)
        landmarks = sample_rows(len(form.rows), n_landmarks, rng)
        D = shortest_paths(graph, form.edge_lengths(graph), landmarks, n_threads)
        Y = form.embed(D, landmarks, n_components)  # Eq. 1, 2
        self.extension_, Y = form.extend(
            Y, graph, self.n_neighbors, self.linear_weight, exact
        )  # Eq. 5 to 7
        self.linear_weight_ = form.linear_weight
        self._fit_rotation(Y, X, form.rows, rng, form.has_detail)  # Eq. 3, 4

    @property
    def _is_exact(self) -> bool:
        return self.exact or self.n_landmarks is None

    def _check_parameters(
        self, n_rows: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], int, int]:
        """Return the rows of the graph, and the most landmarks and dimensions."""
        self._check_shared_parameters()
        check_choice(self.geodesic, "geodesic", "scaled", "plain")
        if self.radius is not None:
            check_real(self.radius, "radius", strict=True)
        n_components = _count(self.n_components, "n_components", 1, _AUTO_COMPONENTS, self.n_bits_)
        rows = self._graph_rows(n_rows, self._is_exact, rng)
        n_landmarks = _count(self.n_landmarks, "n_landmarks", 2, _AUTO_LANDMARKS, len(rows))
        if min(n_landmarks, len(rows)) * len(rows) > _MAX_PATHS:
            raise ValueError(
                f"n_landmarks={self.n_landmarks!r} on {len(rows)} rows needs more than "
                f"{_MAX_PATHS} path lengths; use at most {_MAX_PATHS // len(rows)} landmarks"
            )
        return rows, n_landmarks, n_components


def _count(value: Any, name: str, minimum: int, if_auto: int, if_none: int) -> int:
    if value is None:
        return if_none
    return if_auto if is_auto(value) else check_integer(value, name, minimum)
