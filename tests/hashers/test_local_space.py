import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from bitfold.hashers.manifold.local_space import fit_local_space


def small_clusters(n_columns, power):
    """2,000 rows in 250 clusters, whose variances fall by this power of the column's number."""
    X, _ = make_blobs(2000, n_columns, centers=250, cluster_std=3, random_state=0)
    return X * np.arange(1, n_columns + 1) ** (-power / 2)


def count_dimensions(X):
    return fit_local_space(X, np.arange(len(X)), np.random.default_rng(0), 1)[1].shape[1]


def test_a_slowly_falling_spectrum_gets_four_fifths_of_its_variance():
    X = small_clusters(384, 0.5)
    assert count_dimensions(X) == PCA(0.8).fit(X).n_components_ > 100


def test_a_steep_spectrum_gets_few_dimensions():
    assert count_dimensions(small_clusters(256, 2)) == 36


def test_a_spectrum_too_long_to_hold_gets_few_dimensions():
    X = small_clusters(600, 0) + np.random.default_rng(0).normal(0, 6, (2000, 600))
    assert count_dimensions(X) == 36


@pytest.mark.parametrize("n_copies", [1, 4])
def test_noise_around_a_few_clusters_gets_no_more_dimensions(n_copies):
    X, _ = make_blobs(2000 // n_copies, 128, centers=20, cluster_std=18, random_state=0)
    assert count_dimensions(X.repeat(n_copies, axis=0)) == 36
