"""The coordinates in which IsoMH and DiffusionHash look for neighbours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitfold import graph
from bitfold._common.arrays import (
    Floats,
    chunks,
    effective_rank,
    row_norms,
    row_size,
    sample_rows,
    unit_rows,
)
from bitfold._common.checks import Features
from bitfold.hashers.stages.centring import CentredRows, centre
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import Components, principal_components

# The more rows, the finer the detail that tells neighbours apart, and the less that is noise.
_ROW_COUNTS, _COMPONENT_COUNTS = (2_000, 50_000), (36, 48)
# Neural embeddings need over 100 components to hold this share of their variance, and gain by
# them. Words need thousands, and lose by more than a few dozen.
_HELD_SHARE, _MAX_COMPONENTS = 0.8, 192
# Neighbours in the leading components have a mean cosine of 0 in later ones that are noise, and of
# 0.1 to 0.3 in those of embeddings.
_MIN_AGREEMENT = 0.05
_N_PROBES, _N_NEIGHBORS = 512, 10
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
    fewest = round(np.interp(np.log(len(rows)), np.log(_ROW_COUNTS), _COMPONENT_COUNTS))
    components = _enough_components(X, centre(X, rng, n_threads, rows), fewest, rng)
    variances = components.variances ** (1 - _WHITENING)
    factors = np.sqrt(variances / variances.sum() / components.variances)
    space = LocalSpace(
        map=components.map.then(np.diag(factors)),
        power=min(1.0, _FEW_DIMENSIONS / effective_rank(variances)),
        max_length=_MAX_LENGTH,
    )
    parts = [space(X[rows[part]], n_threads) for part in chunks(len(rows), row_size(X))]
    return space, np.concatenate(parts)


def _enough_components(
    X: Features, rows: CentredRows, fewest: int, rng: np.random.Generator
) -> Components:
    """As many components as hold most of the variance, or `fewest` if the others are no help."""
    few = principal_components(rows, fewest, rng)
    missing = _HELD_SHARE - few.variances.sum()
    # No later component holds more than the last of these.
    if not 0 < missing <= (_MAX_COMPONENTS - fewest) * few.variances[-1]:
        return few
    many = principal_components(rows, _MAX_COMPONENTS, rng)
    count = 1 + int(np.searchsorted(many.variances.cumsum(), _HELD_SHARE))
    # Nothing is gained where a few more would do, as with pixels.
    if not 2 * fewest < count <= len(many.variances):
        return few
    more = Components(many.leading(count), many.variances[:count])
    parts = chunks(len(rows.rows), row_size(X))
    scores = np.concatenate([more.map(X[rows.rows[part]], rows.n_threads) for part in parts])
    leading, later = np.hsplit(scores[distinct_rows(scores)], [fewest])
    return more if _agreement(leading, later, rng, rows.n_threads) > _MIN_AGREEMENT else few


def _agreement(
    leading: Floats, later: Floats, rng: np.random.Generator, n_threads: int | None
) -> float:
    """The mean cosine in the `later` components of rows that are near in the `leading` ones."""
    leading, later = unit_rows(leading), unit_rows(later)
    probes = sample_rows(len(leading), _N_PROBES, rng)
    nearest = graph.knn(leading, 1 + _N_NEIGHBORS, leading[probes], n_threads=n_threads).rows
    return float(np.einsum("ijk,ik->ij", later[nearest[:, 1:]], later[probes]).mean())


def distinct_rows(points: Floats) -> NDArray[np.int64]:
    """The first row of each set of equal points. Copies would fill each other's neighbourhoods."""
    as_bytes = points.view(np.dtype((np.void, points.itemsize * points.shape[1])))
    return np.sort(np.unique(as_bytes.ravel(), return_index=True)[1])
