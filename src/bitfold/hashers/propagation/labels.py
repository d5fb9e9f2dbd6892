"""PropagationHash's embedding of labelled rows."""

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, multiply, unit_rows
from bitfold._common.checks import Sparse
from bitfold.hashers.propagation.modes import Modes
from bitfold.hashers.propagation.neighbors import neighbor_graph
from bitfold.hashers.propagation.smoothing import propagate, random_walk
from bitfold.hashers.propagation.training import Embedding, Training

_MAX_AXES = 192
_MAX_VALUES = 1 << 26
_MIN_FEATURE_WEIGHT = 0.1
_UNLABELLED_FEATURE_WEIGHT = 0.9
_POWER = 1.5
_SPREAD = 2.0
_RESTART = 0.1


def embed_labels(training: Training, labels: Sparse, n_dimensions: int | None) -> Embedding:
    """Give each label a direction, and each row the sum of its labels' or its likely labels'."""
    n_rows, n_labels = labels.shape
    limit = n_dimensions or int(np.clip(_MAX_VALUES // n_rows, 32, _MAX_AXES))
    modes = None
    if n_labels <= limit:
        of_labels = np.eye(n_labels, dtype=np.float32)
        modes = Modes(of_labels, of_labels, _POWER, 1.0)
    else:
        # With no room for an axis each, labels lie where their rows do, which features can predict.
        rows = training.directions(0.25, limit)
        of_labels = unit_rows(multiply(labels.T.tocsr(), rows, training.n_threads))
    directions = unit_rows(multiply(labels, of_labels, training.n_threads))
    known = np.diff(labels.indptr) > 0
    if not known.all():
        guesses = _guess(training, directions, known)[~known]
        directions[~known] = modes(guesses, training.n_threads) if modes else unit_rows(guesses)
    # Unlabelled rows may be of kinds that no label names, which only their features tell apart.
    feature_weight = max(_UNLABELLED_FEATURE_WEIGHT * float(np.mean(~known)), _MIN_FEATURE_WEIGHT)
    regression = training.regress(directions, kernel=modes is not None)
    return Embedding(directions, regression, modes, feature_weight)


def _guess(training: Training, directions: Floats, known: NDArray[np.bool_]) -> Floats:
    """Spread the known labels, and a regression's guesses at the others, to similar rows."""
    guesses = training.predict(training.regress(directions, known, kernel=True))
    guesses[known] = directions[known]
    walk = random_walk(neighbor_graph(training, training.for_neighbors()))
    spread = propagate(walk, guesses.copy(), _RESTART, training.n_threads)
    return guesses + np.float32(_SPREAD) * spread
