"""PCA hashing."""

import numpy as np

from bitfold._common.checks import Features, Sparse
from bitfold.hashers.baselines.limits import check_length
from bitfold.hashers.linear import LinearHasher
from bitfold.hashers.stages.pca import fit_pca


class PCAH(LinearHasher):
    """One bit for the sign of each leading principal component.

    A baseline, after Wang, Kumar and Chang, CVPR 2010. Weak components count as much as strong
    ones, so long codes are often worse than short ones: `ITQ` mends that.

    Parameters
    ----------
    n_bits : int
        At most the rank of the centred training rows.
    random_state, n_threads, verbose
        See `Hasher`.
    """

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        components = fit_pca(X, self.n_bits, rng, self.n_threads)
        check_length(self, X, len(components.variances), "one for each principal component")
        self.map_ = components.map
