import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from scipy.stats import ortho_group
from sklearn.exceptions import ConvergenceWarning

from bitfold.hashers.hsd.solve import beta_keeping, minimise


@settings(max_examples=15)
@given(st.integers(2, 40), st.integers(1, 12), st.sampled_from([1e-9, 1, 1e9]), st.booleans())
def test_the_optimum_is_the_closed_form(size, n_columns, unit, as_operator):
    n_columns = min(n_columns, size)
    values, vectors = np.linspace(0.7, 1.03, size), ortho_group.rvs(size, random_state=size)
    beta = beta_keeping(values, n_columns)
    assert np.sum(values < 2 * beta) == n_columns
    L = vectors * values @ vectors.T * unit
    H = minimise(
        aslinearoperator(L) if as_operator else L, n_columns, beta * unit, np.random.default_rng(0)
    )
    expected = vectors * np.maximum(0, 1 - values / (2 * beta)) @ vectors.T
    np.testing.assert_allclose(H @ H.T, expected, atol=2e-6)


def test_a_flat_spectrum_keeps_directions():
    beta = beta_keeping(np.ones(5), 2)
    assert np.linalg.matrix_rank(minimise(np.eye(5), 2, beta, np.random.default_rng(0))) == 2


def test_a_beta_that_leaves_no_direction_is_refused():
    with pytest.raises(ValueError, match="leaves no direction"):
        minimise(np.eye(5), 2, 0.49, np.random.default_rng(0))


def test_a_steep_spectrum_takes_as_many_steps_as_it_needs_or_warns():
    values = np.geomspace(1e-2, 1e2, 150)
    beta, rng = beta_keeping(values, 3), np.random.default_rng(0)
    H = minimise(np.diag(values), 3, beta, rng)
    np.testing.assert_allclose(H @ H.T, np.diag(np.maximum(0, 1 - values / (2 * beta))), atol=1e-3)
    with pytest.warns(ConvergenceWarning, match="after 20 steps"):
        minimise(np.diag(np.linspace(0.5, 1, 150)), 3, 0.4, rng, max_steps=20)
