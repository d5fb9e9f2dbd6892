"""Collective matrix factorization hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import Features, Sparse, check_integer, check_real
from bitfold._common.progress import track
from bitfold.hashers.base import pack_signs
from bitfold.hashers.baselines.views import fit_views, view_columns
from bitfold.hashers.linear import LinearHasher


class CMFH(LinearHasher):
    """Factors shared by the features and a second view, which is the links or the labels.

    A baseline, after Ding, Guo and Zhou, "Collective matrix factorization hashing for multimodal
    data", CVPR 2014. Over factors Y, and each view's basis U and projection P, it minimises::

        sum over views of [w |X - Y U|^2 + rho |Y - X P|^2 + gamma (|U|^2 + |P|^2)] + gamma |Y|^2

    New rows are encoded from their features alone.

    Parameters
    ----------
    n_bits : int
    content_weight : float
        w for the features, between 0 and 1. The second view has the rest.
    rho, gamma : float
        The positive weights above.
    n_components : int
        Each view is reduced to at most this many principal components.
    n_iterations : int
    random_state, n_threads, verbose
        See `Hasher`.

    Attributes
    ----------
    codes_ : uint8 array of shape (n_samples, n_bytes)
        The training rows' codes, from the shared factors.
    objective_ : array of shape (n_iterations,)
        The sum above after each iteration.
    """

    uses_structure = True
    has_training_codes = True

    def __init__(
        self,
        n_bits: int = 64,
        *,
        content_weight: float = 0.5,
        rho: float = 100.0,
        gamma: float = 0.01,
        n_components: int = 256,
        n_iterations: int = 100,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.content_weight = content_weight
        self.rho = rho
        self.gamma = gamma
        self.n_components = n_components
        self.n_iterations = n_iterations

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        check_real(self.content_weight, "content_weight", 0.001, 0.999)
        check_real(self.rho, "rho", strict=True)
        check_real(self.gamma, "gamma", strict=True)
        check_integer(self.n_iterations, "n_iterations", 1)
        structure = y if graph is None else graph
        content, views = fit_views(X, structure, self.n_components, rng, self.n_threads)
        stacked = np.hstack(views, dtype=np.float64)
        n_factors = min(self.n_bits, stacked.shape[1])
        start = rng.standard_normal((X.shape[0], n_factors)) / np.sqrt(X.shape[0])
        mixing, projection, self.objective_ = self._factorize(stacked, view_columns(views), start)
        if n_factors < self.n_bits:
            # Y's rank is at most the views' width, and a rotation leaves the objective as it is.
            spread = np.linalg.qr(rng.standard_normal((self.n_bits, n_factors)))[0].T
            mixing, projection = mixing @ spread, projection @ spread
        self.map_ = content.then(projection)
        self.codes_ = pack_signs(stacked @ mixing)

    def _factorize(
        self, stacked: NDArray[Any], columns: list[slice], start: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Exact block updates of U, P and Y. Returns C, the features' P, and the objective.

        After one update Y = stacked @ C, so the loop needs only products with the Gram matrix.
        """
        rho, gamma = self.rho, self.gamma
        weights = [self.content_weight, 1 - self.content_weight][: len(columns)]
        gram = stacked.T @ stacked
        blocks = [gram[view, view] for view in columns]
        ridges = [np.linalg.inv(block + gamma / rho * np.eye(len(block))) for block in blocks]
        energy = sum(w * np.trace(block) for w, block in zip(weights, blocks, strict=True))
        identity = np.eye(start.shape[1])
        XY, YY = stacked.T @ start, start.T @ start
        objective = []
        for _ in track(range(self.n_iterations), "Factors"):
            value, targets = energy, []
            curvature = (len(columns) * rho + gamma) * identity
            for w, view, ridge in zip(weights, columns, ridges, strict=True):
                U = np.linalg.solve(YY + gamma / w * identity, XY[view].T)
                P = ridge @ XY[view]
                targets.append(w * U.T + rho * P)
                curvature += w * U @ U.T
                value += gamma * np.vdot(U, U) + rho * np.vdot(P, XY[view])
            target = np.vstack(targets)
            mixing = np.linalg.solve(curvature, target.T).T
            XY = gram @ mixing
            YY = mixing.T @ XY
            objective.append(value - np.vdot(target, XY))
        return mixing, ridges[0] @ XY[columns[0]], np.array(objective)
