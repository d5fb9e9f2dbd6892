import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bitfold
from bitfold import metrics
from bitfold.evaluation import SCORES, average, with_exact

N = 200
X = np.column_stack([np.arange(N), np.random.default_rng(0).standard_normal((N, 16))])
Y = (X[:, 1] > 0) + 2 * (X[:, 2] > 0)
W = sparse.random_array((N, N), density=0.02, format="csr", random_state=1)


@pytest.fixture
def spy():
    """A hasher with no base class, which records what it sees. Column 0 names a row."""

    class Spy:
        n_bits = 0
        random_state = None

        def fit(self, X, y=None, graph=None):
            Spy.base, Spy.y, Spy.graph = X[:, 0].astype(int), y, graph
            Spy.seed = self.random_state

        def transform(self, X, links=None):
            Spy.queries, Spy.links = X[:, 0].astype(int), links
            return np.packbits(X[:, 1 : 1 + self.n_bits] > 0, axis=1)

    return Spy()


def run(hasher, *args, **options):
    (row,) = bitfold.evaluate(
        {"spy": hasher}, *args, **{"bits": 8, "seeds": [3], "k": 10} | options
    )
    return row


def codes(rows):
    return np.packbits(X[rows, 1:9] > 0, axis=1)


def test_queries_are_the_first_tenth_of_a_shuffle_and_never_trained_on(spy):
    row = run(spy, X, Y)
    queries, base = np.split(np.random.default_rng(3).permutation(N), [20])
    assert (spy.queries.tolist(), spy.base.tolist()) == (queries.tolist(), base.tolist())
    expected = metrics.summarize(codes(queries), codes(base), Y[queries], Y[base], k=10)
    assert [row[score] for score in SCORES] == list(expected[:4])
    assert (spy.seed, spy.n_bits) == (3, 0)


def test_sizes_can_be_chosen_and_default_queries_are_capped(spy):
    run(spy, X, Y, n_queries=50, n_base=70)
    assert [*spy.queries, *spy.base] == np.random.default_rng(3).permutation(N)[:120].tolist()
    run(spy, np.tile(X, (60, 1)), np.tile(Y, 60))
    assert len(spy.queries) == 1000


@pytest.mark.parametrize(
    ("graph", "train_on", "sees"),
    [(None, "auto", ""), (W, "auto", "graph"), (W, "features", ""), (W, "labels", "y")],
)
def test_a_hasher_sees_only_what_it_is_meant_to(spy, graph, train_on, sees):
    run(spy, X, Y, graph, train_on=train_on)
    assert spy.links is None
    assert spy.y is None if sees != "y" else np.array_equal(spy.y, Y[spy.base])
    if sees == "graph":
        assert np.array_equal(spy.graph.toarray(), W.toarray()[np.ix_(spy.base, spy.base)])
    else:
        assert spy.graph is None


def test_queries_can_bring_their_links_in_both_directions(spy):
    run(spy, X, Y, W, query_links=True)
    assert np.allclose(spy.links.toarray(), (W + W.T).toarray()[np.ix_(spy.queries, spy.base)])


@pytest.mark.parametrize("query_links", [False, True])
def test_without_labels_the_links_that_were_not_given_are_to_be_found(spy, query_links):
    row = run(spy, X, graph=W, query_links=query_links)
    hidden = (W + W.T).toarray()[np.ix_(spy.queries, spy.base)]
    if query_links:
        assert spy.links.nnz
        hidden -= spy.links.toarray()
    assert hidden.any(axis=1).all()
    expected = metrics.recall_at_k(
        codes(spy.queries), codes(spy.base), sparse.csr_array(hidden), 10
    )
    assert row["recall_at_k"] == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("queries", [None, X[:30] + 1e-3])
def test_with_features_alone_the_true_neighbors_are_to_be_found(spy, metric, queries):
    row = run(spy, X, queries=queries, n_true=3, metric=metric)
    assert len(spy.base) == (180 if queries is None else N)
    rows = X[spy.queries] if queries is None else queries
    nearest = np.argsort(cdist(rows, X[spy.base], metric), axis=1)[:, :3]
    assert row["recall_at_k"] == metrics.recall_at_k(spy_codes(rows), codes(spy.base), nearest, 10)


