import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bitfold
from bitfold.evaluation import FoldGraph, RetrievalScorer, hsd_grid, tune

X, Y = (part[:300] for part in load_digits(return_X_y=True))
W = sparse.csr_array((Y[:, None] == Y) & (np.random.default_rng(0).random((300, 300)) < 0.1))


@pytest.mark.parametrize(
    ("graph", "train_on", "sees"),
    [(None, "auto", ""), (W, "auto", "graph"), (W, "features", ""), (W, "labels", "y")],
)
def test_each_fold_sees_its_own_links_and_no_labels_unless_asked(graph, train_on, sees):
    sizes = []

    class Checker(BaseEstimator):
        def fit(self, X, y=None, graph=None):
            rows = X[:, 0]
            sizes.append(len(rows))
            assert np.array_equal(y, Y[rows]) if sees == "y" else y is None
            assert (graph != W[rows][:, rows]).nnz == 0 if sees == "graph" else graph is None
            sizes.append("checked")

        def transform(self, X):
            return X.astype(np.uint8)

    tune(Checker(), {}, np.arange(300)[:, None], Y, graph, train_on=train_on)
    assert sizes == [240, "checked"] * 5 + [300, "checked"]


def test_tune_returns_the_best_candidate_fitted():
    tuned = tune(bitfold.ITQ(random_state=0), {"n_bits": [1, 16, 2]}, X, Y)
    assert tuned.params == {"n_bits": 16} == max(tuned.scores, key=lambda pair: pair[1])[0]
    assert np.array_equal(
        tuned.hasher.transform(X), bitfold.ITQ(16, random_state=0).fit_transform(X)
    )


def test_a_plain_grid_search_tunes_hsd_on_links():
    hasher = bitfold.HSD(16, random_state=0)
    search = GridSearchCV(
        hasher,
        {"n_components": [1, 10]},
        scoring=RetrievalScorer(),
        cv=KFold(3),
        error_score="raise",
    ).fit(X, Y, graph=FoldGraph(W))
    assert search.best_params_ == {"n_components": 10}
    alone = hasher.set_params(n_components=10).fit(X, graph=W)
    assert np.array_equal(search.transform(X), alone.transform(X))


@pytest.mark.parametrize("whiten", [True, False])
def test_each_form_of_hsd_takes_its_grid(whiten):
    corner = {name: values[-1:] for name, values in hsd_grid(whiten).items()}
    tuned = tune(bitfold.HSD(8, whiten=whiten, random_state=0), corner, X / 16, Y, W, n_folds=2)
    assert 0 < tuned.scores[0][1] < 1


def test_a_row_never_retrieves_itself():
    hasher = bitfold.LSH(32, random_state=0).fit(X)
    assert RetrievalScorer("precision_at_k", k=1)(hasher, X, np.arange(300)) == 0


def test_a_wrong_score_is_refused_before_the_search():
    with pytest.raises(ValueError, match="score must be one of"):
        RetrievalScorer("accuracy")
    with pytest.raises(TypeError, match="whiten"):
        hsd_grid("no")


def recall_among_others(codes, pairs, k):
    """Each row with something to find searches all but itself, with ties shared out."""
    recalls = []
    for row in range(len(codes)):
        others = np.arange(len(codes)) != row
        if pairs[row, others].any():
            wanted = [np.flatnonzero(pairs[row, others])]
            recalls.append(bitfold.metrics.recall_at_k(codes[[row]], codes[others], wanted, k))
    return np.mean(recalls)


@pytest.mark.filterwarnings("error")
def test_without_labels_the_hits_are_the_links_or_else_the_neighbours():
    rows = np.random.default_rng(0).normal(size=(80, 5))
    hasher, scorer = bitfold.LSH(8, random_state=0).fit(rows), RetrievalScorer("recall_at_k", k=15)
    codes, links = hasher.transform(rows), W[:80][:, :80] * 2.5
    expected = recall_among_others(codes, (links + links.T).toarray(), 15)
    assert scorer(hasher, rows, FoldGraph(links)) == pytest.approx(expected)
    assert scorer(hasher, rows, graph=links) == pytest.approx(expected)
    nearest = cdist(rows, rows).argsort(axis=1).argsort(axis=1) <= 10
    assert scorer(hasher, rows) == pytest.approx(recall_among_others(codes, nearest, 15))


@pytest.mark.filterwarnings("error")
def test_every_way_to_search_by_links_alone_agrees():
    hasher, grid, graph = bitfold.HSD(16, random_state=0), {"n_components": [1, 10]}, FoldGraph(W)
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(hasher, grid, scoring=RetrievalScorer(), cv=folds, error_score="raise")
    scores = search.fit(X, graph, graph=graph).cv_results_["mean_test_score"].tolist()
    assert scores[1] > 1.5 * scores[0]
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, graph=graph).cv_results_["mean_test_score"].tolist() == scores
    assert [score for _, score in tune(hasher, grid, X, graph=W, n_folds=3).scores] == scores


def test_links_that_never_reach_the_scorer_are_remarked_on():
    search = GridSearchCV(bitfold.HSD(8), {}, scoring=RetrievalScorer(), cv=2)
    with pytest.warns(UserWarning, match="neither labels nor links"):
        assert search.fit(X, graph=FoldGraph(W)).best_score_ > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("y", "graph"), [(Y, W), (Y, None), (None, W), (None, None)])
def test_metadata_routing_changes_nothing(y, graph):
    pipeline = make_pipeline(StandardScaler(), bitfold.HSD(8, random_state=0))
    arguments = pipeline, {"hsd__n_components": [2, 6]}, X, y, graph
    with sklearn.config_context(enable_metadata_routing=True):
        routed = tune(*arguments, n_folds=2)
    assert routed.scores == tune(*arguments, n_folds=2).scores
