"""Drawing a prediction towards the places where training rows gather.

A regression answers with an average of what a row may be, and few training rows lie at such an
average. Its nearest codes are then those of other doubtful rows, unless it is moved.
"""

from dataclasses import dataclass

import numpy as np

from bitfold._common.arrays import Floats, row_norms, sample_rows, unit_rows
from bitfold._common.checks import Sparse
from bitfold._common.kmeans import cluster_means, kmeans, nearest_centres
from bitfold.hashers.stages.linear_map import product
from bitfold.hashers.stages.link_shares import count_links

_N_MODES = 256
_SAMPLE_ROWS = 4096
# Rows must gather: their mean cosine to their mode is 0.7 even in a sparse graph of text.
_TIGHTNESS = (0.6, 0.75)
# A mode whose rows lie this many times as far apart as joined rows do holds several small kinds.
_BLUR = (2.5, 4.0)
_POWER = 12.0
_PULL = 0.85


@dataclass(eq=False)
class Modes:
    """Mixes a direction with the sum of `values`, weighted by its cosines to `keys`."""

    keys: Floats  # unit columns
    values: Floats
    power: float
    pull: float
    floor: float = 0.01  # Powers of smaller cosines would be subnormal numbers, which are slow.

    def __call__(self, rows: Floats, n_threads: int | None) -> Floats:
        rows = unit_rows(rows)
        cosines = product(rows, self.keys, n_threads)
        weights = np.maximum(cosines, self.floor) ** np.float32(self.power)
        drawn = unit_rows(product(weights, self.values, n_threads))
        return unit_rows(self.pull * drawn + (1 - self.pull) * rows)


def find_modes(
    directions: Floats, graph: Sparse, rng: np.random.Generator, n_threads: int | None
) -> Modes:
    """Summarise unit rows by k-means, so that `Modes` is one step of mean shift.

    It pulls only as far as that merges no kinds that the `graph` keeps apart.
    """
    sample = directions[sample_rows(len(directions), _SAMPLE_ROWS, rng)]
    homes = nearest_centres(sample, kmeans(sample, _N_MODES, rng, n_threads), n_threads)
    sizes = np.unique(homes, return_counts=True)[1].astype(np.float32)
    sums = cluster_means(sample, homes) * sizes[:, None]
    tightness = row_norms(sums).sum() / len(sample)
    # A row that is joined to none shows no small kind, and counts as any two of a mode do.
    in_mode, share = 1 - tightness**2, np.mean(count_links(graph) > 0)
    joined = share * (1 - _joined_cosine(directions, graph, rng)) + (1 - share) * in_mode
    blur = in_mode / max(joined, 1e-6)
    pull = np.interp(tightness, _TIGHTNESS, (0, _PULL)) * np.interp(blur, _BLUR, (1, 0))
    return Modes(np.ascontiguousarray(unit_rows(sums).T), sums, _POWER, float(pull))


def _joined_cosine(directions: Floats, graph: Sparse, rng: np.random.Generator) -> float:
    """The mean cosine between the ends of an edge, by the edges' weights."""
    edges = sample_rows(graph.nnz, _SAMPLE_ROWS, rng)
    sources = np.searchsorted(graph.indptr, edges, side="right") - 1
    cosines = np.einsum("ij,ij->i", directions[sources], directions[graph.indices[edges]])
    return float(np.average(cosines, weights=graph.data[edges])) if graph.nnz else 0.0
