from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from bitfold import metrics


@dataclass
class Problem:
    """Rows with classes, and maybe links. The first tenth are the queries."""

    X: np.ndarray
    y: np.ndarray
    graph: sparse.csr_array | None = None

    @property
    def n_queries(self):
        return min(len(self.y) // 10, 1000)

    def fit_links(self, hasher):
        n = self.n_queries
        return hasher.fit(self.X[n:], graph=self.graph[n:, n:])

    def fit_labels(self, hasher, one_in=1):
        y = self.y[self.n_queries :].copy()
        y[np.arange(len(y)) % one_in > 0] = -1 if y.ndim == 1 else 0
        return hasher.fit(self.X[self.n_queries :], y)

    def precision(self, hasher, with_links=False, k=50):
        n = self.n_queries
        base = hasher.codes_ if hasattr(hasher, "codes_") else hasher.transform(self.X[n:])
        links = {"links": (self.graph + self.graph.T)[:n, n:]} if with_links else {}
        queries = hasher.transform(self.X[:n], **links)
        return metrics.precision_at_k(queries, base, self.y[:n], self.y[n:], k=k)


@pytest.fixture(scope="session")
def planted():
    """Make overlapping classes, whose links stay inside them with chance `homophily`."""

    def make(n_features=40, n_classes=6, degree=8, homophily=0.8, n_rows=1200, separation=3):
        rng = np.random.default_rng(0)
        y = np.arange(n_rows) % n_classes
        centres = rng.standard_normal((n_classes, n_features)) * separation / n_features**0.5
        X = centres[y] + rng.standard_normal((n_rows, n_features))
        sources, targets = rng.integers(n_rows, size=(2, n_rows * degree // 2))
        inside = rng.random(len(sources)) < homophily
        targets[inside] += (y[sources] - y[targets])[inside]
        entries = np.ones(len(sources)), (sources, targets)
        return Problem(X, y, sparse.csr_array(entries, shape=(n_rows, n_rows)))

    return make


@pytest.fixture(scope="session")
def public(data_dir):
    """Load a public data set, shuffled by a seed."""

    def load(name, seed):
        with np.load(data_dir / f"{name}.npz") as file:
            arrays = dict(file)
        y = arrays["y"] if "y" in arrays else arrays["Y"]
        order = np.random.default_rng(seed).permutation(len(y))
        if "X" in arrays:
            return Problem(arrays["X"][order], y[order])
        parts = arrays["X_data"], arrays["X_indices"], arrays["X_indptr"]
        X = sparse.csr_array(parts, shape=arrays["X_shape"])
        if "edges" not in arrays:
            return Problem(X[order], y[order])
        entries = np.ones(len(arrays["edges"])), arrays["edges"].T
        graph = sparse.csr_array(entries, shape=(len(y), len(y)))
        return Problem(X[order], y[order], graph[order][:, order])

    return load
