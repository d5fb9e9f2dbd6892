"""A VectorIndex in the place of scikit-learn's KNeighborsTransformer."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from bitfold._common.checks import Sparse, check_choice, check_flag, check_integer
from bitfold.hashers import ITQ, Hasher
from bitfold.index._vector_index import VectorIndex
from bitfold.search import DEFAULT_RECALL


class HashingNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn rows into a sparse graph of their nearest training rows, found by hashing.

    It has the methods of scikit-learn's `KNeighborsTransformer`, and feeds any estimator that takes
    ``metric="precomputed"``.

    Parameters
    ----------
    n_neighbors : int
        In "distance" mode each row gets one more, since a training row is its own nearest.
    hasher : Hasher, optional
        Only a number of candidates needs one, and by default gets 256-bit ITQ. A clone is trained,
        on the features alone.
    metric : {"euclidean", "cosine"}
    mode : {"distance", "connectivity"}
        Whether the graph holds distances or ones.
    recall : float
        The share of the true neighbours to find, as a mean over the rows. 1 is exact.
    n_candidates : int or "auto"
        As in `VectorIndex.search`.
    random_state : int, optional
        If given, it replaces the hasher's.
    n_threads : int, optional

    Attributes
    ----------
    index_ : VectorIndex
    n_samples_fit_ : int
    effective_metric_ : str

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> graph = HashingNeighborsTransformer(n_neighbors=4).fit_transform(X)
    >>> graph.shape, graph.nnz
    ((100, 100), 500)
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        hasher: Hasher | None = None,
        metric: str = "euclidean",
        mode: str = "distance",
        recall: float = DEFAULT_RECALL,
        n_candidates: int | str = "auto",
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.hasher = hasher
        self.metric = metric
        self.mode = mode
        self.recall = recall
        self.n_candidates = n_candidates
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index `X`. `y` is ignored."""
        self._hits_per_row()
        check_choice(self.metric, "metric", "euclidean", "cosine")
        hasher = None if self.hasher is None else clone(self.hasher)
        if hasher is None and self.n_candidates != "auto":
            hasher = ITQ(n_bits=256)
        if hasher is not None and self.random_state is not None:
            hasher.set_params(random_state=self.random_state)
        index = VectorIndex(hasher, self.metric, recall=self.recall, n_threads=self.n_threads)
        self.index_ = index.fit(validate_data(self, X, accept_sparse="csr"))
        self.n_samples_fit_ = len(self.index_)
        return self

    def transform(self, X: Any) -> Sparse:
        """Return a CSR matrix of shape (len(X), n_samples_fit_), each row nearest first."""
        if X is None:
            raise TypeError("X must be rows; kneighbors_graph() is for the training rows")
        return self.kneighbors_graph(X, self._hits_per_row(), self.mode)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Return the distances and the numbers of the training rows nearest to each row of `X`.

        Without `X`, each training row is a query, and is not its own neighbour.
        """
        check_is_fitted(self)
        check_flag(return_distance, "return_distance")
        k = check_integer(
            self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors", 1
        )
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"{k} neighbours a row are too many for n_samples_fit = {self.n_samples_fit_}; "
                "lower n_neighbors"
            )
        options: dict[str, Any] = {"n_candidates": self.n_candidates, "recall": self.recall}
        if X is None:
            distances, rows = self.index_.neighbors(self.index_.ids, k, **options)
        else:
            X = validate_data(self, X, accept_sparse="csr", reset=False)
            distances, rows = self.index_.search(X, k, **options)
        # Estimators refuse a precomputed distance that has rounded to below zero.
        return (np.maximum(distances, 0, dtype=np.float64), rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Sparse:
        """Return `kneighbors` as a CSR matrix of ones, or with "distance" of distances."""
        check_choice(mode, "mode", "distance", "connectivity")
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances if mode == "distance" else np.ones_like(distances)
        parts = values.ravel(), rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1])
        return sparse.csr_matrix(parts, shape=(len(rows), self.n_samples_fit_))

    @property
    def effective_metric_(self) -> str | None:
        return self.index_.rerank

    def _hits_per_row(self) -> int:
        check_choice(self.mode, "mode", "distance", "connectivity")
        return check_integer(self.n_neighbors, "n_neighbors", 1) + (self.mode == "distance")

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
