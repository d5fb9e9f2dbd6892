import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from bitfold.hashers.manifold.cells import Cells, build_cells


@given(st.integers(1, 140), st.integers(1, 40), st.integers(1, 12), st.integers(0, 99))
def test_one_cell_is_exact(simd_level, n_points, n_dimensions, k, seed):
    rng = np.random.default_rng(seed)
    # Small integers make every distance exact, and many of them equal.
    points, queries = (
        rng.integers(-3, 4, (n, n_dimensions)).astype(np.float32) for n in (n_points, 9)
    )
    k = min(k, n_points)
    distances, rows = build_cells(points, True, rng, 1)[0].search(queries, k, 1)
    truth = cdist(queries, points)
    np.testing.assert_array_equal(rows, truth.argsort(axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(distances, np.sort(truth, axis=1)[:, :k], rtol=1e-6)


def test_many_cells_find_nearly_all_neighbours_and_every_point_itself(simd_level):
    rng = np.random.default_rng(0)
    points, queries = (rng.standard_normal((n, 8), np.float32) for n in (8000, 200))
    cells, order = build_cells(points, False, rng, 2)
    assert len(cells.offsets) > 50
    found = order[cells.search(queries, 5, 2)[1]]
    assert np.mean(found == cdist(queries, points).argsort(axis=1)[:, :5]) > 0.95
    np.testing.assert_array_equal(order[cells.search(points, 1, 2)[1][:, 0]], np.arange(8000))


@pytest.mark.parametrize("offsets", [[0, 33], [1, 5], [0, 5, 3], [0], [], [0, -1]])
def test_offsets_from_a_damaged_file_are_refused(offsets):
    points = np.ones((5, 2), np.float32)
    sound = build_cells(points, True, np.random.default_rng(0), 1)[0]
    with pytest.raises(ValueError, match="do not fit"):
        Cells(sound.points, sound.centres, np.array(offsets, np.int64)).search(points, 1, 1)
