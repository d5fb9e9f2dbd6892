"""Hashing on structured data."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, pull_in_outliers
from bitfold._common.checks import Features, Sparse, check_flag, check_integer, check_real
from bitfold.hashers.base import is_auto
from bitfold.hashers.hsd.laplacian import RawFeatures, WhitenedComponents
from bitfold.hashers.hsd.solve import minimise
from bitfold.hashers.hsd.weights import Links, SharedLabels, Weights, structure_weights
from bitfold.hashers.linear import LinearHasher
from bitfold.hashers.stages.affinity import similarity_graph
from bitfold.hashers.stages.centring import CentredRows, centre
from bitfold.hashers.stages.detail import detail_components, detail_weight, fit_long_rotation
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample, useful_steps

_LINK_ALPHA, _LABEL_ALPHA = 0.15, 0.03
_LINK_COMPONENTS, _LABEL_COMPONENTS, _MAX_LABEL_COMPONENTS = 22, 16, 48
_DETAIL_WEIGHTS = (0.5, 1.0)
# Many links a row show which rare words belong together, and then even short codes take some.
_LINKS_PER_ROW, _LINKED_TEXT_WEIGHTS = (5, 30), (0.0, 0.45)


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
        The number of directions that hold a row's kind. "auto" is 22 with links, 16 to 48 with
        labels, and more where many directions are about equally good. Without whitening it is
        `n_bits`.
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
        """The paper's steps, by its equations. `space` holds where the default departs from it."""
        W = structure_weights(y, graph)  # Eq. 2, 3
        self.alpha_, beta, count = self._check_parameters(W)
        rows = centre(X, rng, self.n_threads, all_columns=not self.whiten)
        space = self._space(X, rows, W, count, rng)
        S = Links(similarity_graph(space.points, rng, self.n_neighbors, self.n_threads))  # Eq. 5
        L = space.laplacian(W, S, self.alpha_)  # Eq. 6, 7
        self.beta_ = beta or space.choose_beta(L)
        H = minimise(L, space.count, self.beta_, rng, self.n_threads, space.max_steps)  # Eq. 8, 9
        self.map_ = self._rotated(space.map(H), X, rows, graph, rng)  # Eq. 10 to 12

    def _check_parameters(self, W: Weights | None) -> tuple[float, float | None, int]:
        """Return alpha, beta unless it is automatic, and the number of directions."""
        check_flag(self.whiten, "whiten")
        check_integer(self.n_neighbors, "n_neighbors", 1)
        if self.max_similarity_rows is not None:
            check_integer(self.max_similarity_rows, "max_similarity_rows", 2)
        alpha, count = _LINK_ALPHA, _LINK_COMPONENTS
        if isinstance(W, SharedLabels):
            alpha = _LABEL_ALPHA
            count = int(np.clip(W.labels.shape[1], _LABEL_COMPONENTS, _MAX_LABEL_COMPONENTS))
        if not is_auto(self.alpha):
            alpha = check_real(self.alpha, "alpha")
        if alpha == 0 and W is None:
            raise ValueError("alpha=0 leaves nothing to learn from without links or shared labels")
        if not is_auto(self.n_components):
            count = check_integer(self.n_components, "n_components", 1)
        elif not self.whiten:
            count = self.n_bits_
        beta = None if is_auto(self.beta) else check_real(self.beta, "beta", strict=True)
        return alpha, beta, count

    def _space(
        self,
        X: Features,
        rows: CentredRows,
        W: Weights | None,
        count: int,
        rng: np.random.Generator,
    ) -> RawFeatures | WhitenedComponents:
        if not self.whiten:
            return RawFeatures(X, rows, count, rng)
        is_fixed = not is_auto(self.n_components)
        return WhitenedComponents(X, rows, W, count, is_fixed, self.max_similarity_rows, rng)

    def _rotated(
        self,
        to_kind: LinearMap,
        X: Features,
        rows: CentredRows,
        graph: Sparse | None,
        rng: np.random.Generator,
    ) -> LinearMap:
        """The map followed by the rotation, with the detail beside it if the code is long."""
        sample = X[rotation_sample(X.shape[0], rng)]
        kinds = to_kind(sample, self.n_threads)
        weight = detail_weight(self.n_bits_, *_DETAIL_WEIGHTS)
        if graph is not None and sparse.issparse(X):
            least = np.interp(graph.nnz / X.shape[0], _LINKS_PER_ROW, _LINKED_TEXT_WEIGHTS)
            weight = max(weight, float(least))
        if not (weight and self.whiten):
            n_steps = useful_steps(X.shape[1], self.n_bits_)
            return to_kind.then(fit_rotation(kinds, self.n_bits_, rng, n_steps, self.n_threads))
        to_detail = detail_components(rows, self.n_bits_, rng, graph)
        kinds, details = (
            pull_in_outliers(kinds),
            pull_in_outliers(to_detail(sample, self.n_threads)),
        )
        factor = np.float32(weight * _length(kinds) / _length(details))
        joined = np.hstack([kinds, factor * details])
        rotation = fit_long_rotation(joined, self.n_bits_, rng, self.n_threads)
        self.kind_axes_ = np.ascontiguousarray(rotation[: kinds.shape[1]].T)
        weights = np.hstack([to_kind.weights, factor * to_detail.weights])
        return replace(to_kind, weights=weights).then(rotation)


def _length(rows: Floats) -> float:
    return float(np.sqrt(np.vdot(rows, rows))) or 1.0
