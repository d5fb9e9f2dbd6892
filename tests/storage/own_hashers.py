"""Hashers as users write them. Saved files name this module, so it must not move."""

import numpy as np

import bitfold


class MedianHash(bitfold.Hasher):
    def learn(self, X, y, graph, rng):
        # Two of the names that our own hashers use, with other meanings.
        self.map_ = rng.standard_normal((X.shape[1], self.n_bits))
        self.thresholds_ = np.median(X @ self.map_, axis=0)

    def project_rows(self, rows):
        return rows @ self.map_ - self.thresholds_


class Wrapper(bitfold.Hasher):
    """It holds one of our hashers as a parameter, and one as what it learned."""

    def __init__(self, n_bits=64, *, inner=None, random_state=None, n_threads=None, verbose=False):
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.inner = inner

    def learn(self, X, y, graph, rng):
        self.parts_ = [type(self.inner)(**self.inner.get_params()).fit(X)]

    def project_rows(self, rows):
        return -self.parts_[0].project(rows)


class NotedITQ(bitfold.ITQ):
    def __init__(self, n_bits=64, *, note="", random_state=None, n_threads=None, verbose=False):
        super().__init__(n_bits, random_state=random_state, n_threads=n_threads, verbose=verbose)
        self.note = note

    def learn(self, X, y, graph, rng):
        super().learn(X, y, graph, rng)
        self.n_rows_ = X.shape[0]


class ShiftedIsoMH(bitfold.IsoMH):
    def learn(self, X, y, graph, rng):
        super().learn(X, y, graph, rng)
        self.shift_ = np.float32(0.05)

    def project_rows(self, rows):
        return super().project_rows(rows) + self.shift_


class OwnPropagation(bitfold.PropagationHash):
    pass


TRUSTED = [MedianHash, Wrapper, NotedITQ, ShiftedIsoMH, OwnPropagation]
