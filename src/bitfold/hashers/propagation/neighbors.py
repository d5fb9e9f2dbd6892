"""PropagationHash's embedding of rows that have features alone."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, sample_rows, unit_rows
from bitfold._common.checks import Features, Sparse
from bitfold.hashers.propagation.modes import find_modes
from bitfold.hashers.propagation.smoothing import leading_directions, propagate, random_walk
from bitfold.hashers.propagation.training import Embedding, Training
from bitfold.hashers.stages.affinity import nearest_rows

# Finding neighbours takes more than linear time, so larger input learns from a sample.
_MAX_ROWS = 100_000
_N_NEIGHBORS = 10
# Mutual neighbours are more often of one kind. A walk takes the square root of this.
_MUTUAL_WEIGHT = 25
_WHITENING = 0.25
_PREDICTION_WEIGHT = 2.0
_FEATURE_WEIGHT = 0.3


def embed_neighbors(training: Training, n_dimensions: int | None) -> Embedding:
    """Smooth over each row's nearest, then again over its nearest in what features predict."""
    if training.X.shape[0] > _MAX_ROWS:
        rows = sample_rows(training.X.shape[0], _MAX_ROWS, training.rng)
        sample = Training(training.X[rows], training.rng, training.n_threads)
        embedding = embed_neighbors(sample, n_dimensions)
        return replace(embedding, directions=unit_rows(training.predict(embedding.regression)))

    def embed(graph: Sparse) -> Floats:
        spread = propagate(random_walk(graph), training.whitened(), 0, training.n_threads)
        return leading_directions(spread, n_dimensions, _WHITENING, training.rng)

    nearby = training.for_neighbors()
    # What makes two texts alike is their rare words, which the components leave out.
    is_text = sparse.issparse(training.X) and not training.is_narrow
    by_features = neighbor_graph(training, unit_rows(training.X) if is_text else nearby)
    guesses = unit_rows(training.predict(training.regress(embed(by_features))))
    directions = embed(neighbor_graph(training, np.hstack([guesses, nearby])))
    regression = training.regress(directions, kernel=training.is_narrow)
    directions += np.float32(_PREDICTION_WEIGHT) * unit_rows(training.predict(regression))
    directions = unit_rows(directions)
    modes = find_modes(directions, by_features, training.rng, training.n_threads)
    return Embedding(directions, regression, modes, _FEATURE_WEIGHT)


def neighbor_graph(training: Training, points: Features) -> Sparse:
    """Join rows to their nearest, and mutual ones more strongly. An empty row is near none."""
    n_rows = points.shape[0]
    used = np.flatnonzero(np.diff(points.indptr)) if sparse.issparse(points) else np.arange(n_rows)
    points = points if len(used) == n_rows else points[used]
    _, nearest = nearest_rows(points, _N_NEIGHBORS, training.rng, training.n_threads)
    ends = used.repeat(nearest.shape[1]), used[nearest.ravel()]
    directed = sparse.csr_array((np.ones(nearest.size, np.float32), ends), shape=(n_rows, n_rows))
    return directed.maximum(directed.T) + (_MUTUAL_WEIGHT - 1) * directed.minimum(directed.T)
