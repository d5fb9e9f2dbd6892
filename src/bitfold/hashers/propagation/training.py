"""What PropagationHash's three embeddings start from, and what they return."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, pull_in_outliers, unit_rows
from bitfold._common.checks import Features
from bitfold.hashers.propagation.modes import Modes
from bitfold.hashers.stages.centring import CentredRows, centre
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import Components, principal_components
from bitfold.hashers.stages.regression import Regression, fit_regression
from bitfold.hashers.stages.streaming import map_rows

_PRINCIPAL_COMPONENTS = 96
# Whitening makes the last components count as much as the first, and a sketch finds them last.
_POWER_STEPS = 4
_NEIGHBOUR_COMPONENTS = 64
_OWN_COMPONENTS = 12
_NARROW_SHARE = 0.8


class Training:
    """The training rows, with a centred sample of them and their principal components."""

    def __init__(self, X: Features, rng: np.random.Generator, n_threads: int | None) -> None:
        self.X = X
        self.rng = rng
        self.n_threads = n_threads
        self.rows: CentredRows = centre(X, rng, n_threads)
        self.components: Components = principal_components(
            self.rows, _PRINCIPAL_COMPONENTS, rng, _POWER_STEPS
        )

    @property
    def own_components(self) -> LinearMap:
        """The map to the few components that hold the features' own kinds."""
        return self.components.leading(_OWN_COMPONENTS)

    @property
    def is_narrow(self) -> bool:
        """Whether the components hold most of the variance, as they do not for text."""
        return bool(self.components.variances.sum() > _NARROW_SHARE)

    def whitened(self) -> Floats:
        """Unit rows in whitened components, among which a graph chooses, and not the variances."""
        return self.directions(0.5)

    def for_neighbors(self) -> Floats:
        return self.directions(0.125, _NEIGHBOUR_COMPONENTS)

    def directions(self, whitening: float, count: int = _PRINCIPAL_COMPONENTS) -> Floats:
        """Unit rows in the components, each divided by this power of its variance."""
        variances = self.components.variances
        factors = (variances + 1e-4 * variances[0]) ** -whitening
        return unit_rows(self.predict(self.components.leading(count, factors)))

    def regress(
        self, targets: Floats, among: NDArray[np.bool_] | None = None, kernel: bool = False
    ) -> Regression:
        """Learn to predict `targets`, from the rows in `among` unless those are too alike."""
        rows = self.rows
        if among is not None and not among.all():
            with suppress(ValueError):
                rows = centre(self.X, self.rng, self.n_threads, np.flatnonzero(among))
        kernel_input = self.components.map if kernel else None
        return fit_regression(self.X, rows, targets[rows.rows], self.rng, kernel_input)

    def predict(self, model: Callable[[Features, int | None], Floats]) -> Floats:
        """Apply `model` to every row, a chunk at a time, and rein in its answers for outliers."""
        width = model(self.X[:1], self.n_threads).shape[1]
        result = map_rows(
            self.X, lambda rows, _: model(rows, self.n_threads), width, working_size=512
        )
        return pull_in_outliers(result)


@dataclass(eq=False)
class Embedding:
    """A unit row for each training row's kind, and the way from features to such a row."""

    directions: Floats
    regression: Regression
    modes: Modes | None
    feature_weight: float  # of a row's own leading components, beside 1 for its kind
    # That of the mean of a row's links, where its features have 1. Untried links may cut across
    # kinds, as WebKB's do, and then cost under 0.05 at this weight.
    link_weight: float = 0.35
    trust: float = 1.0  # the weight of a kind that is predicted from features alone
