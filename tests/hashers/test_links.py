import numpy as np
from scipy import sparse

from bitfold.hashers.propagation.smoothing import evidence_weights, propagate, random_walk


def test_propagation_agrees_with_the_dense_recurrence():
    rng = np.random.default_rng(0)
    links = rng.random((30, 30)) * (rng.random((30, 30)) < 0.1)
    start = rng.standard_normal((30, 70), np.float32)
    steps = links + np.eye(30)
    expected = start
    for _ in range(10):
        expected = 0.9 * (steps / steps.sum(axis=1, keepdims=True)) @ expected + 0.1 * start
    spread = propagate(random_walk(sparse.csr_array(links)), start.copy(), 1)
    np.testing.assert_allclose(spread, expected, atol=1e-5)


def test_evidence_has_unit_rows_whatever_the_units():
    links = sparse.csr_array([[0, 0, 0], [9e-200, 16e-200, 0], [1e308, 0, 1e308]])
    expected = [[0, 0, 0], [0.6, 0.8, 0], [0.5**0.5, 0, 0.5**0.5]]
    np.testing.assert_allclose(evidence_weights(links).toarray(), expected, rtol=1e-6)
