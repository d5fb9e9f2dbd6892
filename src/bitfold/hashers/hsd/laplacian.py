"""HSD's matrix L: the paper's on raw features, and ours on whitened principal components."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from bitfold._common.arrays import lift, pull_in_outliers, sample_rows
from bitfold._common.checks import Features, check_features
from bitfold._common.progress import stage
from bitfold.hashers.hsd.solve import beta_keeping
from bitfold.hashers.hsd.weights import SharedLabels, Weights, degrees
from bitfold.hashers.hsd.whitening import count_even_directions, whiten
from bitfold.hashers.stages.centring import CentredRows
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import principal_components

_PRINCIPAL_COMPONENTS = 256
_NEIGHBOUR_COMPONENTS = 64
_LIFT = 0.15
# The ridge with links, with a label on every row, and with labels on hardly any.
_LINK_RIDGE, _LABEL_RIDGE, _UNLABELLED_RIDGE = 4.0, 0.1, 1.0
# With more features than this, the paper's L is applied factor by factor and not formed.
_MAX_FORMED_FEATURES = 1024


class RawFeatures:
    """The paper's problem. `points` are the rows that the similarity graph joins."""

    # Its spectrum is so steep that L-BFGS could run for minutes.
    max_steps = 500

    def __init__(
        self, X: Features, rows: CentredRows, count: int, rng: np.random.Generator
    ) -> None:
        self.points = check_features(X, "X", dtype=np.float64)
        self.count = min(count, X.shape[1])
        self._rows, self._rng = rows, rng

    def laplacian(self, W: Weights | None, S: Weights, alpha: float) -> Any:
        """L = X' (Lap(W) + alpha Lap(S)) X."""
        X = self.points
        n_rows, n_features = X.shape
        terms = [(alpha, S)] if W is None else [(alpha, S), (1.0, W)]
        total = sum(factor * degrees(weights, n_rows) for factor, weights in terms)

        def times(H: NDArray[np.float64]) -> NDArray[np.float64]:
            Y = X @ H.reshape(n_features, -1)
            Y -= Y.mean(axis=0)  # A Laplacian ignores the mean, which would only add rounding.
            return X.T @ (np.c_[total] * Y - sum(factor * G.times(Y) for factor, G in terms))

        if sparse.issparse(X) or n_features > _MAX_FORMED_FEATURES:
            return LinearOperator((n_features, n_features), times, matmat=times, dtype=np.float64)
        L = times(np.eye(n_features))
        return (L + L.T) / 2

    def choose_beta(self, L: Any) -> float:
        """L's mean eigenvalue, from random probes. It always leaves some direction."""
        probes = self._rng.standard_normal((L.shape[0], 16))
        return float(np.vdot(probes, L @ probes) / np.vdot(probes, probes)) or 1.0

    def map(self, H: NDArray[np.float64]) -> LinearMap:
        return self._rows.map(H)


class WhitenedComponents:
    """Our problem, in which a direction cannot win by being constant, nor a hub by its degree.

    `count` is the number of directions to learn, which `laplacian` may raise unless it is fixed.
    """

    max_steps = 10_000

    def __init__(
        self,
        X: Features,
        rows: CentredRows,
        W: Weights | None,
        count: int,
        is_count_fixed: bool,
        max_joined: int | None,
        rng: np.random.Generator,
    ) -> None:
        # Labels say enough about each row to make use of more components, where features are many.
        n_principal = _PRINCIPAL_COMPONENTS
        if isinstance(W, SharedLabels) and rows.shape[1] >= 4 * n_principal:
            n_principal += n_principal // 2
        self._components = principal_components(rows, max(n_principal, count), rng)
        self.count = min(count, len(self._components.variances))
        self._is_count_fixed, self._n_threads = is_count_fixed, rows.n_threads
        with stage("Projecting"):
            self._U = pull_in_outliers(self._components.map(X, rows.n_threads))
        self._joined = sample_rows(X.shape[0], max_joined or X.shape[0], rng)
        self.points = lift(self._U[self._joined, :_NEIGHBOUR_COMPONENTS], _LIFT)

    def laplacian(self, W: Weights | None, S: Weights, alpha: float) -> NDArray[np.float64]:
        """L = I - U' D^-1/2 G D^-1/2 U / n, for G = W / sum(W) + alpha S / sum(S)."""
        agreement, variances = self._agreement(W, S, alpha), self._components.variances
        if not self._is_count_fixed:
            self.count = max(self.count, count_even_directions(agreement, variances, W is not None))
        self._whitening, L = whiten(agreement, variances, _ridge(W), self.count)
        return L

    def choose_beta(self, L: NDArray[np.float64]) -> float:
        return beta_keeping(np.linalg.eigvalsh(L), self.count)

    def map(self, H: NDArray[np.float64]) -> LinearMap:
        return self._components.leading(len(H), self._whitening).then(H)

    def _agreement(self, W: Weights | None, S: Weights, alpha: float) -> NDArray[np.float64]:
        """The second term of L, before whitening. It uses up U, which is large."""
        U, joined = self._U, self._joined
        del self._U
        # Each graph is scaled to a mean degree of 1, which rows outside the sample are given in S.
        similarity_degrees = degrees(S, len(joined))
        total = np.full(len(U), alpha)
        total[joined] *= similarity_degrees / similarity_degrees.mean()
        if W is not None:
            structure_degrees = degrees(W, len(U))
            total += structure_degrees / structure_degrees.mean()
        U /= np.sqrt(np.maximum(total, 1e-20)).astype(np.float32)[:, None]
        agreement = S.quadratic_form(U[joined], self._n_threads) * alpha / similarity_degrees.sum()
        if W is not None:
            agreement += W.quadratic_form(U, self._n_threads) / structure_degrees.sum()
        return (agreement + agreement.T) / 2


def _ridge(W: Weights | None) -> float:
    if not isinstance(W, SharedLabels):
        return _LINK_RIDGE
    # Unlabelled rows have only their neighbours, which call for a stronger ridge.
    unlabelled = float(np.mean(np.diff(W.labels.indptr) == 0))
    return float(_LABEL_RIDGE * (_UNLABELLED_RIDGE / _LABEL_RIDGE) ** unlabelled)
