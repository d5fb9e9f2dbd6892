"""Iterative quantization."""

from typing import Any

import numpy as np

from bitfold._common.checks import Features, Sparse, check_integer
from bitfold.hashers.linear import LinearHasher
from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.pca import principal_components
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample, useful_steps


class ITQ(LinearHasher):
    """Principal components, rotated so that taking signs loses little (Gong and Lazebnik, 2011).

    It keeps one component a bit. With more bits than the data has dimensions, the rotation is
    rectangular. From four bits a dimension it takes at most one step a dimension, because more
    would pull many bits onto the same few hyperplanes.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    n_iterations : int, default=50
        The most updates of the rotation. 0 leaves it random.
    random_state, n_threads, verbose
        As in `Hasher`.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> bitfold.ITQ(n_bits=32, random_state=0).fit_transform(load_digits().data).shape
    (1797, 4)
    """

    _converts_rows = True
    _threads_itself = True

    def __init__(
        self,
        n_bits: int = 64,
        *,
        n_iterations: int = 50,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.n_iterations = n_iterations

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        n_iterations = check_integer(self.n_iterations, "n_iterations")
        rows = centre(X, rng, self.n_threads, all_columns=True)
        to_components = principal_components(rows, self.n_bits_, rng).map
        embedding = to_components(X[rotation_sample(X.shape[0], rng)], self.n_threads)
        n_iterations = useful_steps(embedding.shape[1], self.n_bits_, n_iterations)
        rotation = fit_rotation(embedding, self.n_bits_, rng, n_iterations, self.n_threads)
        self.map_ = to_components.then(rotation)
