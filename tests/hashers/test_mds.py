import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from bitfold.hashers.manifold.mds import fit_mds


@given(st.sampled_from([8, 60, 300]), st.integers(1, 6), st.integers(0, 99))
def test_recovers_euclidean_points_and_no_dimension_more(n_landmarks, n_dimensions, seed):
    rng = np.random.default_rng(seed)
    landmarks, others = (rng.normal(size=(n, n_dimensions)) for n in (n_landmarks, 20))
    scaling = fit_mds(cdist(landmarks, landmarks, "sqeuclidean"), 10, rng)
    placed = scaling(cdist(others, landmarks, "sqeuclidean"))
    assert placed.shape == others.shape
    np.testing.assert_allclose(pdist(placed), pdist(others), atol=1e-3)


def test_negative_eigenvalues_are_left_out():
    # Arcs on a circle have one positive pair of eigenvalues for each odd frequency.
    steps = np.abs(np.subtract.outer(np.arange(12), np.arange(12)))
    squares = np.minimum(steps, 12 - steps) ** 2.0
    placed = fit_mds(squares, 12, np.random.default_rng(0))(squares)
    assert placed.shape == (12, 6)
    assert np.isfinite(placed).all()