def spy_codes(rows):
    return np.packbits(rows[:, 1:9] > 0, axis=1)


def test_given_queries_take_their_own_truth(spy):
    assert run(spy, X, queries=X[:5], true_rows=np.arange(5)[:, None])["recall_at_k"] == 1
    row = run(spy, X, Y, queries=X[:5], query_labels=Y[:5])
    assert row["precision_at_k"] == metrics.precision_at_k(
        codes(range(5)), spy_codes(X), Y[:5], Y, 10
    )


def test_unlabelled_rows_stay_in_the_base(spy):
    partly = np.where(np.arange(N) % 2, Y, -1)
    run(spy, X, partly)
    assert len(spy.queries) == 10 and (partly[spy.queries] >= 0).all() and len(spy.base) == 190


def test_the_base_is_the_learned_codes_if_there_are_any(spy):
    spy.codes_ = np.zeros((180, 1), np.uint8)
    row = run(spy, X, Y)
    assert row["precision_at_k"] == pytest.approx((Y[spy.queries, None] == Y[spy.base]).mean())


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("kind", [bitfold.CMFH, bitfold.PropagationHash])
def test_a_pipeline_gets_the_length_the_graph_and_the_queries_links(kind, routing):
    hasher = kind()
    plain = run(hasher, X, Y, W, query_links=True)["mean_average_precision"]
    for steps in ([hasher], [FunctionTransformer(), make_pipeline(FunctionTransformer(), hasher)]):
        with sklearn.config_context(enable_metadata_routing=routing):
            piped = run(make_pipeline(*steps), X, Y, W, query_links=True)
        assert piped["mean_average_precision"] == plain


