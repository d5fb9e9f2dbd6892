"""Embeddings by a random walk on the similarity graph."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bitfold import _core
from bitfold._common.arrays import Floats, effective_rank, multiply, unit_rows
from bitfold._common.checks import Sparse, csr_parts
from bitfold._common.progress import track
from bitfold._common.threads import resolve_threads
from bitfold.hashers.stages.pca import gram, leading_eigenpairs

_SIGNALS_PER_COMPONENT = 4
_NOISE_IN_FEATURES = 0.3
# The chance that a step stays put, which damps signals that flip their sign at every step.
_LAZINESS = 0.2
# The automatic time is when the signals span this share of the components, in effect, and no more
# than this many dimensions for each that the points have.
_SPAN = 0.7
_SPAN_PER_DIMENSION = 1.5
# A graph in many parts never gets there, so the time is limited, by the work that it takes.
_ROW_STEPS = 2_000_000
_TIME_LIMITS = (200, 1000)
# So many rows show the span of the signals as well as all do.
_WATCHED_ROWS = 20_000


def diffusion_map(
    walk: Sparse,
    points: Floats,
    n_components: int,
    time: int | None,
    rng: np.random.Generator,
    n_threads: int | None,
) -> tuple[Floats, int]:
    """Return unit rows that are near where walks from them overlap, and the walks' length.

    Signals are averaged along the walk, which weights each of its eigenvectors by a power of its
    eigenvalue. Rows get unit length before the dimension is cut, so a part of the graph counts by
    its size. Among the leading eigenvectors, each part would take one, however small it was.
    """
    stay = sparse.eye_array(len(points), dtype=np.float32, format="csr")
    step = (1 - _LAZINESS) * walk + _LAZINESS * stay
    # In this order a row's neighbours lie near it in memory, which is what bounds a large walk.
    order = reverse_cuthill_mckee(step, symmetric_mode=True)
    step = step[order][:, order]
    signals = _signals(points, _SIGNALS_PER_COMPONENT * n_components, rng)[order]
    stride = 1 + len(points) // _WATCHED_ROWS
    span = min(_SPAN * n_components, _SPAN_PER_DIMENSION * points.shape[1])
    limit = time or int(np.clip(_ROW_STEPS // len(points), *_TIME_LIMITS))
    elapsed = 0
    for checkpoint in track(_checkpoints(limit), "Diffusion"):
        for _ in range(elapsed, checkpoint):
            signals = multiply(step, signals, n_threads)
        elapsed = checkpoint
        signals = _standardized(signals)
        if time is None:
            directions, variances, axes = _spectrum(signals[::stride], n_threads)
            if effective_rank(variances) < span:
                break
    if time is not None or stride > 1:
        directions, _, axes = _spectrum(signals, n_threads)
    return unit_rows(directions @ axes[:, :n_components])[np.argsort(order)], elapsed


def refine_layout(
    walk: Sparse, layout: Floats, n_steps: int, rng: np.random.Generator, n_threads: int | None
) -> Floats:
    """Let neighbours attract and all rows repel on the unit sphere, which opens up weak seams."""
    n_columns = layout.shape[1]
    layout = np.pad(layout, ((0, 0), (0, -n_columns % _core.manifold.LAYOUT_COLUMNS)))
    edges = csr_parts(walk)
    for step in track(range(n_steps), "Refinement"):
        rate, seed = 1 - step / n_steps, int(rng.integers(2**63))
        layout = _core.manifold.refine_layout(
            *edges, layout, rate, seed, resolve_threads(n_threads)
        )
    return layout[:, :n_columns]


def _spectrum(signals: Floats, n_threads: int | None) -> tuple[Floats, NDArray[np.float64], Floats]:
    """The rows' directions, centred, with their principal variances and axes."""
    directions = unit_rows(signals)
    directions -= _column_means(directions)
    covariance = gram(directions, np.float32, n_threads=n_threads)
    return directions, *leading_eigenpairs(covariance, signals.shape[1])


def _checkpoints(time: int) -> list[int]:
    """Times that grow by about a third, up to `time`. No gap lets a signal fade into rounding."""
    times = [1]
    while times[-1] < time:
        times.append(min(time, times[-1] + min(32, 1 + times[-1] // 3)))
    return times


def _signals(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The coordinates, which say where the parts lie, and noise, which shows what they cannot."""
    signals = rng.standard_normal((len(points), count), dtype=np.float32)
    known = _standardized(points[:, :count])
    signals[:, : known.shape[1]] = known + _NOISE_IN_FEATURES * signals[:, : known.shape[1]]
    return signals


def _column_means(signals: Floats) -> NDArray[np.float32]:
    return np.full(len(signals), 1 / len(signals), np.float32) @ signals


def _standardized(signals: Floats) -> Floats:
    centred = signals - _column_means(signals)
    centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(signals) + 1e-30)
    return centred
