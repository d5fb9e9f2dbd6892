"""The coordinates in which IsoMH and DiffusionHash look for neighbours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats, chunks, effective_rank, row_norms, row_size
from bitfold._common.checks import Features
from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import principal_components

# The more rows, the finer the detail that tells neighbours apart, and the less that is noise.
_ROW_COUNTS, _COMPONENT_COUNTS = (2_000, 50_000), (36, 48)
# Each component is divided by this power of its standard deviation.
_WHITENING = 0.25
# Up to this many dimensions, the distance from the mean tells as much as the direction.
_FEW_DIMENSIONS = 3
# A typical row has length 1. An outlier is pulled in to this, where it cannot overflow or rule.
_MAX_LENGTH = 30.0


@dataclass(eq=False)
class LocalSpace:
    """Partly whitened principal components, with each row's length raised to a power.

    In many dimensions, rows near the mean are everyone's neighbours. A power near 0 ends that by
    moving all rows near to one sphere.
    """

    map: LinearMap
    power: float
    max_length: float

    def __call__(self, rows: Features, n_threads: int | None) -> Floats:
        coordinates = self.map(rows, n_threads)
        lengths = np.maximum(row_norms(coordinates), 1e-30)
        factors = np.minimum(lengths**self.power, self.max_length) / lengths
        coordinates *= factors.astype(np.float32)[:, None]
        return coordinates


def fit_local_space(
    X: Features, rows: NDArray[np.int64], rng: np.random.Generator, n_threads: int | None
) -> tuple[LocalSpace, Floats]:
    """Fit the space to the given rows of X, and return it with their coordinates."""
    count = round(np.interp(np.log(len(rows)), np.log(_ROW_COUNTS), _COMPONENT_COUNTS))
    components = principal_components(centre(X, rng, n_threads, rows), count, rng)
    variances = components.variances ** (1 - _WHITENING)
    factors = np.sqrt(variances / variances.sum() / components.variances)
    space = LocalSpace(
        map=components.map.then(np.diag(factors)),
        power=min(1.0, _FEW_DIMENSIONS / effective_rank(variances)),
        max_length=_MAX_LENGTH,
    )
    parts = [space(X[rows[part]], n_threads) for part in chunks(len(rows), row_size(X))]
    return space, np.concatenate(parts)


def distinct_rows(points: Floats) -> NDArray[np.int64]:
    """The first row of each set of equal points. Copies would fill each other's neighbourhoods."""
    as_bytes = points.view(np.dtype((np.void, points.itemsize * points.shape[1])))
    return np.sort(np.unique(as_bytes.ravel(), return_index=True)[1])
