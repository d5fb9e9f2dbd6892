"""Hashing by diffusion on a neighbour graph."""

from typing import Any

import numpy as np

from bitfold._common.checks import Features, Sparse, check_integer
from bitfold.hashers.base import is_auto
from bitfold.hashers.manifold.base import ManifoldHasher
from bitfold.hashers.manifold.linear_weight import choose_linear_weight, standardized
from bitfold.hashers.manifold.local_space import distinct_rows, fit_local_space
from bitfold.hashers.manifold.out_of_sample import interpolation_in_cells
from bitfold.hashers.manifold.walks import diffusion_map, refine_layout
from bitfold.hashers.stages.affinity import nearest_rows, random_walk

_MAX_COMPONENTS = 256
_MAX_STEPS = 100_000
# A second, shorter walk orders the rows within the groups that the first one finds.
_TIME_RATIO = 10
_FINE_WEIGHT = 0.4
_AUTO_REFINEMENTS = 100
# In a larger graph the walk alone parts the groups, and refining only hides which rows lie between.
_MAX_REFINED_ROWS = 20_000


class DiffusionHash(ManifoldHasher):
    """Codes that are near when a random walk on the neighbour graph easily joins their rows.

    It finds rows of the same kind from features alone. One stray edge can short-circuit a
    shortest path, but it carries little of a walk. A new row is placed among its neighbours.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    n_neighbors : int, default=10
        How many neighbours each row is joined to. It shrinks to fit small data.
    n_components : int, default=16
        The most dimensions that the walk keeps, whatever the length of the code. A second walk,
        a tenth as long, adds twice as many of less weight.
    diffusion_time : int or "auto", default="auto"
        The number of steps of the walk. A longer walk gives coarser groups. "auto" stops when
        what is left of the spectrum fits into `n_components`.
    n_refinements : int or "auto", default="auto"
        The number of steps in which neighbours attract, and other rows repel, after the walk.
        "auto" is 100 on a graph of up to 20,000 rows, and 0 on a larger one.
    linear_weight : float or "auto", default="auto"
        The weight of a row's principal components beside the graph's embedding, which has
        weight 1. "auto" raises it where the embedding scatters held-out neighbours.
    max_samples : int or None, default=200_000
        The most rows in the graph, chosen at random. None means all.
    exact : bool, default=False
        True puts every row in the graph, and keeps all neighbour searches exact on large input,
        which takes quadratic time.
    random_state, n_threads, verbose
        As in `Hasher`.

    Attributes
    ----------
    diffusion_time_ : int
        The number of steps that the walk took.
    linear_weight_ : float
        The weight that the principal components got.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> bitfold.DiffusionHash(n_bits=32, random_state=0).fit_transform(load_digits().data).shape
    (1797, 4)
    """

    _detail_weights = (0.45, 1.0)

    def __init__(
        self,
        n_bits: int = 64,
        *,
        n_neighbors: int = 10,
        n_components: int = 16,
        diffusion_time: int | str = "auto",
        n_refinements: int | str = "auto",
        linear_weight: float | str = "auto",
        max_samples: int | None = 200_000,
        exact: bool = False,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.diffusion_time = diffusion_time
        self.n_refinements = n_refinements
        self.linear_weight = linear_weight
        self.max_samples = max_samples
        self.exact = exact

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        self._check_shared_parameters()
        n_components = check_integer(self.n_components, "n_components", 1, _MAX_COMPONENTS)
        time = _steps(self.diffusion_time, "diffusion_time", 1)
        n_refinements = _steps(self.n_refinements, "n_refinements", 0)
        n_threads = self.n_threads

        rows = self._graph_rows(X.shape[0], self.exact, rng)
        space, points = fit_local_space(X, rows, rng, n_threads)
        distinct = distinct_rows(points)
        rows, points = rows[distinct], points[distinct]
        walk = random_walk(*nearest_rows(points, self.n_neighbors, rng, n_threads, self.exact))
        layout, self.diffusion_time_ = diffusion_map(
            walk, points, n_components, time, rng, n_threads
        )
        if n_refinements is None:
            n_refinements = _AUTO_REFINEMENTS if len(points) <= _MAX_REFINED_ROWS else 0
        coarse = standardized(refine_layout(walk, layout, n_refinements, rng, n_threads))
        short_time = 1 + self.diffusion_time_ // _TIME_RATIO
        fine, _ = diffusion_map(walk, points, 2 * n_components, short_time, rng, n_threads)
        embedding = standardized(np.hstack([coarse, _FINE_WEIGHT * standardized(fine)]))

        self.linear_weight_ = choose_linear_weight(
            self.linear_weight, embedding, points, rng, n_threads
        )
        self.extension_ = interpolation_in_cells(
            space,
            points,
            embedding,
            self.linear_weight_,
            self.n_neighbors,
            self.exact,
            rng,
            n_threads,
        )
        joined = self.extension_.join(embedding, points)
        self._fit_rotation(joined, X, rows, rng, n_predicted=embedding.shape[1])


def _steps(value: Any, name: str, minimum: int) -> int | None:
    return None if is_auto(value) else check_integer(value, name, minimum, _MAX_STEPS)
