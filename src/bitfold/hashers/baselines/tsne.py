"""Exact t-SNE of a few hundred points, into any number of dimensions.

After van der Maaten and Hinton, JMLR 2008. The Student kernel keeps one degree of freedom, whereas
scikit-learn's gains one with each dimension and so tends to a Gaussian.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from scipy.special import entr, softmax

from bitfold._common.progress import track

_N_STEPS = 1000
_EXAGGERATED_STEPS = 100
_LOW_MOMENTUM_STEPS = 250
_LEARNING_RATE = 500


def joint_probabilities(points: NDArray[Any], perplexity: float) -> NDArray[np.float64]:
    """P, from each point's Gaussian, whose precision is bisected until it has the perplexity."""
    squared = squareform(pdist(points, "sqeuclidean"))
    squared /= squared.mean()
    np.fill_diagonal(squared, np.inf)
    log_precision = np.zeros((len(points), 1))
    for step in 16 * 0.5 ** np.arange(26):
        conditional = softmax(-np.exp(log_precision) * squared, axis=1)
        too_wide = entr(conditional).sum(axis=1, keepdims=True) > np.log(perplexity)
        log_precision += np.where(too_wide, step, -step)
    return (conditional + conditional.T) / (2 * len(points))


def gradient(P: NDArray[Any], embedding: NDArray[Any]) -> NDArray[Any]:
    """Of the Kullback-Leibler divergence of the embedding's Student similarities from P."""
    halves = np.square(embedding).sum(axis=1, keepdims=True) + 0.5
    ones = np.ones_like(halves)
    # One product gives 1 + |a - b|^2 for every pair.
    student = np.hstack([-2 * embedding, halves, ones]) @ np.hstack([embedding, ones, halves]).T
    np.reciprocal(np.maximum(student, 1, out=student), out=student)
    np.fill_diagonal(student, 0)
    forces = student * (-1 / (student @ ones).sum())
    forces += P
    forces *= student
    return 4 * ((forces @ ones) * embedding - forces @ embedding)


def embed(P: NDArray[Any], n_dimensions: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Gradient descent with momentum and a gain for each coordinate. The result is centred."""
    # Subnormal weights would slow every step.
    P = np.maximum(P, 1e-12).astype(np.float32)
    exaggerated = 4 * P
    embedding = 1e-4 * rng.standard_normal((len(P), n_dimensions), dtype=np.float32)
    velocity, gains = np.zeros_like(embedding), np.ones_like(embedding)
    for step in track(range(_N_STEPS), "t-SNE"):
        slope = gradient(exaggerated if step < _EXAGGERATED_STEPS else P, embedding)
        gains = np.where((slope > 0) != (velocity > 0), gains + 0.2, np.maximum(0.8 * gains, 0.01))
        velocity *= 0.5 if step < _LOW_MOMENTUM_STEPS else 0.8
        velocity -= _LEARNING_RATE * gains * slope
        embedding += velocity
        embedding -= embedding.mean(axis=0)
    return embedding
