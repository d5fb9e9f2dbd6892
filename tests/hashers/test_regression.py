import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.linear_model import Ridge

from bitfold.hashers.stages.centring import centre
from bitfold.hashers.stages.pca import fit_pca
from bitfold.hashers.stages.regression import fit_regression


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_linear_part_agrees_with_scikit_learn(container):
    rng = np.random.default_rng(0)
    X = rng.random((200, 30)) * (rng.random((200, 30)) < 0.3)
    targets = (X @ rng.standard_normal((30, 3)) + 5).astype(np.float32)
    model = fit_regression(container(X), centre(container(X), rng), targets, rng)
    expected = Ridge(alpha=3 * X.var(axis=0).sum()).fit(X, targets).predict(X)
    np.testing.assert_allclose(model(container(X), 1), expected, atol=0.03)


def test_the_kernel_part_separates_rings():
    rng = np.random.default_rng(0)
    X, y = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    targets, kernel_input = y[:300, None].astype(np.float32), fit_pca(X[:300], 2, rng).map
    model = fit_regression(X[:300], centre(X[:300], rng), targets, rng, kernel_input)
    np.testing.assert_array_equal(model(X[300:], 1)[:, 0] > 0.5, y[300:])
