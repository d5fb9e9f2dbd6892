"""What a long code spends its further bits on: the features that tell a kind's members apart."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, unit_rows
from bitfold._common.checks import Features, Sparse
from bitfold.hashers.stages.centring import CentredRows
from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.link_shares import BORROWED_WEIGHT, link_shares
from bitfold.hashers.stages.pca import gram, leading_eigenpairs, principal_components
from bitfold.hashers.stages.rotation import fit_rotation

# Each component is divided by this power of its variance, so that weak ones count too.
_WHITENING = 0.125
# A feature that is set in m rows is divided by (m + 10) ** 0.3, since rare words say the most.
_RARITY_OFFSET, _RARITY_POWER = 10, 0.3
# A code of 64 bits gets 24 steps of the rotation. A longer one gets fewer: each costs more, a
# misplaced bit matters less, and more would pull the members of a kind onto one code.
_ROTATION_STEPS, _ROTATION_BITS = 24, 64
_KIND_BITS = 32


@dataclass(eq=False)
class Detail:
    """The direction of a row in many principal components, at a length of `weight`."""

    map: LinearMap
    weight: float

    def __call__(self, rows: Features, n_threads: int | None) -> Floats:
        return unit_rows(self.map(rows, n_threads)) * np.float32(self.weight)


def detail_weight(n_bits: int, at_64: float, at_256: float, n_dimensions: int = 0) -> float:
    """The length of the detail, where the kind has 1.

    The first 32 bits are the kind's alone, or one for each of its `n_dimensions` if that is more.
    Otherwise the detail's components would push some of those out of the code.
    """
    first = max(_KIND_BITS, n_dimensions)
    second = first + _KIND_BITS
    return float(np.interp(n_bits, (first, second, max(second, 256)), (0, at_64, at_256)))


def rotation_steps(n_bits: int) -> int:
    return max(_ROTATION_STEPS * _ROTATION_BITS // max(n_bits, _ROTATION_BITS), 1)


def detail_components(
    rows: CentredRows, count: int, rng: np.random.Generator, graph: Sparse | None = None
) -> LinearMap:
    """The map to partly whitened components, whose variances sum to about 1.

    Given a `graph`, the components of sparse rows are those of the rows plus what they borrow from
    their links, so that the words of linked rows fall together.
    """
    factors = np.ones(rows.shape[1], np.float32)
    if sparse.issparse(rows.values):
        counts = np.bincount(rows.values.indices, minlength=rows.shape[1])
        factors = ((counts + _RARITY_OFFSET) ** -_RARITY_POWER).astype(np.float32)
        values, mixing = rows.values.copy(), None
        values.data *= factors[values.indices]
        if graph is not None:
            borrowed = link_shares(graph)[rows.rows][:, rows.rows] * np.float32(BORROWED_WEIGHT)
            mixing = borrowed + sparse.eye_array(len(rows.rows), dtype=np.float32, format="csr")
        rows = replace(rows, values=values, offset=rows.offset * factors, mixing=mixing)
    components = principal_components(rows, count, rng)
    whitening = components.variances**-_WHITENING
    whitening /= np.sqrt(components.variances @ whitening**2)
    return replace(components.map, weights=factors[:, None] * components.map.weights * whitening)


def fit_long_rotation(
    joined: Floats,
    n_bits: int,
    rng: np.random.Generator,
    n_threads: int | None,
    n_steps: int | None = None,
) -> Floats:
    """Rotate the leading components of centred rows that hold both kind and detail."""
    _, axes = leading_eigenpairs(gram(joined, np.float32, n_threads=n_threads), n_bits)
    n_steps = rotation_steps(n_bits) if n_steps is None else n_steps
    return axes @ fit_rotation(joined @ axes, n_bits, rng, n_steps, n_threads)