def test_a_pipeline_that_caches_is_fitted(tmp_path):
    plain, cached = (
        run(make_pipeline(StandardScaler(), bitfold.ITQ(), memory=memory), X, Y)
        for memory in (None, str(tmp_path))
    )
    assert cached["precision_at_k"] == plain["precision_at_k"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("labels", [Y, X[:, 1:4] > 0.3], ids=["classes", "matrix"])
def test_exact_search_is_scored_as_brute_force_is(spy, metric, form, labels):
    rows = X[:, 1:] * X[:, 5:6]
    row = run(bitfold.LSH(), form(rows), labels, W, metric=metric, curves=True)
    queries, base = np.split(np.random.default_rng(3).permutation(N), [20])
    distances = cdist(rows[queries], rows[base], metric)
    top = np.argsort(distances, axis=1)[:, :10]
    hits = Y[queries, None] == Y[base] if labels is Y else labels[queries] @ labels[base].T
    found = np.take_along_axis(hits, top, 1).sum(axis=1)
    links = (W + W.T).toarray()[np.ix_(queries, base)] > 0
    precisions = [
        average_precision_score(*pair) if pair[0].any() else 0
        for pair in zip(hits, -distances, strict=True)
    ]
    assert row["exact_method"] == f"exact {metric}" and row["exact_near"] == 1
    assert row["exact_bits"] == 16 * (64 if form is np.asarray else 96)
    assert row["exact_precision_at_k"] == pytest.approx(found.mean() / 10)
    assert row["exact_recall_at_k"] == pytest.approx(np.mean(found / hits.sum(axis=1).clip(1)))
    assert row["exact_mean_average_precision"] == pytest.approx(np.mean(precisions))
    shares = np.take_along_axis(links, top, 1).sum(axis=1) / links.sum(axis=1)
    assert row["exact_links"] == pytest.approx(shares.mean())
    pooled = np.cumsum(hits.ravel()[np.argsort(distances, axis=None)])
    precision, recall, _ = row["exact_pooled_curve"]
    n_hits = np.rint(recall * hits.sum())
    n_pairs = np.rint(n_hits / precision).astype(int)
    assert (
        n_pairs[0] == 21
        and n_pairs[-1] == hits.size
        and np.array_equal(pooled[n_pairs - 1], n_hits)
    )


def test_near_and_links_of_codes_and_a_link_to_a_hub_does_not_count(spy):
    queries, base = np.split(np.random.default_rng(3).permutation(N), [20])
    graph = np.zeros((N, N))
    graph[base[0], [*queries, *base[1:82]]] = graph[[*queries[:5], *base[2:97]], base[1]] = 1
    graph[base[0], base[1]], graph[base[0], base[82]] = 0, 1
    graph[base[1], base[1]] = graph[queries[4], base[150]] = graph[base[151], queries[9]] = 1
    row = run(spy, X, Y, sparse.csr_array(graph), metric="cosine", n_true=4, k=40)
    nearest = np.argsort(cdist(X[queries], X[base], "cosine"), axis=1)[:, :4]
    assert row["near"] == metrics.recall_at_k(codes(queries), codes(base), nearest, 40)
    wanted = sparse.csr_array(([1] * 7, ([0, 1, 2, 3, 4, 4, 5], [1] * 5 + [150, 151])), (6, 180))
    assert row["links"] == metrics.recall_at_k(
        codes(queries[[0, 1, 2, 3, 4, 9]]), codes(base), wanted, 40
    )


def test_links_that_a_query_was_given_are_not_scored(spy):
    assert "links" not in run(spy, X, Y, W, query_links=True)
    row = run(spy, X, graph=W, query_links=True)
    assert row["links"] == row["recall_at_k"] and row["exact_links"] == pytest.approx(
        row["exact_recall_at_k"]
    )


def test_the_stronger_metric_stands_for_exact_search():
    rows, lengths = X[:, 1:4], np.exp(2 * X[:, 5:6])
    by_angle = run(bitfold.LSH(), rows * lengths, Y)
    by_length = run(bitfold.LSH(), rows, np.linalg.norm(rows, axis=1) > 1.5)
    assert (by_angle["exact_method"], by_length["exact_method"]) == (
        "exact cosine",
        "exact euclidean",
    )


def test_exact_search_gains_nothing_from_order_or_zeros_and_loses_nothing_to_rounding():
    classes = np.arange(1000) // 500
    tied = run(
        bitfold.LSH(),
        np.eye(1000),
        classes,
        queries=np.ones((3, 1000)),
        query_labels=[0] * 3,
        k=200,
    )
    assert 0.4 < tied["exact_precision_at_k"] < 0.6
    rows = np.array([[1, 3.0], [0, 0], [-1, 0]])  # The first has a cosine of only 0.32.
    row = run(bitfold.LSH(), rows, queries=[[1, 0]], true_rows=[[0]], metric="cosine", k=1)
    assert row["exact_recall_at_k"] == 1
    far = (X[:, 1:] + 1e5 * (np.arange(N) % 2)[:, None]).astype(np.float32)
    assert run(bitfold.LSH(), far)["exact_mean_average_precision"] == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_exact_search_does_not_depend_on_the_units(metric, form):
    rows = X[:, 1:].astype(np.float32)
    scores = {
        run(bitfold.LSH(), form(rows * 2.0**power), Y, metric=metric)[
            "exact_mean_average_precision"
        ]
        for power in (-100, 0, 100)
    }
    assert len(scores) == 1


def test_tables_end_with_one_row_of_exact_search():
    hashers = {"LSH": bitfold.LSH(), "ITQ": bitfold.ITQ()}
    rows = bitfold.evaluate(hashers, X, Y, W, bits=(4, 8), seeds=(0, 1), metric="cosine")
    *means, exact = average(rows)
    assert means == average(rows, exact=False) and len(means) == 4
    assert (exact["method"], exact["n_seeds"], list(exact)) == ("exact cosine", 2, list(means[0]))
    assert exact["links"] == np.mean([row["exact_links"] for row in rows[:2]])
    assert [row["seed"] for row in with_exact(rows)[8:]] == [0, 1]
    (alone,) = average(bitfold.evaluate({"LSH": bitfold.LSH()}, X, Y, W, 4, (0, 1), exact=False))
    assert "near" not in alone and alone["links"] == means[0]["links"]


def test_a_split_with_no_link_to_find_is_left_out_of_the_mean(spy):
    query, _, *_, other = np.random.default_rng(3).permutation(N)
    graph = sparse.csr_array(([1], ([query], [other])), (N, N))
    rows = bitfold.evaluate({"spy": spy}, X, Y, graph, 8, (3, 4), k=N)
    assert np.isnan(rows[1]["links"]) and [row["links"] for row in average(rows)] == [1, 1]


@pytest.mark.parametrize("flag", ["query_links", "curves", "exact", "verbose"])
def test_a_flag_is_true_or_false(spy, flag):
    with pytest.raises(TypeError, match=flag):
        run(spy, X, Y, W, **{flag: "no"})


def test_one_row_for_each_method_length_and_seed():
    digits, classes = load_digits(return_X_y=True)
    hashers = {"LSH": bitfold.LSH(), "ITQ": bitfold.ITQ()}
    labels = sparse.csr_array(np.eye(10)[classes])
    rows = bitfold.evaluate(hashers, sparse.csr_array(digits), labels, bits=(8, 32), seeds=(0, 1))
    keys = [(row["method"], row["bits"], row["seed"]) for row in rows]
    assert keys == [(m, b, s) for m in hashers for b in (8, 32) for s in (0, 1)]
    assert all(type(value) in (str, int, float) for row in rows for value in row.values())
    lsh_8, lsh_32, _, itq_32, _ = (row["precision_at_k"] for row in average(rows))
    assert lsh_8 < lsh_32 < itq_32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[1:]}, "y has 199 rows"),
        ({"y": np.c_[Y, Y]}, "^y is a matrix"),
        ({"y": np.where(Y, Y, np.nan)}, "^y contains NaN"),
        ({"graph": W[1:]}, "graph must have shape"),
        ({"train_on": "labels"}, "needs y"),
        ({"train_on": "graph"}, "needs graph"),
        ({"train_on": "links"}, "train_on must be one of"),
        ({"relevance": "labels"}, "needs y"),
        ({"relevance": "links"}, "needs graph"),
        ({"query_links": True}, "query_links needs"),
        ({"graph": sparse.csr_array((N, N))}, "no link"),
        ({"true_rows": [[0]]}, "true_rows needs queries"),
        ({"queries": X[:, :3]}, "queries has 3 features"),
        ({"queries": X, "n_base": 5}, "do not apply"),
        ({"n_queries": N}, "n_queries"),
        ({"y": np.full(N, -1)}, "too few"),
        ({"seeds": []}, "seeds is empty"),
        ({"bits": 0}, "bits"),
        ({"bits": 64}, "the output of Spy at n_bits=64 has 2 bytes"),
    ],
)
def test_bad_input_is_named(spy, options, message):
    with pytest.raises(ValueError, match=message):
        run(spy, X, **options)


