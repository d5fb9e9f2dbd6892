"""The way from a row's features and links to its projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, multiply, row_norms, unit_rows
from bitfold._common.checks import Features, Sparse
from bitfold.hashers.propagation.modes import Modes
from bitfold.hashers.stages.detail import Detail
from bitfold.hashers.stages.linear_map import LinearMap, product
from bitfold.hashers.stages.link_shares import (
    DEGREE_UNIT,
    SILENCE,
    count_links,
    degrees_of,
    link_shares,
    tidy,
    with_degrees,
)
from bitfold.hashers.stages.regression import Regression


@dataclass(eq=False)
class Projector:
    """Predicts a row's kind, sets its `features` beside that, adds its links' mean, and rotates."""

    regression: Regression
    modes: Modes | None
    trust: float
    features: list[Detail]
    rotation: LinearMap
    from_targets: Floats | None  # from the mean of a row's targets to what it adds to each part
    silence: float = SILENCE
    even_length: float = 0.35  # what links must add to a kind to have as much say as the modes
    degree_unit: float = DEGREE_UNIT

    def __call__(
        self,
        rows: Features,
        n_threads: int | None,
        links: Sparse | None = None,
        targets: Floats | None = None,
    ) -> Floats:
        parts = self.parts(rows, n_threads)
        if links is None or targets is None or self.from_targets is None:
            return self.project(parts, None, np.zeros(rows.shape[0]), n_threads)
        links = tidy(links)
        used, columns = np.unique(links.indices, return_inverse=True)
        links = type(links)((links.data, columns, links.indptr), shape=(rows.shape[0], len(used)))
        shares = link_shares(links, degrees_of(targets[used], self.degree_unit), self.silence)
        means = multiply(shares, unit_rows(targets[used]), n_threads)
        return self.project(parts, means, count_links(links), n_threads)

    def parts(self, rows: Features, n_threads: int | None) -> list[Floats]:
        """What the features alone say: the kind, and then each of `features`."""
        kinds = np.float32(self.trust) * unit_rows(self.regression(rows, n_threads))
        return [kinds, *(part(rows, n_threads) for part in self.features)]

    def project(
        self,
        parts: list[Floats],
        means: Floats | None,
        degrees: NDArray[Any],
        n_threads: int | None,
    ) -> Floats:
        """Project rows that have `degrees` links, whose targets' unit projections have `means`."""
        said = np.zeros((len(degrees), 1), np.float32)
        if means is not None and self.from_targets is not None:
            ends = np.cumsum([part.shape[1] for part in parts[:-1]])
            borrowed = np.hsplit(product(means, self.from_targets, n_threads), ends)
            lengths = row_norms(borrowed[0])
            said[:, 0] = lengths / (lengths + self.even_length)
            parts = [own + more for own, more in zip(parts, borrowed, strict=True)]
        kinds = unit_rows(parts[0])
        if self.modes is not None:
            # The less that its links say about a row's kind, the more the nearest crowd does.
            kinds = unit_rows(said * kinds + (1 - said) * self.modes(kinds, n_threads))
        kinds[degrees == 0] *= np.float32(self.trust)
        return self.rotate([kinds, *parts[1:]], degrees, n_threads)

    def rotate(self, parts: list[Floats], degrees: NDArray[Any], n_threads: int | None) -> Floats:
        features = zip(parts[1:], self.features, strict=True)
        joined = [parts[0], *(unit_rows(own) * np.float32(part.weight) for own, part in features)]
        return with_degrees(self.rotation(np.hstack(joined), n_threads), degrees, self.degree_unit)

    def turned(self, turn: Floats) -> "Projector":
        """The projector whose results and targets are these, times the orthogonal `turn`."""
        rotation = self.rotation.then(turn)
        from_targets = None if self.from_targets is None else turn.T @ self.from_targets
        return replace(self, rotation=rotation, from_targets=from_targets)
