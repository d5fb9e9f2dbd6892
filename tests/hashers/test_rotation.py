import numpy as np
import pytest
from scipy.stats import ortho_group

from bitfold.hashers.stages.rotation import fit_rotation


def noisy_cube(seed):
    rng = np.random.default_rng(seed)
    corners = rng.choice([-1.0, 1.0], (3000, 16)) + 0.2 * rng.standard_normal((3000, 16))
    return corners @ ortho_group.rvs(16, random_state=seed)


def loss(embedding, seed, n_iterations):
    rotated = embedding @ fit_rotation(embedding, 16, np.random.default_rng(seed), n_iterations)
    return np.square(np.sign(rotated) - rotated).sum(axis=1).mean()


def test_the_loss_never_rises():
    losses = [loss(noisy_cube(0), 1, n_iterations) for n_iterations in range(25)]
    assert losses[0] == pytest.approx(6.2, abs=0.3)
    assert np.all(np.diff(losses) < 1e-5)


def test_a_rotated_cube_is_recovered():
    assert np.median([loss(noisy_cube(seed), seed + 10, 50) for seed in range(5)]) < 0.7


@pytest.mark.parametrize(
    ("n_dimensions", "n_bits"),
    [(1, 9), (5, 64), (12, 12), (20, 3), (200, 200), (200, 230), (230, 200)],
)
@pytest.mark.parametrize("n_rows", [10, 1000])
def test_the_rotation_is_orthonormal(n_rows, n_dimensions, n_bits):
    rng = np.random.default_rng(0)
    rotation = fit_rotation(rng.standard_normal((n_rows, n_dimensions)), n_bits, rng, 3)
    assert rotation.shape == (n_dimensions, n_bits)
    np.testing.assert_allclose(np.linalg.svd(rotation, compute_uv=False), 1, atol=1e-5)
