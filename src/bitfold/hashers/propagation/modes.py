"""Drawing a prediction towards the places where training rows gather.

A regression answers with an average of what a row may be, and few training rows lie at such an
average. Its nearest codes are then those of other doubtful rows, unless it is moved.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, multiply, sample_rows, unit_rows
from bitfold.hashers.stages.linear_map import product

_N_MODES = 128
_SAMPLE_ROWS = 4096
_N_STEPS = 8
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


def find_modes(directions: Floats, rng: np.random.Generator) -> Modes:
    """Summarise unit rows by spherical k-means, so that `Modes` is one step of mean shift."""
    sample = directions[sample_rows(len(directions), _SAMPLE_ROWS, rng)]
    centres = sample[sample_rows(len(sample), _N_MODES, rng)]
    ones, rows = np.ones(len(sample), np.float32), np.arange(len(sample))
    for _ in range(_N_STEPS):
        nearest = (sample @ centres.T).argmax(axis=1)
        members = sparse.csr_array((ones, (nearest, rows)), shape=(len(centres), len(sample)))
        sums = multiply(members, sample, 1)
        centres = unit_rows(sums)
    return Modes(np.ascontiguousarray(centres.T), sums, _POWER, _PULL)
