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
from bitfold.hashers.manifold.out_of_sample import Interpolation, Triangulation
from bitfold.hashers.manifold.prediction import fit_prediction_mixing
from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.detail import (
    Detail,
    detail_components,
    detail_weight,
    fit_long_rotation,
)
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample


class ManifoldHasher(Hasher):
    """A hasher that embeds a graph of the training rows, extends that to new rows, and rotates."""

    _converts_rows = True
    _threads_itself = True
    _detail_weights: tuple[float, float]  # at 64 and 256 bits

    n_neighbors: int
    linear_weight: float | str
    max_samples: int | None
    exact: bool

    extension_: Interpolation | Triangulation
    detail_: Detail | None
    rotation_: LinearMap

    def project_rows(self, rows: Features) -> Floats:
        embedding = self.extension_(rows, self.n_threads)
        if self.detail_ is not None:
            embedding = np.hstack([embedding, self.detail_(rows, self.n_threads)])
        return self.rotation_(embedding, self.n_threads)

    def embed(self, X: Features) -> Floats:
        """Return the coordinates of the rows before the rotation spreads them over the bits.

        The detail that a code of over 32 bits sets beside them is left out.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of float32, of shape (n_rows, n_dimensions)
        """
        n_details = 0 if self.detail_ is None else self.detail_.map.weights.shape[1]
        return self._stream(
            self._check_queries(X),
            lambda rows, _: self.extension_(rows, self.n_threads),
            len(self.rotation_.mean) - n_details,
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

    def _fit_rotation(
        self,
        embedding: Floats,
        X: Features,
        rows: NDArray[np.int64],
        rng: np.random.Generator,
        has_detail: bool = True,
        n_predicted: int = 0,
    ) -> None:
        """Rotate the `embedding` of these rows of X, with their detail if the code is long.

        Its first `n_predicted` columns are mixed with what its others predict of them.
        """
        chosen = rotation_sample(len(rows), rng)
        # It is centred where no outlier can drag it.
        median = np.median(embedding[sample_rows(len(embedding), 1001, rng)], axis=0)
        sample = pull_in_outliers(embedding[chosen] - median)
        weight = detail_weight(self.n_bits_, *self._detail_weights) if has_detail else 0
        self.detail_ = None
        if weight:
            to_detail = detail_components(centre(X, rng, self.n_threads, rows), self.n_bits_, rng)
            self.detail_ = Detail(to_detail, weight * float(np.sqrt(sample.var(axis=0).sum())))
            sample = np.hstack([sample, self.detail_(X[rows[chosen]], self.n_threads)])
        mean = sample.mean(axis=0, dtype=np.float64)
        sample -= mean.astype(np.float32)
        kind = slice(len(median))
        mean[kind] += median
        if n_predicted:
            mixing = fit_prediction_mixing(sample[:, kind], n_predicted, self.n_threads)
            sample[:, kind] = sample[:, kind] @ mixing
        if weight:
            rotation = fit_long_rotation(sample, self.n_bits_, rng, self.n_threads)
            self.kind_axes_ = np.ascontiguousarray(rotation[kind].T)
        else:
            rotation = fit_rotation(sample, self.n_bits_, rng, n_threads=self.n_threads)
        if n_predicted:
            rotation[kind] = mixing @ rotation[kind]
        self.rotation_ = LinearMap(mean, rotation)
