import numpy as np
import pytest
from scipy import sparse

from bitfold._common.arrays import unit_rows
from bitfold.hashers.propagation.modes import find_modes
from bitfold.hashers.propagation.smoothing import leading_directions, propagate, random_walk
from bitfold.hashers.stages.link_shares import link_shares


def test_propagation_agrees_with_the_dense_recurrence():
    rng = np.random.default_rng(0)
    links = np.triu(rng.random((30, 30)) < 0.1, 1)
    links = links | links.T
    start = rng.standard_normal((30, 70), np.float32)
    steps = (links + np.eye(30)) / np.maximum(links.sum(axis=0), 1) ** 0.25
    expected = start
    for _ in range(10):
        expected = 0.9 * (steps / steps.sum(axis=1, keepdims=True)) @ expected + 0.1 * start
    spread = propagate(random_walk(sparse.csr_array(links)), start.copy(), 0.1, 1)
    np.testing.assert_allclose(spread, expected, atol=1e-5)


def test_shares_ignore_units_and_shun_hubs():
    links = sparse.csr_array([[0, 0, 0], [1e-200, 9e-200, 0], [1e308, 0, 1e308], [0, 0, 7]])
    expected = [[0, 0, 0], [0.2, 0.6, 0], [1 / 1.51, 0, 0.01 / 1.51], [0, 0, 0.01 / 0.51]]
    found = link_shares(links, np.array([1, 1, 10_000])).toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("n_strong", "most", "expected"), [(3, None, 24), (30, None, 30), (30, 7, 7)]
)
def test_the_strong_directions_are_kept(n_strong, most, expected):
    rng = np.random.default_rng(0)
    spread = rng.standard_normal((2000, 40), np.float32)
    spread[:, n_strong:] /= 10
    directions = leading_directions(spread, most, 0, rng)
    assert directions.shape == (2000, expected)
    np.testing.assert_allclose(np.linalg.norm(directions, axis=1), 1, rtol=1e-5)


def test_modes_draw_a_row_to_a_crowd_only_where_rows_gather():
    rng = np.random.default_rng(0)
    noise, row = rng.standard_normal((4000, 64), np.float32), np.zeros((1, 64), np.float32)
    row[0, :2] = 0.8, 0.6
    crowds = unit_rows(np.eye(64, dtype=np.float32)[np.arange(4000) % 4] + noise / 50)
    fourth = sparse.eye_array(4000, k=4, format="csr")
    assert find_modes(crowds, fourth, rng, 1)(row, 1)[0, 0] > 0.97
    np.testing.assert_allclose(find_modes(unit_rows(noise), fourth, rng, 1)(row, 1), row, atol=1e-6)
    # The graph joins only copies, so a crowd is many small kinds.
    twice, copies = np.vstack([crowds, crowds]), sparse.eye_array(8000, k=4000, format="csr")
    both_ways = sparse.csr_array(copies + copies.T)
    np.testing.assert_allclose(find_modes(twice, both_ways, rng, 1)(row, 1), row, atol=1e-6)
    # Half of the rows have no edge here, and nothing says that theirs is a small kind.
    assert find_modes(twice, copies, rng, 1)(row, 1)[0, 0] > 0.97
