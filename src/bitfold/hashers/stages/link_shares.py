"""How much a row takes from each row that it links to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.arrays import Floats, row_norms, unit_rows
from bitfold._common.checks import Sparse

# Links that together weigh less than this, as links to hubs alone do, say little.
SILENCE = 0.5
# The weight of the features that a row borrows from its links, where its own have 1.
BORROWED_WEIGHT = 1.6
# A projection's length grows by this for each power of e in its number of links.
DEGREE_UNIT = 1e-3


def tidy(links: Sparse) -> Sparse:
    """A float64 copy with one entry for each link."""
    links = sparse.csr_array(links, dtype=np.float64, copy=True)
    links.sum_duplicates()
    links.eliminate_zeros()
    return links


def count_links(links: Sparse) -> NDArray[np.int64]:
    return np.diff(links.indptr).astype(np.int64)


def with_degrees(projections: Floats, degrees: NDArray[Any], unit: float) -> Floats:
    """The projections, at lengths that tell their rows' numbers of links.

    That changes no bit and hardly any distance, and lets a hub be known by its projection alone.
    """
    lengths = (1 + unit * np.log1p(degrees)).astype(np.float32)
    return unit_rows(projections) * lengths[:, None]


def degrees_of(projections: Floats, unit: float) -> NDArray[np.float64]:
    """What `with_degrees` was given."""
    return np.expm1(np.clip((row_norms(projections) - 1) / unit, 0, 30))


def link_shares(
    links: Sparse, degrees: NDArray[Any] | None = None, silence: float | NDArray[Any] = SILENCE
) -> Sparse:
    """Float32 weights that average a row's targets, and sum to under 1.

    A link counts by the square root of its weight over its target's degree. The weights may be in
    any units. Without `degrees`, the links are a symmetric graph, which has its own.
    """
    shares = tidy(links)
    counts = count_links(shares)
    np.sqrt(shares.data, out=shares.data)
    shares.data /= np.repeat(shares.sum(axis=1) / np.maximum(counts, 1), counts)
    shares.data /= np.sqrt(np.maximum(counts if degrees is None else degrees, 1))[shares.indices]
    shares.data /= np.repeat(shares.sum(axis=1) + silence, counts)
    return shares.astype(np.float32)
