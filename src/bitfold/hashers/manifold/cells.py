"""A small inverted file, in which a new row finds its neighbours among the training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats
from bitfold._common.column import aligned_empty
from bitfold._common.kmeans import kmeans
from bitfold._common.threads import resolve_threads

_ROWS_PER_CELL = 128
_N_PROBES = 16
_MAX_ROWS_IN_ONE_CELL = 2 * _N_PROBES * _ROWS_PER_CELL


@dataclass(eq=False)
class Cells:
    """Points grouped around centres. Cell i holds those from offsets[i] up to offsets[i + 1].

    `points` and `centres` are in transposed blocks, of shape (n_blocks, n_dimensions, 32).
    """

    points: Floats
    centres: Floats
    offsets: NDArray[np.int64]
    n_probes: int = _N_PROBES

    def search(
        self, queries: Floats, k: int, n_threads: int | None
    ) -> tuple[Floats, NDArray[np.int64]]:
        """The k nearest points in the cells nearest to each query; infinitely far if too few."""
        n_probes = min(self.n_probes, len(self.offsets) - 1)
        return _core.manifold.search_cells(
            self.points,
            self.centres,
            self.offsets,
            n_probes,
            queries,
            k,
            resolve_threads(n_threads),
        )


def build_cells(
    points: Floats, exact: bool, rng: np.random.Generator, n_threads: int | None
) -> tuple[Cells, NDArray[np.int64]]:
    """Return the cells, and the order in which they hold the points. One cell is exact."""
    if exact or len(points) <= _MAX_ROWS_IN_ONE_CELL:
        return _one_cell(points), np.arange(len(points))
    # Cells need only be compact, so a rough clustering serves.
    n_cells = len(points) // _ROWS_PER_CELL
    centres = kmeans(points, n_cells, rng, n_threads, n_steps=4, rows_per_centre=32)
    homes = _nearest_centres(points, centres, n_threads)
    used, sizes = np.unique(homes, return_counts=True)
    order = np.argsort(homes, kind="stable")
    return Cells(_blocks(points[order]), _blocks(centres[used]), np.r_[0, sizes.cumsum()]), order


def _blocks(points: Floats) -> Floats:
    size = _core.manifold.BLOCK_ROWS
    padded = np.pad(points, ((0, -len(points) % size), (0, 0)))
    blocks = aligned_empty((len(padded) // size, points.shape[1], size), np.float32)
    blocks[:] = padded.reshape(-1, size, points.shape[1]).transpose(0, 2, 1)
    return blocks


def _one_cell(points: Floats) -> Cells:
    return Cells(_blocks(points), _blocks(points[:1]), np.array([0, len(points)]))


def _nearest_centres(points: Floats, centres: Floats, n_threads: int | None) -> NDArray[np.int64]:
    """By the kernel that a search uses, so that a point's own cell is the first to be probed."""
    return _one_cell(centres).search(points, 1, n_threads)[1][:, 0]
