"""Hashing on structured data."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from bitfold._common.arrays import Floats, lift, pull_in_outliers, sample_rows
from bitfold._common.checks import (
    Features,
    Sparse,
    check_features,
    check_flag,
    check_integer,
    check_real,
)
from bitfold._common.progress import stage
from bitfold.hashers.base import is_auto
from bitfold.hashers.hsd.solve import beta_keeping, minimise
from bitfold.hashers.hsd.weights import Links, SharedLabels, Weights, degrees
from bitfold.hashers.hsd.whitening import whiten
from bitfold.hashers.linear import LinearHasher
from bitfold.hashers.stages.affinity import similarity_graph
from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import fit_pca
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample, useful_steps

_PRINCIPAL_COMPONENTS = 256
_NEIGHBOUR_COMPONENTS = 64
_LIFT = 0.15
# With more features than this, the paper's L is applied factor by factor and not formed.
_MAX_FORMED_FEATURES = 1024


class _Settings(NamedTuple):
    alpha: float
    ridge: float
    n_components: int


_FOR_LINKS = _Settings(alpha=0.15, ridge=4.0, n_components=22)
_FOR_LABELS = _Settings(alpha=0.03, ridge=0.1, n_components=16)
_UNLABELLED_RIDGE = 1.0
_MAX_AUTO_COMPONENTS = 48


class HSD(LinearHasher):
    """Hashing on structured data (Wang, Si and Shen, 2015).

    A linear hash function that keeps linked rows close, and rows with similar features too. Pass
    links as ``fit(X, graph=W)``, or labels as ``fit(X, y)``, where the weight between two rows is
    the number of labels that they share. With neither, it uses similarity alone.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    alpha : float or "auto", default="auto"
        The weight of feature similarity, where links or labels have a weight of 1. "auto" is 0.15
        with links and 0.03 with labels.
    beta : float or "auto", default="auto"
        The weight of the orthogonality penalty. Only directions whose eigenvalue is below
        ``2 * beta`` survive, and "auto" keeps `n_components` of them.
    n_components : int or "auto", default="auto"
        The number of directions to learn, which the rotation spreads over the bits. "auto" is 22
        with links and 16 with labels, and up to 48 for longer codes or more labels. Without
        whitening it is `n_bits`.
    whiten : bool, default=True
        Whether to work on whitened principal components and a normalised graph. False is the
        paper read literally, which finds the directions in which nothing varies.
    n_neighbors : int, default=7
        The neighbours of each row in the similarity graph.
    max_similarity_rows : int or None, default=30000
        With more rows than this, the similarity graph joins a sample of this many. None joins
        all, as does ``whiten=False``. Links and labels are always used in full.
    random_state, n_threads, verbose
        As in `Hasher`.

    Attributes
    ----------
    alpha_, beta_ : float
        The values that were used.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> bitfold.HSD(n_bits=32, random_state=0).fit(X, y).transform(X[:3]).shape
    (3, 4)
    """

    uses_structure = True
    _converts_rows = True
    _threads_itself = True

    def __init__(
        self,
        n_bits: int = 64,
        *,
        alpha: float | Literal["auto"] = "auto",
        beta: float | Literal["auto"] = "auto",
        n_components: int | Literal["auto"] = "auto",
        whiten: bool = True,
        n_neighbors: int = 7,
        max_similarity_rows: int | None = 30_000,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.alpha = alpha
        self.beta = beta
        self.n_components = n_components
        self.whiten = whiten
        self.n_neighbors = n_neighbors
        self.max_similarity_rows = max_similarity_rows

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        structure: Weights | None = None
        if graph is not None:
            structure = Links(graph)
        elif y is not None and np.bincount(y.indices).max() > 1:
            structure = SharedLabels(y)
        settings = self._settings(structure)
        beta = None if is_auto(self.beta) else check_real(self.beta, "beta", strict=True)

        if self.whiten:
            basis, L = self._whitened_problem(X, structure, settings, rng)
            n_columns = min(settings.n_components, len(L))
            self.beta_ = beta or beta_keeping(np.linalg.eigvalsh(L), n_columns)
            to_embedding = basis.then(minimise(L, n_columns, self.beta_, rng, self.n_threads))
        else:
            centred = centre(X, rng, self.n_threads, all_columns=True)
            L = self._literal_problem(X, structure, settings.alpha, rng)
            self.beta_ = beta or _mean_eigenvalue(L, rng)
            n_columns = min(settings.n_components, X.shape[1])
            to_embedding = centred.map(minimise(L, n_columns, self.beta_, rng, self.n_threads, 500))

        embedding = to_embedding(X[rotation_sample(X.shape[0], rng)], self.n_threads)
        n_steps = useful_steps(X.shape[1], self.n_bits_)
        self.map_ = to_embedding.then(fit_rotation(embedding, self.n_bits_, rng, n_steps))
        self.alpha_ = settings.alpha

    def _settings(self, structure: Weights | None) -> _Settings:
        check_flag(self.whiten, "whiten")
        check_integer(self.n_neighbors, "n_neighbors", 1)
        if self.max_similarity_rows is not None:
            check_integer(self.max_similarity_rows, "max_similarity_rows", 2)
        alpha, ridge, n_components = (
            _FOR_LABELS if isinstance(structure, SharedLabels) else _FOR_LINKS
        )
        if isinstance(structure, SharedLabels):
            # Unlabelled rows have only their neighbours, which call for a stronger ridge.
            unlabelled = np.mean(np.diff(structure.labels.indptr) == 0)
            ridge *= (_UNLABELLED_RIDGE / ridge) ** unlabelled
        if not is_auto(self.alpha):
            alpha = check_real(self.alpha, "alpha")
        if alpha == 0 and structure is None:
            raise ValueError("alpha=0 leaves nothing to learn from without links or shared labels")
        if not is_auto(self.n_components):
            n_components = check_integer(self.n_components, "n_components", 1)
        elif not self.whiten:
            n_components = self.n_bits_
        else:
            n_labels = structure.labels.shape[1] if isinstance(structure, SharedLabels) else 0
            for_length = int(n_components * np.sqrt(max(self.n_bits_, 32) / 32))
            n_components = min(max(for_length, n_labels), _MAX_AUTO_COMPONENTS)
        return _Settings(alpha, ridge, n_components)

    def _whitened_problem(
        self, X: Features, structure: Weights | None, settings: _Settings, rng: np.random.Generator
    ) -> tuple[LinearMap, NDArray[np.float64]]:
        """The map to U, and L = I - U' D^-1/2 G D^-1/2 U / n for G = W / sum + alpha S / sum."""
        n_rows = X.shape[0]
        # Labels say enough about each row to make use of more components, where features are many.
        n_principal = _PRINCIPAL_COMPONENTS
        if isinstance(structure, SharedLabels) and X.shape[1] >= 4 * n_principal:
            n_principal += n_principal // 2
        components = fit_pca(X, max(n_principal, settings.n_components), rng, self.n_threads)
        with stage("Projecting"):
            U = pull_in_outliers(components.map(X, self.n_threads))
        joined = sample_rows(n_rows, self.max_similarity_rows or n_rows, rng)
        S = Links(self._similarities(lift(U[joined, :_NEIGHBOUR_COMPONENTS], _LIFT), rng))

        # Each graph is scaled to a mean degree of 1, which rows outside the sample are given in S.
        similarity_degrees = degrees(S, len(joined))
        total = np.full(n_rows, settings.alpha)
        total[joined] *= similarity_degrees / similarity_degrees.mean()
        if structure is not None:
            structure_degrees = degrees(structure, n_rows)
            total += structure_degrees / structure_degrees.mean()

        U /= np.sqrt(np.maximum(total, 1e-20)).astype(np.float32)[:, None]
        agreement = S.quadratic_form(U[joined], self.n_threads)
        agreement *= settings.alpha / similarity_degrees.sum()
        if structure is not None:
            agreement += structure.quadratic_form(U, self.n_threads) / structure_degrees.sum()
        agreement = (agreement + agreement.T) / 2
        whitening, L = whiten(
            agreement, components.variances, settings.ridge, settings.n_components
        )
        return components.leading(len(L), whitening), L

    def _literal_problem(
        self, X: Features, structure: Weights | None, alpha: float, rng: np.random.Generator
    ) -> Any:
        """L = X' (Lap(W) + alpha Lap(S)) X."""
        X = check_features(X, "X", dtype=np.float64)
        n_rows, n_features = X.shape
        terms: list[tuple[float, Weights]] = [(alpha, Links(self._similarities(X, rng)))]
        if structure is not None:
            terms.append((1.0, structure))
        total = sum(factor * degrees(weights, n_rows) for factor, weights in terms)

        def times(H: NDArray[np.float64]) -> NDArray[np.float64]:
            Y = X @ H.reshape(n_features, -1)
            Y -= Y.mean(axis=0)  # A Laplacian ignores the mean, which would only add rounding.
            return X.T @ (np.c_[total] * Y - sum(factor * W.times(Y) for factor, W in terms))

        if sparse.issparse(X) or n_features > _MAX_FORMED_FEATURES:
            return LinearOperator((n_features, n_features), times, matmat=times, dtype=np.float64)
        L = times(np.eye(n_features))
        return (L + L.T) / 2

    def _similarities(self, rows: Features | Floats, rng: np.random.Generator) -> Sparse:
        return similarity_graph(rows, rng, self.n_neighbors, self.n_threads)


def _mean_eigenvalue(L: Any, rng: np.random.Generator) -> float:
    """An estimate from random probes. As beta, it always leaves some direction."""
    probes = rng.standard_normal((L.shape[0], 16))
    return float(np.vdot(probes, L @ probes) / np.vdot(probes, probes)) or 1.0
