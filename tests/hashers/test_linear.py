import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bitfold._common.arrays import multiply
from bitfold.hashers.stages.linear_map import LinearMap

sizes = st.tuples(st.integers(0, 110), st.integers(1, 70), st.integers(1, 140))


def random_problem(n_rows, n_features, n_outputs):
    rng = np.random.default_rng(n_rows)
    X = rng.integers(0, 100, (n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.5)
    weights = rng.standard_normal((n_features, n_outputs))
    return X, LinearMap(rng.random(n_features) * 50, weights, 0.01)


@given(sizes, st.sampled_from(["f4", "f8", "u1", "i2", "f2", ">f4", "csr4", "csr8"]))
def test_map_agrees_with_numpy(simd_level, size, kind):
    X, linear = random_problem(*size)
    rows = sparse.csr_array(X.astype(f"f{kind[3]}")) if "csr" in kind else X.astype(kind)
    values = linear(rows)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, (X - linear.mean) * 0.01 @ linear.weights, atol=2e-5)
    np.testing.assert_array_equal(linear(rows, packed=True), np.packbits(values > 0, axis=1))


@given(sizes, st.sampled_from([1, 5, 13]))
def test_a_row_maps_to_the_same_bits_in_any_batch(simd_level, size, batch):
    X, linear = random_problem(*size)
    X = X.astype(np.float32)
    whole = linear(X)
    for start in range(0, len(X), batch):
        np.testing.assert_array_equal(
            linear(X[start : start + batch]), whole[start : start + batch]
        )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_threads_do_not_change_the_result(container):
    X, linear = random_problem(5000, 100, 64)
    X = container(X.astype(np.float32))
    np.testing.assert_array_equal(linear(X, n_threads=3), linear(X, n_threads=1))


@given(sizes)
def test_sparse_product_agrees_with_scipy(simd_level, size):
    X, linear = random_problem(*size)
    X = sparse.csr_array(X.astype(np.float32))
    np.testing.assert_allclose(multiply(X, linear.weights, 2), X @ linear.weights, atol=1e-3)


@pytest.mark.parametrize("n_outputs", [3, 14, 64, 70, 140])
def test_a_sparse_product_gives_a_row_the_same_alone_as_among_many(simd_level, n_outputs):
    X, linear = random_problem(200, 30, n_outputs)
    X = sparse.csr_array(X.astype(np.float32))
    whole = multiply(X, linear.weights, 2)
    np.testing.assert_allclose(whole, X @ linear.weights, atol=1e-3)
    np.testing.assert_array_equal(multiply(X[:2], linear.weights, 2), whole[:2])


def test_bits_are_packed_within_rows_with_the_first_one_highest(simd_level):
    positive = LinearMap(np.zeros(10), np.eye(10))(np.ones((2, 10)), packed=True)
    assert positive.tolist() == [[255, 192], [255, 192]]
    first = LinearMap(np.zeros(8), np.eye(8))(np.array([[1.0] + 7 * [-1.0]]), packed=True)
    assert first.tolist() == [[128]]


@pytest.mark.parametrize("n_rows", [1, 50])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e300, "too large")]
)
def test_values_that_cannot_be_mapped_are_refused_even_under_zero_weights(n_rows, value, message):
    X = np.ones((n_rows, 3))
    X[-1, 1] = value
    with pytest.raises(ValueError, match=message):
        LinearMap(np.zeros(3), np.zeros((3, 40)))(X, packed=True)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_means", "shape"), [(2, (3, 8)), (3, (2, 8)), (2, (2, 8)), (3, (3,))])
def test_a_map_with_wrong_shapes_is_refused(container, n_means, shape):
    with pytest.raises(ValueError):
        LinearMap(np.zeros(n_means), np.ones(shape))(container(np.ones((4, 3))))
