"""Hashing by propagation over links or labels."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.arrays import Floats, chunks, multiply, row_size, unit_rows
from bitfold._common.checks import (
    Codes,
    Features,
    Sparse,
    check_features,
    check_graph,
    check_integer,
    check_real,
)
from bitfold._common.progress import track
from bitfold.hashers.base import Hasher, is_auto, pack_signs
from bitfold.hashers.propagation.labels import embed_labels
from bitfold.hashers.propagation.links import embed_links
from bitfold.hashers.propagation.smoothing import evidence_weights
from bitfold.hashers.propagation.training import Training
from bitfold.hashers.stages.linear_map import product
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample

_MAX_WEIGHT = 1e6


class PropagationHash(Hasher):
    """Codes for rows with links or labels: smooth over the structure, then learn to predict that.

    The training rows get `codes_`, which use their own links or labels, and are the ones to index.
    `transform` encodes any row from its features, and from its links to training rows if it has
    some. Pass links as ``fit(X, graph=W)``, or labels as ``fit(X, y)``. With neither, or with links
    that prove to be noise, it smooths over each row's nearest neighbours.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    n_components : int or "auto", default="auto"
        The most dimensions for the embedding of the structure. "auto" takes those that predict
        held-out links (14 to 64), or one for each label (up to 192).
    feature_weight : float or "auto", default="auto"
        The weight of the features' own principal components, where the structure's embedding has
        1. "auto" is higher the less the structure says about the features.
    link_weight : float or "auto", default="auto"
        The weight of a query's link, where its features have 1. "auto" takes the weight that best
        predicts held-out links.
    random_state, n_threads, verbose
        As in `Hasher`.

    Attributes
    ----------
    codes_ : ndarray of uint8, of shape (n_rows, ceil(n_bits / 8))
        The codes of the training rows. ``fit_transform`` gives those from features alone.
    projections_ : ndarray of float32, of shape (n_rows, n_bits)
        The real numbers whose signs are `codes_`.
    feature_weight_, link_weight_ : float
        The values that were used.
    trust_ : float
        1, or less if features predicted held-out links far worse than other links did.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> hasher = bitfold.PropagationHash(n_bits=32, random_state=0).fit(X[1:], y[1:])
    >>> _, rows = bitfold.hamming.topk(hasher.transform(X[:1]), hasher.codes_, k=3)
    >>> y[1:][rows].tolist()
    [[0, 0, 0]]
    """

    uses_structure = True
    takes_links = True
    has_training_codes = True
    _converts_rows = True
    _threads_itself = True

    def __init__(
        self,
        n_bits: int = 64,
        *,
        n_components: int | Literal["auto"] = "auto",
        feature_weight: float | Literal["auto"] = "auto",
        link_weight: float | Literal["auto"] = "auto",
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.n_components = n_components
        self.feature_weight = feature_weight
        self.link_weight = link_weight

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        n_dimensions = None
        if not is_auto(self.n_components):
            n_dimensions = check_integer(self.n_components, "n_components", 1)
        chosen = {
            name: check_real(getattr(self, name), name, maximum=_MAX_WEIGHT)
            for name in ("feature_weight", "link_weight")
            if not is_auto(getattr(self, name))
        }
        training = Training(X, rng, self.n_threads)
        # Where every row has a label to itself, the labels relate nothing.
        if y is not None and not y.nnz == y.shape[1] >= y.shape[0]:
            embedding = embed_labels(training, y, n_dimensions, self.n_bits_)
        else:
            embedding = embed_links(training, graph, n_dimensions)
        self.regression_ = embedding.regression
        self.modes_ = embedding.modes
        self.trust_ = embedding.trust
        self.to_own_components_ = embedding.to_own_components
        self.feature_weight_ = chosen.get("feature_weight", embedding.feature_weight)
        self.link_weight_ = chosen.get("link_weight", embedding.link_weight)

        rows = rotation_sample(X.shape[0], rng)
        sample = self._join(embedding.directions[rows], X[rows])
        self.mean_ = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.rotation_ = fit_rotation(sample - self.mean_, self.n_bits_, rng)
        self._place_training_rows(X, embedding.directions)

    def project_rows(self, rows: Features, evidence: Floats | None = None) -> Floats:
        guesses = self.trust_ * unit_rows(self.regression_(rows, self.n_threads))
        linked: NDArray[Any] = np.zeros((len(guesses), 1), bool)
        if evidence is not None and self.link_weight_ > 0:
            guesses += self.link_weight_ * evidence[:, : guesses.shape[1]]
            linked = np.any(evidence, axis=1).reshape(-1, 1)
        joined = self._join(self.modes_(guesses, self.n_threads), rows)
        # Where features and links have little to do with each other, a query goes by one of them.
        joined[:, : guesses.shape[1]] *= np.where(linked, 1, self.trust_)
        joined[:, guesses.shape[1] :] *= np.where(linked, self.trust_, 1)
        return product(joined - self.mean_, self.rotation_, self.n_threads)

    def project(self, X: Features, links: Any = None, targets: ArrayLike | None = None) -> Floats:
        """Return the real numbers whose signs are the bits. The arguments are as in `transform`."""
        return self._encode_linked(X, links, targets, packed=False)

    def transform(self, X: Features, links: Any = None, targets: ArrayLike | None = None) -> Codes:
        """Return the codes of the rows, from their features and any links that they have.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        links : sparse matrix of shape (n_rows, n_training_rows), optional
            The weights of each row's links to the training rows, in any units.
        targets : array-like of shape (n_targets, n_bits), optional
            Rows of `projections_` or results of `project`. Given these, `links` has a column for
            each of them instead.

        Returns
        -------
        ndarray of uint8, of shape (n_rows, ceil(n_bits / 8))
        """
        return self._encode_linked(X, links, targets, packed=True)

    @property
    def projections_(self) -> Floats:
        return self._to_projections(self.coordinates_)

    def _join(self, directions: Floats, rows: Features) -> Floats:
        own = unit_rows(self.to_own_components_(rows, self.n_threads))
        return np.hstack([directions, self.feature_weight_ * own])

    def _place_training_rows(self, X: Features, directions: Floats) -> None:
        """Set `codes_`, and keep the rows from the narrower side of the rotation."""
        n_rows, width = X.shape[0], min(self.rotation_.shape)
        self.coordinates_ = np.empty((n_rows, width), np.float32)
        self.codes_ = np.empty((n_rows, -(-self.n_bits_ // 8)), np.uint8)
        for part in track(chunks(n_rows, max(row_size(X), *self.rotation_.shape)), "Encoding"):
            joined = self._join(directions[part], X[part]) - self.mean_
            projections = product(joined, self.rotation_, self.n_threads)
            self.coordinates_[part] = projections if width == self.n_bits_ else joined
            self.codes_[part] = pack_signs(projections)

    def _to_projections(self, coordinates: Floats) -> Floats:
        if coordinates.shape[1] == self.n_bits_:
            return coordinates
        return product(coordinates, self.rotation_, self.n_threads)

    def _encode_linked(
        self, X: Features, links: Any, targets: ArrayLike | None, packed: bool
    ) -> NDArray[Any]:
        X = self._check_queries(X)
        if links is None:
            if targets is not None:
                raise ValueError("targets were given without links to them")
            return self.encode_checked(X, packed)
        ends = self.coordinates_
        if targets is not None:
            ends = check_features(targets, "targets", self.n_bits_, np.float32)
            ends = ends.toarray() if sparse.issparse(ends) else ends
        links = check_graph(links, "links", (X.shape[0], len(ends)))

        def project(rows: Features, part: slice) -> Floats:
            weights = evidence_weights(links[part])
            sums = self._to_projections(multiply(weights, ends, self.n_threads))
            evidence = product(sums, self.rotation_.T, self.n_threads)
            evidence += weights.sum(axis=1)[:, None] * self.mean_
            return self.project_rows(rows, evidence)

        return self._encode_chunks(X, packed, project)
