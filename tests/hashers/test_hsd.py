import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import laplacian

from bitfold import HSD, ITQ
from bitfold.hashers.stages.affinity import similarity_graph


def hsd(n_bits=32, **parameters):
    return HSD(n_bits, random_state=0, **parameters)


def metric(hasher):
    """H H', which the rotation leaves as it is."""
    weights = hasher.map_.weights.astype(float)
    return weights @ weights.T


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_literal_form_solves_the_papers_problem(planted, container):
    problem = planted(n_features=8, n_rows=120)
    X, W = problem.X, (problem.graph + problem.graph.T).toarray()
    np.fill_diagonal(W, 0)
    S = similarity_graph(X, np.random.default_rng(0)).toarray()
    values, vectors = np.linalg.eigh(X.T @ laplacian(W / W[W > 0].mean() + 0.5 * S) @ X)
    hasher = hsd(3, alpha=0.5, beta=values[4], whiten=False).fit(container(X), graph=problem.graph)
    expected = vectors[:, :3] * (1 - values[:3] / (2 * values[4])) @ vectors[:, :3].T
    np.testing.assert_allclose(metric(hasher), expected, atol=1e-4)


def test_labels_act_as_the_graph_of_shared_labels(planted):
    X = planted(n_features=8, n_rows=120).X
    Y = np.c_[X[:, 0] > 0, X[:, 1] > 0.5, X[:, 2] > 1].astype(float)
    W = Y @ Y.T - np.diag(Y.sum(axis=1))
    unit = W[W > 0].mean()  # A graph is scaled to a mean weight of 1.
    by_labels = hsd(3, alpha=unit, beta=1e4 * unit, whiten=False).fit(X, Y)
    by_links = hsd(3, alpha=1, beta=1e4, whiten=False).fit(X, graph=W)
    np.testing.assert_allclose(metric(by_labels), metric(by_links), atol=1e-4)


def test_shared_labels_are_never_formed():
    X = np.random.default_rng(0).standard_normal((20_000, 4))
    tracemalloc.start()
    hsd().fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_directed_link_counts_both_ways(planted):
    problem = planted(n_rows=300)
    codes = [hsd().fit_transform(problem.X, graph=W) for W in (problem.graph, problem.graph.T)]
    np.testing.assert_array_equal(*codes)


def test_links_and_labels_improve_on_features(planted):
    problem = planted(separation=2)
    plain = problem.precision(problem.fit_links(ITQ(32, random_state=0)))
    assert problem.precision(problem.fit_links(hsd())) > plain + 0.1
    assert problem.precision(problem.fit_labels(hsd())) > plain + 0.1


@pytest.mark.parametrize("n_features", [2, 16, 60])
@pytest.mark.parametrize("n_bits", [16, 128])
def test_noise_and_few_labels_cost_little(planted, n_features, n_bits):
    problem = planted(n_features, degree=60, homophily=0)
    floor = problem.precision(problem.fit_links(ITQ(n_bits, random_state=0))) - 0.04
    assert problem.precision(problem.fit_links(hsd(n_bits))) > floor
    assert problem.precision(problem.fit_labels(hsd(n_bits), one_in=23)) > floor


def test_a_sampled_similarity_graph_costs_little(planted):
    problem = planted(n_rows=6000, homophily=0.3)
    sampled, whole = (problem.fit_links(hsd(max_similarity_rows=n)) for n in (2000, None))
    assert problem.precision(sampled) > problem.precision(whole) - 0.02


@pytest.mark.parametrize(
    "parameter",
    [
        {"alpha": -1},
        {"alpha": 0},
        {"alpha": "high"},
        {"beta": 0},
        {"beta": 1e-3},
        {"n_components": 0},
        {"n_neighbors": 0},
        {"whiten": "no"},
        {"max_similarity_rows": 1},
    ],
)
def test_bad_parameters_are_named(planted, parameter):
    with pytest.raises((ValueError, TypeError), match=next(iter(parameter))):
        hsd(**parameter).fit(planted(n_rows=60).X)


def test_precision_on_cora(public):
    problems = [public("cora", seed) for seed in range(3)]
    assert np.mean([p.precision(p.fit_links(hsd()), k=100) for p in problems]) > 0.575
