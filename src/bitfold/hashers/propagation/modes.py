"""Drawing a prediction towards the places where training rows gather.

A regression answers with an average of what a row may be, and few training rows lie at such an
average. Its nearest codes are then those of other doubtful rows, unless it is moved.
"""

from dataclasses import dataclass

import numpy as np

from bitfold._common.arrays import Floats, row_norms, sample_rows, unit_rows
from bitfold._common.kmeans import cluster_means, kmeans, nearest_centres
from bitfold.hashers.stages.linear_map import product

_N_MODES = 256
_SAMPLE_ROWS = 4096
_TIGHTNESS = (0.5, 0.75)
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


def find_modes(directions: Floats, rng: np.random.Generator, n_threads: int | None) -> Modes:
    """Summarise unit rows by k-means, so that `Modes` is one step of mean shift."""
    sample = directions[sample_rows(len(directions), _SAMPLE_ROWS, rng)]
    homes = nearest_centres(sample, kmeans(sample, _N_MODES, rng, n_threads), n_threads)
    sizes = np.unique(homes, return_counts=True)[1].astype(np.float32)
    sums = cluster_means(sample, homes) * sizes[:, None]
    # Rows that lie far from every mode, as thousands of small kinds do, must not be drawn to one.
    tightness = row_norms(sums).sum() / len(sample)
    pull = float(np.interp(tightness, _TIGHTNESS, (0, _PULL)))
    return Modes(np.ascontiguousarray(unit_rows(sums).T), sums, _POWER, pull)
