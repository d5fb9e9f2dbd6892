"""The space in which cells are made, and their centres. csrc/search/cells.h has the reasons."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats, chunks, row_norms, sample_rows
from bitfold._common.column import aligned_empty
from bitfold._common.kmeans import kmeans, nearest_centres
from bitfold._common.state import State, stored_array
from bitfold.search._vectors import Rows, Vectors

_CACHE_LINE = 64
_ROWS_PER_CENTRE = 32
_KMEANS_STEPS = 6
_CENTRE_LEVELS = 63  # either side of 64


def _unit(rows: NDArray[Any]) -> NDArray[np.float64]:
    lengths = row_norms(rows)[:, None]
    return np.divide(rows, lengths, out=rows, where=lengths > 0)


def _record_bytes(width: int) -> int:
    needed = -(-width // _core.search.fields_per_byte) + _core.search.trailer_bytes
    return -(-needed // _CACHE_LINE) * _CACHE_LINE


def _n_dimensions(width: int) -> int:
    return _core.search.fields_per_byte * (_record_bytes(width) - _core.search.trailer_bytes)


def worst_deviations(width: int) -> float:
    """No estimate errs by more. By Cauchy-Schwarz it is the root, and a half more for rounding."""
    return 1.5 * math.sqrt(_n_dimensions(width))


class Frame(NamedTuple):
    """Rows are moved by -origin, scaled into the unit ball, and rotated by `signs`."""

    metric: str
    origin: NDArray[np.float64]
    scale: float
    signs: Floats

    @property
    def record_bytes(self) -> int:
        return _record_bytes(len(self.origin))

    @property
    def is_extreme(self) -> bool:
        """Whether float32 distances, which a trial compares, may be all 0 or infinite."""
        return abs(math.log10(self.scale)) > (15 if self.metric == "dot" else 30)

    @classmethod
    def fit(
        cls, vectors: Vectors, rows: Rows, metric: str, rng: np.random.Generator, n_threads: int
    ) -> "Frame":
        # Unlike the mean, no outlier drags the median away from all the other rows.
        few = vectors.take(rng.choice(rows, min(len(rows), 255), replace=False)).astype(np.float64)
        origin = np.median(_unit(few) if metric == "cosine" else few, axis=0)
        radius = 1.0
        if metric != "cosine":
            middle = origin if metric == "euclidean" else np.zeros_like(origin)
            radius = _core.search.distances_from(middle, vectors.sets, rows, n_threads).max()
        n_dimensions = _n_dimensions(len(origin))
        # After log2 rounds each value has reached every dimension, and a few more make it normal.
        n_rounds = 2 * math.ceil(math.log2(n_dimensions) / 2) + 4
        signs = rng.choice(np.array([-1, 1], np.float32), (n_rounds, n_dimensions // 2))
        return cls(metric, origin, 1 / float(radius) if radius > 1e-150 else 1.0, signs)

    def moved(self, rows: NDArray[Any]) -> Floats:
        """Stored rows in the frame, before its rotation."""
        rows = _unit(rows.astype(np.float64)) if self.metric == "cosine" else rows
        return ((rows - self.origin) * self.scale).astype(np.float32)

    def lifts(self, moved: Floats) -> NDArray[Any]:
        """What the dot product adds to the keys of rows that were `moved`."""
        if self.metric != "dot":
            return np.zeros(len(moved))
        return 1 - row_norms(moved + (self.origin * self.scale).astype(np.float32)) ** 2

    @classmethod
    def restore(cls, state: State, metric: str, width: int) -> "Frame":
        origin = stored_array(state, "origin", (width,), np.float64)
        signs = stored_array(state, "signs", (None, _n_dimensions(width) // 2), np.float32)
        return cls(metric, origin, float(state["scale"]), signs)

    def export(self) -> State:
        return {"origin": self.origin, "scale": self.scale, "signs": self.signs}


class Centres(NamedTuple):
    """`values` are in the frame. The next three hold them rounded, in whole blocks."""

    values: Floats
    blocks: NDArray[np.uint8]
    steps: Floats
    squared_lengths: Floats
    local: NDArray[np.uint32]
    own_keys: Floats

    @classmethod
    def fit(
        cls,
        frame: Frame,
        vectors: Vectors,
        rows: Rows,
        n_cells: int,
        rng: np.random.Generator,
        n_threads: int,
    ) -> "Centres":
        chosen = rows[sample_rows(len(rows), _ROWS_PER_CENTRE * n_cells, rng)]
        sample = np.concatenate(
            [frame.moved(vectors.take(chosen[some])) for some in chunks(len(chosen), vectors.width)]
        )
        threads = n_threads or None
        centres = kmeans(sample, n_cells, rng, threads, n_steps=_KMEANS_STEPS)
        homes = nearest_centres(sample, centres, threads)
        sizes = np.maximum(np.bincount(homes, minlength=len(centres)), 1)
        lifts = np.bincount(homes, frame.lifts(sample), len(centres)) / sizes
        sample -= centres[homes]
        radii = np.sqrt(np.bincount(homes, row_norms(sample) ** 2, len(centres)) / sizes)
        is_local = row_norms(centres) > _core.search.most_shared_ratio * radii
        return cls._rounding(_core.search.rotate(frame, centres), is_local, radii**2 + lifts)

    @classmethod
    def _rounding(
        cls, values: Floats, is_local: NDArray[np.bool_], own_keys: NDArray[np.float64]
    ) -> "Centres":
        """A centre that is not local moves to its rounded form, which then has no error."""
        block, (n_cells, n_dimensions) = _core.search.centres_per_block, values.shape
        padded = np.zeros((-(-n_cells // block) * block, n_dimensions), np.float32)
        padded[:n_cells] = values
        steps = np.maximum(np.abs(padded).max(axis=1) / _CENTRE_LEVELS, np.float32(1e-30))
        levels = np.rint(padded / steps[:, None])
        padded = levels * steps[:, None]
        by_fours = (levels + _CENTRE_LEVELS + 1).reshape(-1, block, n_dimensions // 4, 4)
        blocks = aligned_empty((len(by_fours), block * n_dimensions), np.uint8)
        blocks[:] = by_fours.transpose(0, 2, 1, 3).reshape(blocks.shape)
        return cls(
            np.where(is_local[:, None], values, padded[:n_cells]),
            blocks,
            steps,
            (row_norms(padded) ** 2).astype(np.float32),
            np.flatnonzero(is_local).astype(np.uint32),
            own_keys.astype(np.float32),
        )

    def without(self, empty: NDArray[np.bool_]) -> "Centres":
        """These centres, with nothing left of those whose rows were all removed."""
        is_kept = np.pad(~empty, (0, len(self.steps) - len(empty)))
        by_fours = self.blocks.reshape(len(self.blocks), -1, _core.search.centres_per_block, 4)
        blocks = by_fours * is_kept.reshape(len(self.blocks), 1, -1, 1)
        # A centre that seems far away changes no search, as an empty one did not.
        return Centres(
            self.values * ~empty[:, None],
            blocks.reshape(self.blocks.shape),
            self.steps * is_kept,
            np.where(is_kept, self.squared_lengths, np.float32(1e36)),
            self.local,
            self.own_keys * ~empty,
        )

    @classmethod
    def restore(cls, state: State, frame: Frame) -> "Centres":
        block, n_dimensions = _core.search.centres_per_block, 2 * frame.signs.shape[1]
        values = stored_array(state, "values", (None, n_dimensions), np.float32)
        n_blocks = max(1, -(-len(values) // block))
        local = stored_array(state, "local", (None,), np.uint32)
        if not len(values) or np.any(local[1:] <= local[:-1]):
            raise ValueError("the centres are malformed")
        return cls(
            values,
            stored_array(state, "blocks", (n_blocks, block * n_dimensions), np.uint8),
            stored_array(state, "steps", (n_blocks * block,), np.float32),
            stored_array(state, "squared_lengths", (n_blocks * block,), np.float32),
            local,
            stored_array(state, "own_keys", (len(values),), np.float32),
        )
