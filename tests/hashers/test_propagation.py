import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from bench import synthetic
from bitfold import HSD, ITQ, PropagationHash, hamming, metrics
from bitfold.hashers.propagation.neighbors import neighbor_graph
from bitfold.hashers.propagation.training import Training


def propagation(n_bits=32, **parameters):
    return PropagationHash(n_bits, random_state=0, **parameters)


@pytest.fixture(scope="module", params=[12, 26, 70])
def linked(planted, request):
    """A hasher with fewer bits than dimensions, as many, or more; queries; and their links."""
    problem = planted(n_rows=600)
    hasher = problem.fit_links(propagation(request.param, n_components=14, link_weight=1))
    return hasher, problem.X[:60], problem.graph[:60, 60:]


def test_codes_are_the_signs_of_the_projections(linked):
    hasher, queries, links = linked
    assert hasher.projections_.shape == (540, hasher.n_bits)
    np.testing.assert_array_equal(hasher.codes_, np.packbits(hasher.projections_ > 0, axis=1))
    codes = np.packbits(hasher.project(queries, links=links) > 0, axis=1)
    np.testing.assert_array_equal(hasher.transform(queries, links=links), codes)


def test_only_linked_queries_move_and_not_with_their_batch_or_units(linked):
    hasher, queries, links = linked
    projections = hasher.project(queries, links=links)
    moved = np.any(projections != hasher.project(queries), axis=1)
    np.testing.assert_array_equal(moved, links.sum(axis=1) > 0)
    np.testing.assert_array_equal(hasher.project(queries[7:8], links=links[7:8]), projections[7:8])
    np.testing.assert_allclose(hasher.project(queries, links=links * 1e-30), projections, atol=1e-5)


def test_links_may_name_their_own_targets(linked):
    hasher, queries, links = linked
    used = np.unique(links.indices)
    projections = hasher.project(queries, links=links[:, used], targets=hasher.projections_[used])
    np.testing.assert_allclose(projections, hasher.project(queries, links=links), atol=1e-4)


def test_bad_links_are_refused(linked):
    hasher, queries, links = linked
    for arguments, message in [
        ({"links": links[:, 1:]}, "links must have shape"),
        ({"links": -links}, "negative"),
        ({"targets": hasher.projections_}, "without links"),
        ({"links": links, "targets": hasher.projections_[:, 1:]}, "targets has"),
    ]:
        with pytest.raises(ValueError, match=message):
            hasher.transform(queries, **arguments)


def test_links_help_in_training_and_again_in_a_query(planted):
    problem = planted(separation=2)
    hasher = problem.fit_links(propagation())
    assert (
        problem.precision(hasher)
        > problem.precision(problem.fit_links(HSD(32, random_state=0))) + 0.05
    )
    assert problem.precision(hasher, with_links=True) > problem.precision(hasher) + 0.1


@pytest.mark.parametrize("n_bits", [32, 256])
def test_a_training_row_that_is_encoded_again_keeps_its_neighbours(planted, n_bits):
    problem = planted()
    hasher = propagation(n_bits).fit(problem.X, graph=problem.graph)
    links = problem.graph + problem.graph.T
    links.setdiag(0)
    again = hasher.transform(problem.X, links=links)
    before, after = (
        hamming.topk(codes, hasher.codes_, 10).rows for codes in (hasher.codes_, again)
    )
    assert (before[:, :, None] == after[:, None]).any(axis=2).mean() > 0.85


def test_the_bits_fit_the_rows_as_they_have_settled():
    rng = np.random.default_rng(0)
    y = synthetic.classes(6000, rng)
    X, graph = synthetic.embeddings(y, rng), synthetic.links(y[500:], rng)
    hasher = propagation(64).fit(X[500:], graph=graph)
    queries = hasher.transform(X[:500])
    assert metrics.precision_at_k(queries, hasher.codes_, y[:500], y[500:], k=30) > 0.86


def test_a_hub_does_not_decide_a_code(planted):
    problem = planted()
    graph = problem.graph.tolil()
    graph[0, 1:] = 1
    hasher = propagation(128).fit(problem.X, graph=graph)
    assert hasher.count_links(hasher.projections_[:1]) == pytest.approx(1199, rel=1e-3)

    def moved(target):
        links = np.zeros((100, 1200))
        links[:, target] = 1
        rows = problem.X[100:200]
        return np.unpackbits(hasher.transform(rows, links=links) ^ hasher.transform(rows)).mean()

    assert moved(0) < moved(1) / 3


def test_texts_are_joined_by_their_words_and_empty_ones_to_none():
    rng = np.random.default_rng(0)
    X = normalize(rng.random((80, 50)) * (rng.random((80, 50)) < 0.3))
    X[:5] = 0
    rows = sparse.csr_array(X)
    found = neighbor_graph(Training(rows, rng, 1), rows).toarray()
    nearest = np.pad(kneighbors_graph(X[5:], 10, metric="cosine").toarray(), (5, 0))
    np.testing.assert_array_equal(found, np.choose((nearest + nearest.T).astype(int), [0, 1, 25]))


