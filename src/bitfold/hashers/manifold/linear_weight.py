"""How far to trust a graph's embedding, against the linear coordinates that it came from."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from bitfold import graph
from bitfold._common.arrays import Floats, sample_rows

_N_PROBES = 512
# The farther half of this many neighbours is held out. Small data has fewer.
_MAX_RANK = 64
_ROWS_PER_RANK = 32
# Spreads far below this are all good enough, and their ratio means little.
_SLACK = 0.25
_STEEPNESS = 6
_LEAST_WEIGHT, _MOST_WEIGHT = 0.4, 8.0
# Any embedding of few dimensions draws neighbours in, so it is compared with as few components.
_COMPARED_COMPONENTS = 16
# There are wide gaps if this quantile of the squared distances is below this share of their mean.
_NEAR_PAIRS, _GAP_SHARE = 0.15, 0.25
# Clusters far narrower than their gaps are rounded to a few points, whose edges cross the gaps.
_NEAREST_PAIRS, _ROUNDED_SHARE = 0.02, 1e-5


def standardized(embedding: Floats) -> Floats:
    """The embedding centred, with a total variance of 1."""
    centred = embedding - embedding.mean(axis=0, dtype=np.float64).astype(np.float32)
    return centred / np.float32(np.sqrt(np.vdot(centred, centred) / len(centred)) or 1)


def choose_linear_weight(
    given: float | str,
    embedding: Floats,
    points: Floats,
    rng: np.random.Generator,
    n_threads: int | None,
) -> float:
    """The `given` number, or a weight by how well the embedding holds unseen neighbours.

    On a manifold it draws them in, and the weight is low. It scatters them if it has followed
    noise, or if the graph fell into parts too small to hold them.
    """
    if not isinstance(given, str):
        return float(given)
    probes = sample_rows(len(points), _N_PROBES, rng)
    squares = pdist(points[probes], "sqeuclidean")
    squares /= squares.mean()
    if np.quantile(squares, _NEAREST_PAIRS, method="lower") < _ROUNDED_SHARE:
        return _MOST_WEIGHT
    rank = min(_MAX_RANK, 2 + len(points) // _ROWS_PER_RANK)
    held_out = graph.knn(points, rank, points[probes], n_threads=n_threads).rows[:, rank // 2 :]
    in_graph = _spread(embedding, probes, held_out)
    linear = _spread(points[:, :_COMPARED_COMPONENTS], probes, held_out)
    ratio = (in_graph + _SLACK) / (linear / _share_within_groups(squares) + _SLACK)
    return float(np.clip(_LEAST_WEIGHT * ratio**_STEEPNESS, _LEAST_WEIGHT, _MOST_WEIGHT))


def _share_within_groups(squares: NDArray[np.float64]) -> float:
    """1, unless a few wide gaps hold most of the variance, and make any neighbours look near."""
    share = np.quantile(squares, _NEAR_PAIRS)
    return float(np.clip((share / _GAP_SHARE) ** 2, share, 1))


def _spread(space: Floats, probes: NDArray[np.int64], neighbors: NDArray[np.int64]) -> float:
    """The mean squared distance from probes to their neighbours, as a share of that of any pair."""
    space = standardized(space)
    return float(np.square(space[neighbors] - space[probes, None]).sum() / (2 * neighbors.size))
