"""Hashing by propagation over links or labels."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.arrays import Floats, multiply, row_norms, unit_rows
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
from bitfold.hashers.propagation.links import LINK_WEIGHT, embed_links
from bitfold.hashers.propagation.neighbors import embed_neighbors
from bitfold.hashers.propagation.projector import Projector
from bitfold.hashers.propagation.training import Embedding, Training
from bitfold.hashers.stages.detail import (
    Detail,
    detail_components,
    detail_weight,
    fit_long_rotation,
    rotation_steps,
)
from bitfold.hashers.stages.linear_map import LinearMap, product
from bitfold.hashers.stages.link_shares import BORROWED_WEIGHT, count_links, link_shares
from bitfold.hashers.stages.rotation import fit_rotation, rotation_sample, useful_steps
from bitfold.hashers.stages.streaming import map_rows

_MAX_WEIGHT = 1e6
_DETAIL_WEIGHTS = (0.9, 1.25)
# Each round encodes the training rows from their targets' last projections. After these few, a
# row that is encoded again stays where it is.
_SETTLING_ROUNDS = 3
_CHUNK_ROW_SIZE = 512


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
        The most dimensions for a row's kind. "auto" takes the strong ones (24 to 96), or one for
        each label (up to 192).
    feature_weight : float or "auto", default="auto"
        The weight of the features' own leading components, where the kind has 1. "auto" is higher
        the less the structure says about the features.
    link_weight : float or "auto", default="auto"
        The weight of the mean of a row's links, where its features have 1. "auto" is 2 after
        training on links, 0 if those proved to be noise, and 0.35 if there were none to judge by.
    random_state, n_threads, verbose
        As in `Hasher`.

    Attributes
    ----------
    codes_ : ndarray of uint8, of shape (n_rows, ceil(n_bits / 8))
        The codes of the training rows. ``fit_transform`` gives those from features alone.
    projections_ : ndarray of float32, of shape (n_rows, n_bits)
        The real numbers whose signs are `codes_`, in rows of about unit length.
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
        if graph is not None:
            embedding = embed_links(training, graph, n_dimensions)
        # Where every row has a label to itself, the labels relate nothing.
        elif y is not None and not y.nnz == y.shape[1] >= y.shape[0]:
            embedding = embed_labels(training, y, n_dimensions)
        else:
            embedding = embed_neighbors(training, n_dimensions)
        self.trust_ = embedding.trust
        self.feature_weight_ = chosen.get("feature_weight", embedding.feature_weight)
        self.link_weight_ = chosen.get("link_weight", embedding.link_weight)
        kinds, graph = embedding.directions, graph if self.link_weight_ else None
        projector = self._fit_projector(training, embedding, graph)
        if graph is None:
            projections = self._project_unlinked(projector, X, kinds)
        else:
            projector, projections = self._settle(projector, X, kinds, graph, rng)
        self.projector_, self.projections_ = projector, projections
        self.kind_axes_ = np.ascontiguousarray(projector.rotation.weights[: kinds.shape[1]].T)
        self.codes_ = pack_signs(projections)

    def project_rows(self, rows: Features) -> Floats:
        return self.projector_(rows, self.n_threads)

    @property
    def _degree_unit(self) -> float:
        return self.projector_.degree_unit

    @property
    def _borrowed_weight(self) -> float:
        return BORROWED_WEIGHT * self.link_weight_ / LINK_WEIGHT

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
            Rows of `projections_` or results of `project`, unchanged. Given these, `links` has a
            column for each of them instead.

        Returns
        -------
        ndarray of uint8, of shape (n_rows, ceil(n_bits / 8))
        """
        return self._encode_linked(X, links, targets, packed=True)

    def _fit_projector(
        self, training: Training, embedding: Embedding, graph: Sparse | None
    ) -> Projector:
        X, rng, n_threads = training.X, training.rng, self.n_threads
        features = [Detail(training.own_components, self.feature_weight_)]
        # Links that cut across topics must not erase them, so the own components borrow nothing.
        borrowed = [self.link_weight_, 0.0]
        weight = detail_weight(self.n_bits_, *_DETAIL_WEIGHTS, embedding.directions.shape[1])
        if weight:
            to_detail = detail_components(training.rows, self.n_bits_, rng, graph)
            features.append(Detail(to_detail, weight))
            borrowed.append(self._borrowed_weight)
        rows = rotation_sample(X.shape[0], rng)
        parts = [embedding.directions[rows], *(part(X[rows], n_threads) for part in features)]
        sample = np.hstack(parts)
        mean = sample.mean(axis=0, dtype=np.float64)
        sample -= mean.astype(np.float32)
        if not weight:
            rotation = fit_rotation(sample, self.n_bits_, rng, n_threads=n_threads)
        elif graph is None:
            rotation = fit_long_rotation(sample, self.n_bits_, rng, n_threads)
        else:  # `_settle` fits the bits, once the rows have moved.
            rotation = fit_long_rotation(sample, self.n_bits_, rng, n_threads, n_steps=0)
        from_targets = None
        if self.link_weight_:
            # Targets come at unit length, so they are given back the usual one.
            factors = np.repeat(borrowed, [part.shape[1] for part in parts])
            factors *= row_norms(sample @ rotation).mean()
            from_targets = np.ascontiguousarray(rotation.T * factors, np.float32)
        return Projector(
            embedding.regression,
            embedding.modes,
            self.trust_,
            features,
            LinearMap(mean, rotation),
            from_targets,
        )

    def _project_unlinked(self, projector: Projector, X: Features, kinds: Floats) -> Floats:
        """Project the training rows with the kinds that were learned, not those predicted."""

        def project(rows: Features, chunk: slice) -> Floats:
            parts = [kinds[chunk], *(part(rows, self.n_threads) for part in projector.features)]
            return projector.rotate(parts, np.zeros(rows.shape[0]), self.n_threads)

        return map_rows(X, project, self.n_bits_, working_size=_CHUNK_ROW_SIZE)

    def _settle(
        self,
        projector: Projector,
        X: Features,
        kinds: Floats,
        graph: Sparse,
        rng: np.random.Generator,
    ) -> tuple[Projector, Floats]:
        """Encode linked rows as new rows would be, starting from the kinds that were learned.

        Return the projector, turned to fit where the rows settle, and their projections.
        """
        n_threads = self.n_threads
        shares, degrees = link_shares(graph), count_links(graph)
        runs = []

        def start(rows: Features, chunk: slice) -> Floats:
            parts = projector.parts(rows, n_threads)
            runs.append((chunk, parts))
            return projector.rotate([kinds[chunk], *parts[1:]], degrees[chunk], n_threads)

        projections = map_rows(X, start, self.n_bits_, working_size=_CHUNK_ROW_SIZE)
        for rounds_left in track(range(_SETTLING_ROUNDS, 0, -1), "Links"):
            if rounds_left == 1:
                # The rows have moved since the bits were fitted, which may now cut through kinds.
                turn = self._fit_turn(projections, len(projector.rotation.weights), rng)
                projector = projector.turned(turn)
                for chunk, _ in runs:
                    projections[chunk] = product(projections[chunk], turn, n_threads)
            targets = unit_rows(projections)
            for chunk, parts in runs:
                means = multiply(shares[chunk], targets, n_threads)
                projections[chunk] = projector.project(parts, means, degrees[chunk], n_threads)
            del targets
        return projector, projections

    def _fit_turn(self, projections: Floats, n_dimensions: int, rng: np.random.Generator) -> Floats:
        n_bits = self.n_bits_
        n_steps = useful_steps(n_dimensions, n_bits, rotation_steps(n_bits))
        start = np.eye(n_bits, dtype=np.float32)
        return fit_rotation(projections, n_bits, rng, n_steps, self.n_threads, start)

    def _encode_linked(
        self, X: Features, links: Any, targets: ArrayLike | None, packed: bool
    ) -> NDArray[Any]:
        X = self._check_queries(X)
        if links is None:
            if targets is not None:
                raise ValueError("targets were given without links to them")
            return self.encode_checked(X, packed)
        ends = self.projections_
        if targets is not None:
            ends = check_features(targets, "targets", self.n_bits_, np.float32)
            ends = ends.toarray() if sparse.issparse(ends) else ends
        links = check_graph(links, "links", (X.shape[0], len(ends)))

        return self._encode_chunks(
            X, packed, lambda rows, part: self.projector_(rows, self.n_threads, links[part], ends)
        )
