"""How version 1's PropagationHash encoded a row, which today's stages cannot express.

It added up a row's links without regard to hubs, and left its projections at any length.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bitfold._common.arrays import Floats, multiply, unit_rows
from bitfold._common.checks import Features, Sparse
from bitfold.hashers import LinearMap, Modes, Regression, product


@dataclass(eq=False)
class FirstProjector:
    regression: Regression
    modes: Modes
    trust: float
    to_own_components: LinearMap
    feature_weight: float
    link_weight: float
    mean: Floats
    rotation: Floats
    degree_unit: ClassVar[float] = 0

    def __call__(
        self,
        rows: Features,
        n_threads: int | None,
        links: Sparse | None = None,
        targets: Floats | None = None,
    ) -> Floats:
        guesses = self.trust * unit_rows(self.regression(rows, n_threads))
        linked = np.zeros((len(guesses), 1), bool)
        if links is not None and targets is not None and self.link_weight > 0:
            weights = _unit_roots(links)
            evidence = product(multiply(weights, targets, n_threads), self.rotation.T, n_threads)
            evidence += weights.sum(axis=1)[:, None] * self.mean
            guesses += self.link_weight * evidence[:, : guesses.shape[1]]
            linked = np.any(evidence, axis=1).reshape(-1, 1)
        own = self.feature_weight * unit_rows(self.to_own_components(rows, n_threads))
        joined = np.hstack([self.modes(guesses, n_threads), own])
        joined[:, : guesses.shape[1]] *= np.where(linked, 1, self.trust)
        joined[:, guesses.shape[1] :] *= np.where(linked, self.trust, 1)
        return product(joined - self.mean, self.rotation, n_threads)


def _unit_roots(links: Sparse) -> Sparse:
    """The square roots of the weights, in rows of unit length."""
    links = links.astype(np.float64, copy=True)
    links.sum_duplicates()
    links.eliminate_zeros()
    counts = np.diff(links.indptr)
    largest = np.maximum.reduceat(links.data, links.indptr[:-1][counts > 0])
    links.data /= np.repeat(largest, counts[counts > 0])
    links.data = np.sqrt(links.data / np.repeat(links.sum(axis=1), counts))
    return links.astype(np.float32)
