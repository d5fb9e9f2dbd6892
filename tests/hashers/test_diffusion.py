import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from bitfold import DiffusionHash, graph
from bitfold._common.arrays import unit_rows
from bitfold.hashers.manifold.walks import diffusion_map, refine_layout
from bitfold.hashers.stages.affinity import random_walk

DIGITS = load_digits().data.astype(np.float32)


def test_the_map_approximates_the_overlap_of_walks():
    points = DIGITS[:300]
    walk = random_walk(*graph.knn(points, 8))
    np.testing.assert_allclose(walk.sum(axis=1), 1, rtol=1e-5)
    layout, time = diffusion_map(walk, points[:, :1], 64, 10, np.random.default_rng(0), 1)
    ends = np.linalg.matrix_power(0.8 * walk.toarray() + 0.2 * np.eye(300), 10)
    overlap = unit_rows(ends - ends.mean(axis=0))
    overlap = unit_rows(overlap - overlap.mean(axis=0))
    assert time == 10
    assert np.abs(layout @ layout.T - overlap @ overlap.T).mean() < 0.04


@pytest.mark.parametrize("n_columns", [3, 16, 21])
def test_refinement_parts_groups_that_a_stray_edge_joins(simd_level, n_columns):
    rng = np.random.default_rng(0)
    points, groups = make_blobs(200, 10, centers=2, random_state=0)
    distances, rows = graph.knn(points, 8)
    rows[0, -1] = np.flatnonzero(groups != groups[0])[0]
    start = unit_rows(rng.standard_normal((200, n_columns), np.float32))
    layout = refine_layout(random_walk(distances, rows), start, 300, rng, 1)
    np.testing.assert_allclose(np.linalg.norm(layout, axis=1), 1, rtol=1e-5)
    nearest = cdist(layout, layout).argsort(axis=1)[:, 1:21]
    assert np.mean(groups[nearest] == groups[:, None]) > 0.95


def test_larger_graphs_get_longer_walks():
    small, large = (DiffusionHash(random_state=0).fit(DIGITS[:n]) for n in (100, 1797))
    assert small.diffusion_time_ < large.diffusion_time_


def test_parameters_shape_the_embedding():
    hasher = DiffusionHash(n_components=5, diffusion_time=7, linear_weight=0, random_state=0)
    embedding = hasher.fit(DIGITS[:200]).embed(DIGITS[:200])
    assert hasher.diffusion_time_ == 7
    assert np.linalg.matrix_rank(embedding) == 5 + 10


@pytest.mark.parametrize(
    "parameters", [{"n_components": 0}, {"diffusion_time": 0}, {"n_refinements": -1}]
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        DiffusionHash(**parameters).fit(np.eye(6))