def test_large_input_without_links_learns_from_a_sample(planted, monkeypatch):
    problem = planted(n_rows=2400, separation=4)
    whole = problem.precision(propagation().fit(problem.X[240:]))
    monkeypatch.setattr("bitfold.hashers.propagation.neighbors._MAX_ROWS", 1000)
    assert problem.precision(propagation().fit(problem.X[240:])) > whole - 0.02


def test_links_alone_find_communities(planted):
    problem = planted(n_features=2, separation=0, degree=12, homophily=0.9)
    assert problem.precision(problem.fit_links(propagation()), with_links=True) > 0.8


@pytest.mark.parametrize("homophily", [0, 0.1, 0.3])
@pytest.mark.parametrize("n_features", [2, 40])
def test_dense_noisy_links_do_no_harm(planted, homophily, n_features):
    problem = planted(n_features, degree=60, homophily=homophily)
    hasher = problem.fit_links(propagation())
    plain = problem.precision(problem.fit_links(ITQ(32, random_state=0)))
    assert problem.precision(hasher) > plain - 0.04
    assert problem.precision(hasher, with_links=True) > problem.precision(hasher) - 0.02
    assert homophily or hasher.link_weight_ == 0


@pytest.mark.parametrize("degree", [10, 40])
def test_communities_that_ignore_the_features_do_not_erase_them(planted, degree):
    problem = planted(16, n_classes=7, n_rows=2100, separation=4)
    problem.graph = planted(n_classes=20, n_rows=2100, degree=degree).graph
    hasher = problem.fit_links(propagation())
    plain = problem.precision(problem.fit_links(ITQ(32, random_state=0)))
    assert hasher.trust_ < 0.1
    assert problem.precision(hasher) > plain - 0.04


def test_more_communities_get_more_dimensions(planted):
    problem = planted(100, n_classes=40, n_rows=3000, separation=5, degree=12)
    chosen, few = (problem.fit_links(propagation(64, n_components=n)) for n in ("auto", 14))
    assert problem.precision(chosen) > problem.precision(few) + 0.03


@pytest.mark.parametrize("one_in", [1, 7, 49])
def test_labels_help_however_few(planted, one_in):
    problem = planted()
    plain = problem.precision(problem.fit_links(ITQ(32, random_state=0)))
    assert problem.precision(problem.fit_labels(propagation(), one_in)) > plain + 0.05


def test_classes_may_outnumber_the_dimensions(planted):
    problem = planted(30, n_classes=300, n_rows=3000, separation=9)
    assert problem.precision(problem.fit_labels(propagation(64)), k=5) > 0.8


def test_rows_that_share_more_labels_are_nearer(planted):
    X = planted(n_rows=300).X
    labels = np.tile([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], (100, 1))
    bits = np.unpackbits(propagation(128).fit(X, sparse.csr_array(labels)).codes_, axis=1)
    distances = (bits[0] != bits[[3, 1, 2]]).sum(axis=1)
    assert distances[0] < distances[1] < distances[2]


def test_a_small_graph_is_trusted_without_a_trial():
    y = np.arange(20) % 2
    X = np.random.default_rng(0).standard_normal((20, 5))
    codes = propagation().fit(X, graph=y[:, None] == y).codes_
    assert metrics.precision_at_k(codes, codes, y, y, k=10) > 0.9


@pytest.mark.parametrize(
    "parameter", [{"n_components": 0}, {"feature_weight": -1}, {"link_weight": "high"}]
)
def test_bad_parameters_are_named(planted, parameter):
    with pytest.raises((ValueError, TypeError), match=next(iter(parameter))):
        propagation(**parameter).fit(planted(n_rows=60).X)


@pytest.fixture(scope="module")
def on_cora(public):
    """The precision of queries without their links, and with them. A seed moves it by 0.002."""
    fitted = [
        (problem, problem.fit_links(PropagationHash(32, random_state=seed)))
        for problem in (public("cora", split) for split in range(5))
        for seed in range(8)
    ]
    return [np.mean([p.precision(h, linked, k=100) for p, h in fitted]) for linked in (False, True)]


def test_precision_on_cora(on_cora):
    assert on_cora[0] > 0.64
    assert on_cora[1] > on_cora[0] + 0.03


def test_precision_on_cora_with_links(on_cora):
    assert on_cora[1] > 0.71


def test_precision_on_text_without_links(public):
    problem = public("news20", 0)
    assert problem.precision(propagation().fit(problem.X[1000:]), k=100) > 0.67


def test_precision_on_scene(public):
    problem = public("scene", 0)
    assert problem.precision(problem.fit_labels(propagation()), k=100) > 0.79
