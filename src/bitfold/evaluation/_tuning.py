"""What scikit-learn's model selection needs in order to tune a hasher."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid
from sklearn.utils.metadata_routing import MetadataRequest

from bitfold._common.checks import (
    Sparse,
    check_choice,
    check_codes,
    check_features,
    check_flag,
    check_graph,
    check_integer,
)
from bitfold._common.labels import check_labels
from bitfold.evaluation._exact import ExactSearch
from bitfold.evaluation._hashers import abilities, fit, last_step
from bitfold.evaluation._results import SCORES
from bitfold.evaluation._task import resolve_training
from bitfold.metrics import Relevance, summarize_codes

_N_TRUE = 10
_NO_LINKS = (
    "RetrievalScorer got neither labels nor links, so its hits are the true nearest neighbours. "
    "To score by links, call fit(X, FoldGraph(W), graph=FoldGraph(W)), or use tune"
)


class _FoldLinks(sparse.csr_array):
    """What is cut from a `FoldGraph`. As `y`, it could not otherwise be told from labels."""


class FoldGraph:
    """Link weights that cross-validation cuts on both axes.

    scikit-learn cuts a fit parameter by its rows alone, which leaves a graph that is not square.
    Pass ``graph=FoldGraph(W)``, and each fold trains on the links among its own training rows.
    Pass it as `y` too, and `RetrievalScorer` looks for the links among the held-out rows.

    Examples
    --------
    >>> FoldGraph(np.arange(9).reshape(3, 3))[[0, 2]].toarray()
    array([[0., 2.],
           [6., 8.]])
    """

    def __init__(self, graph: Any) -> None:
        self._graph = check_graph(graph, "graph")
        self.shape = self._graph.shape

    def __getitem__(self, key: Any) -> Sparse:
        rows = key[0] if isinstance(key, tuple) else key  # scikit-learn asks for [rows, ...].
        return _FoldLinks(self._graph[rows][:, rows])

    def tocsr(self) -> Sparse:
        """The whole graph, which the final fit on all the rows takes."""
        return self._graph


@dataclass(frozen=True)
class RetrievalScorer:
    """A ``scoring=`` argument: each held-out row searches the other held-out rows.

    A hit shares a label with the row, or without labels is linked to it, or without either is one
    of its 10 nearest. Links reach a scorer as ``y=FoldGraph(W)``, or as ``graph=FoldGraph(W)``
    under scikit-learn's metadata routing.

    Parameters
    ----------
    score : str
        "mean_average_precision", "precision_at_k", "recall_at_k" or "precision_within_radius".
        The first does not depend on the size of a fold.
    k, radius : int
        See `bitfold.metrics.summarize`.
    """

    score: str = "mean_average_precision"
    k: int = 100
    radius: int = 2

    def __post_init__(self) -> None:
        # scikit-learn would turn an error at scoring time into a warning and a score of NaN.
        check_choice(self.score, "score", *SCORES)
        check_integer(self.k, "k", 1)
        check_integer(self.radius, "radius", 0)

    def __call__(self, hasher: Any, X: Any, y: Any = None, graph: Any = None) -> float:
        codes = check_codes(hasher.transform(X), "the hasher's output")
        n, n_threads = len(codes), getattr(last_step(hasher), "n_threads", None)
        if isinstance(y, FoldGraph | _FoldLinks):
            y, graph = None, y
        rows: Any = slice(None)
        if y is not None:
            relevance = Relevance.of_labels(y, y, n, n)
        else:
            # `tune` hands on any links itself.
            if (
                graph is None
                and not isinstance(hasher, _Trainee)
                and abilities(hasher).uses_structure
            ):
                warnings.warn(_NO_LINKS, stacklevel=2)
            pairs = _true_neighbors(X, n_threads) if graph is None else _both_ways(graph, n)
            pairs = pairs + sparse.eye_array(n, format="csr")
            rows = np.flatnonzero(np.diff(pairs.indptr) > 1)
            if not len(rows):
                raise ValueError("no link joins two held-out rows; use fewer folds")
            relevance = Relevance.of_pairs(pairs[rows], len(rows), n)
        summary = summarize_codes(
            codes[rows], codes, relevance, self.k, self.radius, n_threads, leave_one_out=True
        )
        return getattr(summary, self.score)

    def get_metadata_routing(self) -> Any:
        """Ask for each fold's part of ``graph=``."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="graph", alias=True)
        return request