@pytest.mark.parametrize("hashers", [[1], {"a": 1}, {"a": bitfold.ITQ}])
def test_hashers_must_be_named_instances(hashers):
    with pytest.raises(TypeError, match="hashers"):
        bitfold.evaluate(hashers, X)


@pytest.mark.parametrize("method", [bitfold.PropagationHash, bitfold.HSD])
@pytest.mark.parametrize("query_links", [False, True])
def test_the_blend_is_scored_as_an_index_ranks(method, query_links):
    features, order = X[:, 1:], np.random.default_rng(3).permutation(N)
    queries, base = order[:20], order[20:]
    row = run(method(), features, Y, W, rerank="blend", query_links=query_links, metric="cosine")
    index = bitfold.VectorIndex(method(8, random_state=3), "blend", recall=1)
    index.fit(features[base], graph=W[base][:, base])
    links = (W + W.T).tocsr()[queries][:, base]
    found = index.search(features[queries], 10, links=links if query_links else None).ids
    assert row["precision_at_k"] == pytest.approx(np.mean(Y[base][found] == Y[queries, None]))
    nearest = cdist(features[queries], features[base], "cosine").argsort(axis=1)[:, :10]
    assert row["near"] == pytest.approx((found[:, :, None] == nearest[:, None]).any(axis=1).mean())
    assert np.isnan(row["precision_within_radius"])


def test_the_blend_needs_a_hasher(spy):
    with pytest.raises(TypeError, match=r"must be a bitfold\.Hasher"):
        run(spy, X, Y, rerank="blend")
