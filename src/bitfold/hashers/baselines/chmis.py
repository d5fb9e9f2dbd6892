"""Composite hashing with multiple information sources."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import laplacian

from bitfold._common.checks import Features, Sparse, check_flag, check_integer, check_real
from bitfold._common.progress import track
from bitfold.hashers.base import Hasher, pack_signs
from bitfold.hashers.baselines.limits import check_length
from bitfold.hashers.baselines.views import fit_views, view_columns
from bitfold.hashers.stages.affinity import similarity_graph

Array = NDArray[Any]

_MAX_ROUNDS = 20
_TOLERANCE = 1e-3
_SPARE_VECTORS = 8
_MAX_DEGREE = 8
_MAX_GAIN = 1e4  # What float32 can bear between the most and the least amplified vector.


class CHMIS(Hasher):
    """Codes that are smooth on the neighbour graph of each view, and linear in the views.

    A baseline, after Zhang, Wang and Si, "Composite hashing with multiple information sources",
    SIGIR 2011. It is a re-implementation that has not been compared with the authors' code. The
    second view is the links or the labels. Over orthonormal Y and each view's projection W, with
    view weights a that sum to 1, it minimises::

        c1 tr(Y' L Y) + c2 |Y - sum of a X W|^2 + sum of |W|^2

    where L is the sum of the views' normalised Laplacians. Bits split at their medians, and new
    rows are encoded from their features alone.

    Parameters
    ----------
    n_bits : int
        Less than the number of training rows.
    c1, c2 : float
        The positive weights above.
    learn_weights : bool
        Also minimise over a, as the paper's CHMIS-AW does. By default the views weigh the same:
        learned weights tend to go wholly to the links, which a query does not have.
    n_neighbors : int
        Of each view's graph.
    n_components : int
        Each view is reduced to at most this many principal components.
    random_state, n_threads, verbose
        See `Hasher`.

    Attributes
    ----------
    codes_ : uint8 array of shape (n_samples, n_bytes)
        The training rows' codes, from Y.
    view_weights_ : array of shape (n_views,)
    objective_ : array
        The sum above after each round.
    """

    uses_structure = True
    has_training_codes = True

    def __init__(
        self,
        n_bits: int = 64,
        *,
        c1: float = 1.0,
        c2: float = 1.0,
        learn_weights: bool = False,
        n_neighbors: int = 7,
        n_components: int = 256,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.c1 = c1
        self.c2 = c2
        self.learn_weights = learn_weights
        self.n_neighbors = n_neighbors
        self.n_components = n_components

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        check_flag(self.learn_weights, "learn_weights")
        check_real(self.c1, "c1", strict=True)
        check_real(self.c2, "c2", strict=True)
        n_neighbors = check_integer(self.n_neighbors, "n_neighbors", 1)
        check_length(self, X, X.shape[0] - 1, "one fewer than the training rows")
        structure = y if graph is None else graph
        content, views = fit_views(X, structure, self.n_components, rng, self.n_threads)
        graphs = [similarity_graph(view, rng, n_neighbors, self.n_threads) for view in views]
        L = sum(sparse.csr_array(laplacian(S, normed=True)) for S in graphs)
        Y, projection = self._alternate(views, L, rng)
        self.codes_ = pack_signs(Y - np.median(Y, axis=0))
        self.map_ = content.then(projection)
        self.thresholds_ = np.median(views[0] @ projection, axis=0)

    def project_rows(self, rows: Features) -> Array:
        return self.map_(rows, self.n_threads) - self.thresholds_

    def _alternate(
        self, views: list[Array], L: Sparse, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Update Y, W and the view weights in turn. Returns Y and the features' W."""
        c1, c2 = float(self.c1), float(self.c2)
        stacked, columns = np.hstack(views), view_columns(views)
        gram = (stacked.T @ stacked).astype(np.float64)

        def apply(smoother: Array, Y: Array) -> Array:
            """H Y, where tr(Y' H Y) is the objective at the best W."""
            return c1 * (L @ Y) + c2 * (Y - stacked @ (smoother @ (stacked.T @ Y)))

        ceiling = 1.05 * (2 * len(views) * c1 + c2)
        n_vectors = min(self.n_bits + _SPARE_VECTORS, len(stacked) - 1)
        block = rng.standard_normal((len(stacked), n_vectors), dtype=np.float32)
        values = np.array([0, ceiling / 2])
        weights = np.full(len(views), 1 / len(views))
        objective = [np.inf]
        for _ in track(range(_MAX_ROUNDS), "Rounds"):
            self.view_weights_ = weights
            a = np.repeat(weights, [view.shape[1] for view in views])
            ridge = np.linalg.inv(gram * np.outer(a, a) + np.eye(len(a)) / c2) * a
            H = partial(apply, (a[:, None] * ridge).astype(np.float32))
            values, block = _ritz_pairs(H, _filter(H, block, values, ceiling))
            Y = block[:, : self.n_bits]
            XY = stacked.T @ Y
            W = ridge @ XY
            objective.append(values[: self.n_bits].sum())
            if objective[-2] - objective[-1] < _TOLERANCE * objective[-1]:
                break
            if self.learn_weights and len(views) == 2:
                weights = _view_weights(gram, XY, W, *columns)
        self.objective_ = np.array(objective[1:])
        return Y, W[columns[0]].astype(np.float32)


def _view_weights(gram: Array, XY: Array, W: Array, first: slice, second: slice) -> Array:
    """The mix of the two views' outputs that is nearest to Y."""
    difference, baseline = W.copy(), W.copy()
    difference[second] *= -1
    baseline[first] = 0
    share = np.vdot(difference, XY - gram @ baseline) / np.vdot(difference, gram @ difference)
    # At 0 the features would give constant codes.
    share = np.clip(share, 0.01, 1)
    return np.array([share, 1 - share])


def _filter(H: Callable[[Array], Array], block: Array, values: Array, ceiling: float) -> Array:
    """Damp the eigenvalues from ``values[-1]`` up to `ceiling`, by a Chebyshev polynomial of H.

    H changes little between rounds, so the last round's vectors need only this one step.
    """
    middle, half_width = float(ceiling + values[-1]) / 2, float(ceiling - values[-1]) / 2
    growth = np.arccosh(max((middle - values[0]) / half_width, 1.001))
    previous, current = block, (H(block) - middle * block) / half_width
    for _ in range(min(int(np.arccosh(_MAX_GAIN) / growth), _MAX_DEGREE) - 1):
        previous, current = current, (H(current) - middle * current) * (2 / half_width) - previous
    return current


def _ritz_pairs(H: Callable[[Array], Array], block: Array) -> tuple[Array, Array]:
    """The best eigenpairs of H in the span of `block`, orthogonal to the constant vector."""
    basis = linalg.qr(np.hstack([np.ones_like(block[:, :1]), block]), mode="economic")[0]
    basis = np.ascontiguousarray(basis[:, 1:])
    values, vectors = np.linalg.eigh(basis.T @ H(basis))
    return values, basis @ vectors