def _both_ways(graph: Any, n_rows: int) -> Sparse:
    graph = check_graph(graph, "graph", (n_rows, n_rows))
    return graph + graph.T


def _true_neighbors(X: Any, n_threads: int | None) -> Sparse:
    X = check_features(X, "X")
    nearest = ExactSearch(X, X, "euclidean", _N_TRUE + 1, n_threads).nearest
    return Relevance.of_pairs(nearest, len(nearest), len(nearest)).members(slice(None))


def hsd_grid(whiten: bool = True) -> dict[str, list[Any]]:
    """The parameters worth searching for `HSD` with this `whiten`.

    The paper's grid suits the literal form. After whitening, every useful beta lies between two of
    that grid's values, so the number of directions that beta leaves is searched in its place.
    """
    if check_flag(whiten, "whiten"):
        return {"alpha": [0.03, 0.3, 3.0], "n_components": [8, 16, 24, 48]}
    return {"alpha": [0.01, 0.1, 1.0, 10.0, 100.0], "beta": [0.01, 0.1, 1.0, 10.0, 100.0]}


class Tuned(NamedTuple):
    """The best hasher, fitted on all the rows; its parameters; and every candidate's score."""

    hasher: Any
    params: dict[str, Any]
    scores: list[tuple[dict[str, Any], float]]


class _Trainee(BaseEstimator):
    """A hasher that is given the scorer's labels only if it is meant to train on them."""

    __metadata_request__fit: ClassVar = {"graph": True}

    def __init__(self, hasher: Any, train_on: str) -> None:
        self.hasher = hasher
        self.train_on = train_on

    @property
    def n_threads(self) -> int | None:
        return getattr(last_step(self.hasher), "n_threads", None)

    def fit(self, X: Any, y: Any = None, graph: Any = None) -> Self:
        labels = y if self.train_on == "labels" else None
        graph = graph if self.train_on == "graph" else None
        self.hasher_ = fit(clone(self.hasher), X, labels, graph)
        return self

    def transform(self, X: Any) -> Any:
        return self.hasher_.transform(X)


def tune(
    hasher: Any,
    grid: Mapping[str, Sequence[Any]],
    X: Any,
    y: Any = None,
    graph: Any = None,
    *,
    train_on: str = "auto",
    scorer: RetrievalScorer | None = None,
    n_folds: int = 5,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Tuned:
    """Choose a hasher's parameters with `GridSearchCV`, on shuffled folds.

    Parameters
    ----------
    hasher : estimator
    grid : mapping from parameters to the values to try
        For `HSD`, see `hsd_grid`. A candidate that cannot be fitted scores NaN, with a warning.
    X, y, graph, train_on
        As in `evaluate`: `y` only scores, unless ``train_on="labels"``. Without it, the hits are
        the links among a fold's held-out rows, or without those the true neighbours.
    scorer : RetrievalScorer, optional
        Mean average precision by default.
    n_folds, random_state : int
        Of the folds.
    n_jobs : int, optional
        How many fits run at once.

    Returns
    -------
    Tuned

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> tune(bitfold.ITQ(), {"n_bits": [2, 16]}, *load_digits(return_X_y=True)).params
    {'n_bits': 16}
    """
    n = np.shape(X)[0]
    y = None if y is None else check_labels(y, n, "y")
    trainee = _Trainee(hasher, resolve_training(train_on, y, graph))
    graph = None if graph is None else check_graph(graph, "graph", (n, n))
    candidates = list(ParameterGrid(dict(grid)))
    folded = None if graph is None else FoldGraph(graph)
    search = GridSearchCV(
        trainee,
        {"hasher": [clone(hasher).set_params(**params) for params in candidates]},
        scoring=scorer or RetrievalScorer(),
        cv=KFold(n_folds, shuffle=True, random_state=random_state),
        n_jobs=n_jobs,
        refit=False,
    ).fit(X, folded if y is None else y, graph=folded)
    best = trainee.set_params(**search.best_params_).fit(X, y, graph)
    scores = search.cv_results_["mean_test_score"].tolist()
    return Tuned(
        best.hasher_, candidates[search.best_index_], list(zip(candidates, scores, strict=True))
    )
