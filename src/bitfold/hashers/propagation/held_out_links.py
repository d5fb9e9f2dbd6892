"""What links are worth, judged on rows that were held out as if they were queries."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, sample_rows, unit_rows
from bitfold._common.checks import Sparse
from bitfold.hashers.propagation.smoothing import evidence_weights

DEFAULT_LINK_WEIGHT = 1.0

_MAX_HELD_ROWS = 2000
_MAX_PAIRS = 20_000
# With fewer held-out links than this, the trial could not tell good links from noise.
_MIN_PAIRS = 200
_LINK_WEIGHTS = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5)
_MIN_STANDARD_ERRORS = 3.0
_LUCK = 2.0  # standard errors of what features predict, which earn them no trust
_ENOUGH_REACH = 0.3
_DOUBT = 0.5
_MIN_DIMENSIONS = 14
_MIN_STRENGTH = 0.5


@dataclass(frozen=True)
class Verdict:
    n_dimensions: int  # how many of the embedding's leading dimensions to keep
    link_weight: float  # of a query's link, beside 1 for its features
    sound: bool  # whether the links were predicted better than by chance
    trust: float = 1.0  # from 0 to 1: how well features predict links, beside what links can


def hold_out(links: Sparse, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark a tenth of the linked rows, or none if the graph is too small for a trial."""
    linked = np.flatnonzero(np.diff(links.indptr))
    held = np.zeros(links.shape[0], bool)
    held[linked[sample_rows(len(linked), min(len(linked) // 10, _MAX_HELD_ROWS), rng)]] = True
    return held if links[held][:, ~held].nnz >= _MIN_PAIRS else np.zeros_like(held)


def without(links: Sparse, rows: NDArray[np.bool_], columns: NDArray[np.bool_]) -> Sparse:
    """A copy with the marked rows and columns emptied."""
    links = links.copy()
    links.data[np.repeat(rows, np.diff(links.indptr)) | columns[links.indices]] = 0
    links.eliminate_zeros()
    return links


def judge(
    links: Sparse, predictions: Floats, embedding: Floats, rng: np.random.Generator
) -> Verdict:
    """Predict the far end of each link from the held-out row's features and its other links.

    `links` go from held-out rows, which have `predictions`, to rows of the `embedding`.
    """
    weights = evidence_weights(links)
    entries = weights.tocoo()
    pairs = sample_rows(entries.nnz, _MAX_PAIRS, rng)
    rows, shares = entries.row[pairs], entries.data[pairs, None]
    targets = embedding[entries.col[pairs]]
    others = (weights @ embedding)[rows] - shares * targets
    others *= (shares < 0.999) / np.sqrt(np.maximum(1 - shares**2, 1e-6))
    # Each row counts once however many links it has, and guessing the usual target earns nothing.
    importance = 1 / np.bincount(rows)[rows]
    importance /= importance.sum()
    targets = targets - (importance @ targets).astype(np.float32)

    def agreement(weight: float, n_dimensions: int) -> NDArray[np.floating]:
        guesses = unit_rows(predictions[rows, :n_dimensions]) + weight * others[:, :n_dimensions]
        return unit_rows(guesses) * targets[:, :n_dimensions]

    def mean_and_error(scores: NDArray[np.floating]) -> tuple[float, float]:
        mean = importance @ scores
        return mean, float(np.linalg.norm(np.bincount(rows, importance * (scores - mean))))

    def best_weight(n_dimensions: int) -> float:
        """The smallest weight that is within a standard error of the best."""
        scores = [agreement(weight, n_dimensions).sum(axis=1) for weight in _LINK_WEIGHTS]
        best = max(scores, key=lambda score: float(importance @ score))
        losses = (mean_and_error(best - score) for score in scores)
        return next(
            w for w, (loss, e) in zip(_LINK_WEIGHTS, losses, strict=True) if loss <= _DOUBT * e
        )

    width = embedding.shape[1]
    by_dimension = agreement(best_weight(width), width)
    trials = (mean_and_error(by_dimension[:, :count].sum(axis=1)) for count in (2, 8, width))
    sound = any(mean > _MIN_STANDARD_ERRORS * error for mean, error in trials)
    strengths = np.sqrt(np.maximum(importance @ by_dimension, 0))
    n_strong = int(np.sum(strengths >= _MIN_STRENGTH * strengths[:4].mean()))
    n_dimensions = min(max(n_strong, _MIN_DIMENSIONS), width)
    link_weight = float(best_weight(n_dimensions))
    alone, error = mean_and_error(agreement(0, n_dimensions).sum(axis=1))
    alone -= _LUCK * error
    linked = importance @ agreement(link_weight, n_dimensions).sum(axis=1)
    trust = np.clip(alone / (_ENOUGH_REACH * linked), 0, 1) if linked > 0 else 1
    return Verdict(n_dimensions, link_weight, sound, float(trust))
