"""What the hashers that embed a neighbour graph share."""

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import (
    Floats,
    pull_in_outliers,
    sample_rows,
)
from bitfold._common.checks import Features, check_flag, check_integer, check_real
from bitfold.hashers.base import Hasher, is_auto
from bitfold.hashers.manifold.cells import build_cells
from bitfold.hashers.manifold.linear_weight import choose_linear_weight
from bitfold.hashers.manifold.local_space import LocalSpace
from bitfold.hashers.manifold.neighborhoods import CellNeighborhood
from bitfold.hashers.manifold.out_of_sample import Interpolation, Triangulation
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.rotation import fit_rotation


class ManifoldHasher(Hasher):
    """A hasher that embeds a graph of the training rows, extends that to new rows, and rotates."""

    _converts_rows = True
    _threads_itself = True

    n_neighbors: int
    linear_weight: float | str
    max_samples: int | None
    exact: bool

    extension_: Interpolation | Triangulation
    rotation_: LinearMap

    def project_rows(self, rows: Features) -> Floats:
        return self.rotation_(self.extension_(rows, self.n_threads), self.n_threads)

    def embed(self, X: Features) -> Floats:
        """Return the coordinates of the rows before the rotation spreads them over the bits.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of float32, of shape (n_rows, n_dimensions)
        """
        return self._stream(
            self._check_queries(X),
            lambda rows, _: self.extension_(rows, self.n_threads),
            len(self.rotation_.mean),
        )

    def _check_shared_parameters(self) -> None:
        check_integer(self.n_neighbors, "n_neighbors", 1)
        if not is_auto(self.linear_weight):
            check_real(self.linear_weight, "linear_weight", maximum=1e6)
        if self.max_samples is not None:
            check_integer(self.max_samples, "max_samples", 2)
        check_flag(self.exact, "exact")

    def _graph_rows(self, n_rows: int, exact: bool, rng: np.random.Generator) -> NDArray[np.int64]:
        """The rows that join the graph. The others are encoded as new rows are."""
        return sample_rows(n_rows, n_rows if exact else self.max_samples or n_rows, rng)

    def _linear_weight(self, embedding: Floats, points: Floats, rng: np.random.Generator) -> float:
        if is_auto(self.linear_weight):
            return choose_linear_weight(embedding, points, rng, self.n_threads)
        return float(self.linear_weight)

    def _interpolate_in_cells(
        self,
        space: LocalSpace,
        points: Floats,
        embedding: Floats,
        linear_weight: float,
        exact: bool,
        rng: np.random.Generator,
    ) -> Interpolation:
        cells, order = build_cells(points, exact, rng, self.n_threads)
        neighborhood = CellNeighborhood(cells, min(int(self.n_neighbors), len(points)))
        return Interpolation(space, neighborhood, embedding[order], linear_weight)

    def _fit_rotation(self, embedding: Floats, rng: np.random.Generator) -> None:
        """Centre the training rows' embedding where no outlier can drag it, and rotate it."""
        median = np.median(embedding[sample_rows(len(embedding), 1001, rng)], axis=0)
        centred = pull_in_outliers(embedding - median)
        shift = centred.mean(axis=0, dtype=np.float64)
        centred -= shift.astype(np.float32)
        self.rotation_ = LinearMap(median + shift, fit_rotation(centred, self.n_bits_, rng))
