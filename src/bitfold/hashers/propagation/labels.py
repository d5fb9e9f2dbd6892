"""PropagationHash's embedding of labelled rows."""

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, multiply, unit_rows
from bitfold._common.checks import Sparse
from bitfold.hashers.propagation.held_out_links import DEFAULT_LINK_WEIGHT
from bitfold.hashers.propagation.modes import Modes
from bitfold.hashers.propagation.smoothing import propagate, random_walk
from bitfold.hashers.propagation.training import Embedding, Training
from bitfold.hashers.stages.regression import fit_regression

_MAX_DIMENSIONS = 192
_MAX_MODES = 2048
_MAX_VALUES = 1 << 26
_MIN_OWN_COMPONENTS = 12
_MIN_FEATURE_WEIGHT = 0.1
_UNLABELLED_FEATURE_WEIGHT = 0.9
_POWER = 1.5
_SPREAD = 2.0


def embed_labels(
    training: Training, labels: Sparse, n_dimensions: int | None, n_bits: int
) -> Embedding:
    """Give each label a direction, and each row the sum of its labels' or its likely labels'."""
    X, rng, n_threads = training.X, training.rng, training.n_threads
    limit = n_dimensions or int(np.clip(_MAX_VALUES // X.shape[0], 32, _MAX_DIMENSIONS))
    modes, label_directions = _label_directions(labels, limit, rng)
    directions = unit_rows(multiply(labels, label_directions, n_threads))
    known = np.diff(labels.indptr) > 0
    if not known.all():
        directions[~known] = modes(_guess(training, directions, known)[~known], n_threads)
    rows = training.rows
    regression = fit_regression(X, rows, directions[rows.rows], rng, training.components.map)
    # Unlabelled rows may be of kinds that no label names, which only their features tell apart.
    feature_weight = max(_UNLABELLED_FEATURE_WEIGHT * float(np.mean(~known)), _MIN_FEATURE_WEIGHT)
    to_own = training.components.leading(
        _MIN_OWN_COMPONENTS if known.all() else max(n_bits // 2, _MIN_OWN_COMPONENTS)
    )
    return Embedding(directions, regression, modes, to_own, feature_weight, DEFAULT_LINK_WEIGHT)


def _label_directions(labels: Sparse, limit: int, rng: np.random.Generator) -> tuple[Modes, Floats]:
    """An axis for each label, or a random direction if they are many, and the modes at those."""
    n_labels = labels.shape[1]
    if n_labels <= limit:
        axes = np.eye(n_labels, dtype=np.float32)
        return Modes(axes, axes, _POWER, 1.0), axes
    directions = unit_rows(rng.standard_normal((n_labels, limit), np.float32))
    common = directions[np.argsort(-np.bincount(labels.indices), kind="stable")[:_MAX_MODES]]
    # Random directions overlap a little, and a higher power keeps that from adding up.
    return Modes(np.ascontiguousarray(common.T), common, 2 * _POWER, 0.7), directions


def _guess(training: Training, directions: Floats, known: NDArray[np.bool_]) -> Floats:
    """Spread the known labels, and a regression's guesses at the others, to similar rows."""
    X, rng, n_threads = training.X, training.rng, training.n_threads
    rows = training.centre_among(known)
    regression = fit_regression(X, rows, directions[rows.rows], rng, training.components.map)
    guesses = training.predict(regression)
    guesses[known] = directions[known]
    walk = random_walk(training.similarities())
    return guesses + np.float32(_SPREAD) * propagate(walk, guesses.copy(), n_threads)
