"""How much a row takes from each row that it links to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import Sparse

# Links that together weigh less than this, as links to hubs alone do, say little.
_SILENCE = 0.5


def count_links(links: Sparse) -> NDArray[np.int64]:
    return np.diff(links.indptr).astype(np.int64)


def relative_weights(links: Sparse) -> Sparse:
    """The square roots of the weights, with a mean of 1 in each row, as float32.

    So units do not matter, and a few heavy links do not decide everything.
    """
    links = sparse.csr_array(links, dtype=np.float64, copy=True)
    links.sum_duplicates()
    links.eliminate_zeros()
    np.sqrt(links.data, out=links.data)
    counts = count_links(links)
    links.data /= np.repeat(links.sum(axis=1) / np.maximum(counts, 1), counts)
    return links.astype(np.float32)


def link_shares(links: Sparse, degrees: NDArray[Any]) -> Sparse:
    """Weights that average a row's targets, each by 1 / sqrt(its degree). They sum to under 1."""
    shares = relative_weights(links)
    shares.data /= np.sqrt(np.maximum(degrees[shares.indices], 1)).astype(np.float32)
    shares.data /= np.repeat(shares.sum(axis=1) + _SILENCE, count_links(shares))
    return shares
