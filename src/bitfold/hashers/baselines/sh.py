"""Spectral hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import pull_in_outliers
from bitfold._common.checks import Features, Sparse
from bitfold.hashers.base import Hasher
from bitfold.hashers.stages.pca import fit_pca


class SH(Hasher):
    """Signs of the smoothest cosine modes of a box around the data.

    A baseline, after Weiss, Torralba and Fergus, "Spectral hashing", NIPS 2008. The box is aligned
    with the principal components. A long side gives several bits and a short one may give none, so
    any length works.

    Parameters
    ----------
    n_bits, random_state, n_threads, verbose
        See `Hasher`.
    """

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        self.map_ = fit_pca(X, self.n_bits, rng, self.n_threads).map
        # One far outlier would stretch the box until all other rows shared a code.
        scores = pull_in_outliers(self.map_(X, self.n_threads))
        corner, sides = scores.min(axis=0), np.ptp(scores, axis=0)
        frequencies = np.pi * np.arange(1, self.n_bits + 1) / sides[:, None]
        lowest = np.argsort(frequencies, axis=None, kind="stable")[: self.n_bits]
        self.directions_ = lowest // self.n_bits
        self.frequencies_ = frequencies.ravel()[lowest].astype(np.float32)
        self.origins_ = corner[self.directions_]

    def project_rows(self, rows: Features) -> NDArray[Any]:
        scores = self.map_(rows, self.n_threads)[:, self.directions_]
        return np.cos((scores - self.origins_) * self.frequencies_)
