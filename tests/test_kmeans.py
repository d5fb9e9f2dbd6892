import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from bitfold._common.kmeans import kmeans, nearest_centres


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@given(
    shape=st.tuples(st.integers(1, 60), st.integers(1, 9)),
    n_centres=st.integers(1, 70),
    convert=st.sampled_from([np.int8, np.float32, np.float64, sparse.csr_array]),
    seed=st.integers(0, 99),
)
def test_centres_are_distinct_and_the_means_of_their_rows(shape, n_centres, convert, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=shape)
    centres = kmeans(convert(X), n_centres, rng, n_steps=100)
    homes, centres = nearest_centres(convert(X), centres), dense(centres)
    distances = cdist(X, centres)
    np.testing.assert_allclose(distances[np.arange(len(X)), homes], distances.min(1), atol=1e-5)
    means = [X[homes == number].mean(axis=0) for number in range(len(centres))]
    np.testing.assert_allclose(centres, means, atol=1e-5)
    assert len(np.unique(centres, axis=0)) == len(centres) <= n_centres
    if n_centres >= len(X):
        assert len(centres) == len(np.unique(X, axis=0))


def test_threads_do_not_matter():
    X = np.random.default_rng(0).standard_normal((6000, 48), np.float32)
    one, three = (kmeans(X, 100, np.random.default_rng(0), n, n_steps=3) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_array_equal(nearest_centres(X, one, 1), nearest_centres(X, one, 3))


def test_nan_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        kmeans(np.array([[0.0], [np.nan]]), 2, np.random.default_rng(0))


def test_scikit_learn_is_not_imported():
    code = "import sys, bitfold._common.kmeans, bitfold.hashers; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
