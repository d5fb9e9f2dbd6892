"""Locality-sensitive hashing by random hyperplanes."""

import numpy as np

from bitfold._common.checks import Features, Sparse
from bitfold.hashers.linear import LinearHasher
from bitfold.hashers.stages.centring import centre


class LSH(LinearHasher):
    """Random hyperplanes through the mean of the training rows (Charikar, 2002).

    Two centred rows at an angle t differ in a share t / pi of their bits, on average. Only the
    mean is learned. The parameters are those of `Hasher`.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> bitfold.LSH(n_bits=32, random_state=0).fit_transform(load_digits().data).shape
    (1797, 4)
    """

    keeps_angles = True
    _converts_rows = True
    _threads_itself = True

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        normals = rng.standard_normal((X.shape[1], self.n_bits_), dtype=np.float32)
        self.map_ = centre(X, rng, all_columns=True).map(normals)
