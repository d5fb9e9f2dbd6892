"""The rotation that brings an embedding near the corners of the cube (Gong and Lazebnik, 2011)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, chunks, in_parallel, pull_in_outliers, sample_rows
from bitfold._common.progress import track

_SAMPLE_ROWS = 16_384
_MIN_ROUGH_ROWS = 2000
_MIN_SIZE_FOR_GRAM = 200
_CACHED_VALUES = 1 << 16
# Multiplications that are worth a thread, and rows that are worth a sum of their own.
_TASK_WORK, _MIN_TASK_ROWS = 1 << 25, 2048


def rotation_sample(n_rows: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """As many rows as `fit_rotation` looks at."""
    return sample_rows(n_rows, _SAMPLE_ROWS, rng)


def useful_steps(n_dimensions: int, n_bits: int, n_iterations: int = 50) -> int:
    """Fewer steps where bits crowd few dimensions, since many would end on the same hyperplanes."""
    return min(n_iterations, n_dimensions) if n_bits >= 4 * n_dimensions else n_iterations


def fit_rotation(
    embedding: NDArray[Any],
    n_bits: int,
    rng: np.random.Generator,
    n_iterations: int = 50,
    n_threads: int | None = 1,
    start: Floats | None = None,
) -> Floats:
    """Return R, of shape (n_dimensions, n_bits), that makes ``|sign(V R) - V R|`` small.

    V is the embedding, which the caller centres. R has orthonormal rows or columns, whichever are
    fewer, so any number of dimensions spreads over any number of bits. The search begins at
    `start`, or else at random.
    """
    sample = embedding[rotation_sample(len(embedding), rng)]
    sample = pull_in_outliers((sample / (np.abs(sample).max() or 1)).astype(np.float32))
    rotation = start
    if rotation is None:
        rotation = _nearest_orthonormal(rng.standard_normal((sample.shape[1], n_bits)))
    # The early steps are large, and a quarter of the rows shows their direction well enough.
    rough = sample[sample_rows(len(sample), len(sample) // 4, rng)]
    n_rough = (
        n_iterations * 2 // 3 if len(rough) >= max(_MIN_ROUGH_ROWS, 8 * sample.shape[1]) else 0
    )
    for step in track(range(n_iterations), "Rotation"):
        rows = rough if step < n_rough else sample
        previous = rotation
        rotation = _nearest_orthonormal(_correlate_signs(rows, rotation, n_threads))
        if rows is sample and np.array_equal(previous, rotation):
            break
    return rotation


def _correlate_signs(sample: Floats, rotation: Floats, n_threads: int | None) -> Floats:
    """V' sign(V R), by chunks that stay in the cache."""

    def correlate(task: slice) -> Floats:
        rows, total = sample[task], np.zeros_like(rotation)
        for part in chunks(len(rows), min(rotation.shape[1], 128), _CACHED_VALUES):
            signs = rows[part] @ rotation
            bits = signs.view(np.uint32)
            bits &= 0x80000000  # Keeping the sign of a float, and giving it the rest of 1.0,
            bits |= 0x3F800000  # is several times as fast as np.sign.
            total += rows[part].T @ signs
        return total

    tasks = chunks(len(sample), min(rotation.size, _TASK_WORK // _MIN_TASK_ROWS), _TASK_WORK)
    return sum(in_parallel(correlate, tasks, n_threads), np.zeros_like(rotation))


def _nearest_orthonormal(matrix: NDArray[Any]) -> Floats:
    """The solution of the orthogonal Procrustes problem."""
    if min(matrix.shape) >= _MIN_SIZE_FOR_GRAM:
        # The eigenvectors of the smaller Gram matrix take a third of the time of an SVD.
        wide = (matrix if len(matrix) <= matrix.shape[1] else matrix.T).astype(np.float64)
        squares, axes = np.linalg.eigh(wide @ wide.T)
        if squares[0] > 1e-10 * squares[-1]:
            factor = (axes / np.sqrt(squares) @ axes.T @ wide).astype(np.float32)
            return factor if factor.shape == matrix.shape else factor.T
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return (left @ right).astype(np.float32)
