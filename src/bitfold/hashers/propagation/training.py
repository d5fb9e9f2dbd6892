"""What PropagationHash's embeddings of links and of labels start from, and what they return."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, pull_in_outliers
from bitfold._common.checks import Features, Sparse
from bitfold.hashers.propagation.modes import Modes
from bitfold.hashers.stages.affinity import similarity_graph
from bitfold.hashers.stages.centring import CentredRows, centre
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import Components, principal_components
from bitfold.hashers.stages.regression import Regression
from bitfold.hashers.stages.streaming import map_rows

_PRINCIPAL_COMPONENTS = 96
_NEIGHBOUR_COMPONENTS = 48


class Training:
    """The training rows, with a centred sample of them and their principal components."""

    def __init__(self, X: Features, rng: np.random.Generator, n_threads: int | None) -> None:
        self.X = X
        self.rng = rng
        self.n_threads = n_threads
        self.rows: CentredRows = centre(X, rng, n_threads)
        self.components: Components = principal_components(self.rows, _PRINCIPAL_COMPONENTS, rng)

    def centre_among(self, chosen: NDArray[np.bool_]) -> CentredRows:
        """Centre only the chosen rows, or all rows if those are too alike to learn from."""
        try:
            return centre(self.X, self.rng, self.n_threads, np.flatnonzero(chosen))
        except ValueError:
            return self.rows

    def predict(self, model: Callable[[Features, int | None], Floats]) -> Floats:
        """Apply `model` to every row, a chunk at a time, and rein in its answers for outliers."""
        width = model(self.X[:1], self.n_threads).shape[1]
        result = map_rows(
            self.X, lambda rows, _: model(rows, self.n_threads), width, working_size=512
        )
        return pull_in_outliers(result)

    def similarities(self) -> Sparse:
        """The graph of rows that are near each other in the leading components."""
        scores = self.predict(self.components.leading(_NEIGHBOUR_COMPONENTS))
        return similarity_graph(scores, self.rng, n_threads=self.n_threads)


@dataclass(eq=False)
class Embedding:
    """A unit row for each training row, and the way from features to such a row."""

    directions: Floats
    regression: Regression
    modes: Modes
    to_own_components: LinearMap  # to what a code keeps of the features themselves
    feature_weight: float  # of those components, beside 1 for a direction
    link_weight: float
    trust: float = 1.0  # the weight of a direction that is predicted from features alone
