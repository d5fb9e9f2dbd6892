"""Inductive manifold hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import unit_rows
from bitfold._common.checks import Features, Sparse, check_choice, check_integer
from bitfold.hashers.base import Hasher
from bitfold.hashers.baselines import tsne
from bitfold.hashers.baselines.anchors import eigenpairs, fit_centres, join
from bitfold.hashers.baselines.limits import check_length
from bitfold.hashers.stages.pca import fit_pca

_ANCHOR_NEIGHBORS = 20
_ROW_WEIGHT = 2.0
_PERPLEXITY = 10.0
_MIN_TSNE_INPUT = 20


class IMH(Hasher):
    """Embed k-means anchors, and place each row at the weighted mean of its nearest ones.

    A baseline, after Shen, Shen, Shi, van den Hengel and Tang, "Inductive hashing on manifolds",
    CVPR 2013. Rows are scaled to unit length first, so only their direction counts.

    Parameters
    ----------
    n_bits : int
        Less than the number of anchors.
    embedding : {"le", "tsne"}
        Laplacian eigenmaps, or t-SNE.
    n_anchors : int
        Fewer are used on small data.
    n_nearest : int
        How many anchors each row is joined to.
    random_state, n_threads, verbose
        See `Hasher`.
    """

    def __init__(
        self,
        n_bits: int = 64,
        *,
        embedding: str = "le",
        n_anchors: int = 400,
        n_nearest: int = 5,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.embedding = embedding
        self.n_anchors = n_anchors
        self.n_nearest = n_nearest

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        check_choice(self.embedding, "embedding", "le", "tsne")
        n_nearest = check_integer(self.n_nearest, "n_nearest", 1)
        n_anchors = check_integer(self.n_anchors, "n_anchors", 2)
        X = unit_rows(X)
        centres = fit_centres(X, n_anchors, self.n_bits, rng, self.n_threads)
        check_length(self, X, centres.shape[0] - 1, "one fewer than its anchors")
        self.anchors_, K, Z = join(X, centres, n_nearest, self.n_threads)
        if self.embedding == "tsne":
            self.embedding_ = self._embed_by_tsne(centres, rng)
        else:
            eigenmaps = self._eigenmaps(centres, K, Z)
            check_length(self, X, eigenmaps.shape[1], "one for each eigenvector of its anchors")
            self.embedding_ = eigenmaps[:, : self.n_bits].copy()

    def project_rows(self, rows: Features) -> NDArray[Any]:
        return self.anchors_.weights(unit_rows(rows), self.n_threads) @ self.embedding_

    def _eigenmaps(self, centres: Features, K: Sparse, Z: Sparse) -> NDArray[Any]:
        """Smooth over the anchors' own graph, and over the edges from rows to anchors."""
        among_anchors = join(centres, centres, _ANCHOR_NEIGHBORS, self.n_threads)[1].toarray()
        weights = np.maximum(among_anchors, among_anchors.T) + _ROW_WEIGHT * (Z.T @ K).toarray()
        values, vectors = eigenpairs(np.diag(weights.sum(axis=1)) - weights)
        return vectors[:, values > 1e-3]

    def _embed_by_tsne(self, centres: Features, rng: np.random.Generator) -> NDArray[Any]:
        reduce = fit_pca(centres, max(_MIN_TSNE_INPUT, self.n_bits), rng, self.n_threads).map
        perplexity = min(_PERPLEXITY, centres.shape[0] / 2)
        P = tsne.joint_probabilities(reduce(centres, self.n_threads), perplexity)
        return tsne.embed(P, self.n_bits, rng)
