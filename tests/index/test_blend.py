import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import bitfold
from bitfold import HSD, PropagationHash, VectorIndex, graph, hashers
from tests.index.oracle import assert_same, recall, true_distances

N = 1500
rng = np.random.default_rng(0)
KINDS = rng.integers(5, size=N)
X = np.maximum(rng.normal(size=(N, 40)) + 0.7 * rng.normal(size=(5, 40))[KINDS] - 0.5, 0)
ORDER = np.argsort(KINDS)
LINKS = graph.from_edges(np.tile(ORDER[:-9], 2), np.r_[ORDER[1:-8], ORDER[9:]], ids=np.arange(N))

forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
methods = pytest.mark.parametrize("method", [PropagationHash, HSD])


def fitted(method, form):
    return VectorIndex(method(64, random_state=0), "blend").fit(form(X), graph=LINKS)


def joined(blend):
    return np.hstack([blend.learned, sparse.csr_array(blend.features).toarray()])


@forms
@methods
def test_it_ranks_by_the_cosine_of_the_joined_rows(method, form, tmp_path):
    index, Q = fitted(method, form), form(X[:60] * rng.random((60, 40)))
    hasher = index.hasher
    trained = getattr(hasher, "projections_", hasher.project(form(X)))
    rows = joined(hashers.blend_training_rows(hasher, form(X), trained, LINKS)[0])
    expected = true_distances(
        joined(hashers.blend_rows(hasher, Q, hasher.project(Q))), rows, "cosine"
    )
    assert_allclose(index.search(Q, 10, recall=1).distances, np.sort(expected)[:, :10], atol=1e-5)
    assert recall(index.search(Q, 10).ids, expected) >= 0.95
    bitfold.save(index, tmp_path / "index")
    assert_same(bitfold.load(tmp_path / "index", mmap=True).search(Q, 10), index.search(Q, 10))


@forms
def test_it_finds_the_kind_and_the_links_better_than_the_cosine(form):
    def scores(index):
        found = index.neighbors(np.arange(N), 20).ids
        is_linked = np.take_along_axis((LINKS + LINKS.T).toarray(), found, axis=1) > 0
        return np.array([np.mean(KINDS[found] == KINDS[:, None]), is_linked.mean()])

    cosine = VectorIndex(rerank="cosine").fit(form(X))
    assert (scores(fitted(PropagationHash, form)) > scores(cosine) + 0.03).all()


@forms
@methods
def test_links_are_updated_without_the_vectors(method, form):
    index, other = fitted(method, form), fitted(method, form)
    before = index.neighbors([3], N).ids[0].tolist().index(700)
    index.update_links([3], [[700]])
    other.add(form(X[[3]]), [3], links=[[700]], replace=True)
    assert_same(index.neighbors([3], 50), other.neighbors([3], 50))
    assert index.neighbors([3], N).ids[0].tolist().index(700) < before / 5


@forms
def test_thresholds_are_on_the_vectors(form):
    found = fitted(PropagationHash, form).pairs(min_similarity=0.9, recall=1)
    assert len(found.left)
    assert_same(found, VectorIndex().fit(form(X)).pairs(min_similarity=0.9, recall=1))


def overlap(one, other):
    return np.mean([np.isin(a, b).mean() for a, b in zip(one, other, strict=True)])


@methods
def test_a_link_to_a_hub_leaves_a_query_much_as_it_was(method):
    star = graph.from_edges(np.zeros(N, int), np.arange(N), ids=np.arange(N))
    index = VectorIndex(method(64, random_state=0), "blend").fit(X, graph=LINKS + star)
    plain, linked = (index.search(X[:100], 10, links=links).ids for links in (None, [[0]] * 100))
    assert overlap(plain, linked) > 0.85


@pytest.mark.parametrize(
    ("method", "rerank"), [(PropagationHash, None), (PropagationHash, "blend"), (HSD, "blend")]
)
@pytest.mark.parametrize("hub", [0, N])
def test_a_hub_that_arises_in_an_add_does_not_gather_the_new_rows(method, rerank, hub):
    new = np.maximum(X[:800] + np.random.default_rng(1).normal(0, 0.5, (800, 40)), 0)

    def share_of_new_neighbours(links):
        index = VectorIndex(method(256, random_state=0), rerank).fit(X, graph=LINKS)
        index.add(new, links=links)
        return np.mean(index.neighbors(np.arange(N, N + 800), 10).ids >= N)

    assert share_of_new_neighbours([[hub]] * 800) < share_of_new_neighbours(None) + 0.1


def test_links_that_proved_to_be_noise_are_not_blended():
    noise = graph.from_edges(*np.random.default_rng(1).integers(N, size=(2, 3 * N)), n_rows=N)
    index = VectorIndex(PropagationHash(64, random_state=0), "blend").fit(X, graph=noise)
    assert index.hasher.link_weight_ == 0
    assert_same(index.search(X[:50], 10, links=[[7]] * 50), index.search(X[:50], 10))
    cosine = VectorIndex(rerank="cosine").fit(X)
    assert overlap(*(one.neighbors(np.arange(200), 10).ids for one in (index, cosine))) > 0.7


@pytest.mark.parametrize("rerank", [None, "blend"])
@pytest.mark.parametrize("given", [{}, {"y": KINDS}])
def test_one_untried_link_does_not_outweigh_the_features(rerank, given):
    clear = X + 2 * np.eye(5, 40)[KINDS]
    index = VectorIndex(PropagationHash(256, random_state=0), rerank).fit(clear, **given)
    strangers = [[np.argmax(kind != KINDS)] for kind in KINDS[:200]]
    found = index.search(clear[:200], 10, links=strangers).ids
    assert np.mean(KINDS[found] == KINDS[:200, None]) > 0.8


def test_updating_links_names_what_it_lacks():
    index = VectorIndex(PropagationHash(16, random_state=0)).fit(X, graph=LINKS)
    with pytest.raises(ValueError, match="update_links needs the vectors"):
        index.update_links([0], [[1]])
