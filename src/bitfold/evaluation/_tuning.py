"""What scikit-learn's model selection needs in order to tune a hasher."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid

from bitfold import metrics
from bitfold._common.checks import Sparse, check_choice, check_graph, check_integer
from bitfold._common.labels import check_labels
from bitfold.evaluation._hashers import fit
from bitfold.evaluation._results import SCORES
from bitfold.evaluation._task import resolve_training


class FoldGraph:
    """Link weights that cross-validation cuts on both axes.

    scikit-learn cuts a fit parameter by its rows alone, which leaves a graph that is not square.
    Pass ``graph=FoldGraph(W)``, and each fold trains on the links among its own training rows.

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
        return self._graph[rows][:, rows]

    def tocsr(self) -> Sparse:
        """The whole graph, which the final fit on all the rows takes."""
        return self._graph


@dataclass(frozen=True)
class RetrievalScorer:
    """A ``scoring=`` argument: each held-out row searches the other held-out rows.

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

    def __call__(self, hasher: Any, X: Any, y: Any) -> float:
        codes = hasher.transform(X)
        n_threads = getattr(hasher, "n_threads", None)
        summary = metrics.summarize(
            codes, codes, y, y, self.k, self.radius, leave_one_out=True, n_threads=n_threads
        )
        return getattr(summary, self.score)


def hsd_grid(whiten: bool = True) -> dict[str, list[Any]]:
    """The parameters worth searching for `HSD` with this `whiten`.

    The paper's grid suits the literal form. After whitening, every useful beta lies between two of
    that grid's values, so the number of directions that beta leaves is searched in its place.
    """
    if whiten:
        return {"alpha": [0.03, 0.3, 3.0], "n_components": [8, 16, 24, 48]}
    return {"alpha": [0.01, 0.1, 1.0, 10.0, 100.0], "beta": [0.01, 0.1, 1.0, 10.0, 100.0]}


class Tuned(NamedTuple):
    """The best hasher, fitted on all the rows; its parameters; and every candidate's score."""

    hasher: Any
    params: dict[str, Any]
    scores: list[tuple[dict[str, Any], float]]


class _Trainee(BaseEstimator):
    """A hasher that is given the scorer's labels only if it is meant to train on them."""

    def __init__(self, hasher: Any, train_on: str) -> None:
        self.hasher = hasher
        self.train_on = train_on

    def fit(self, X: Any, y: Any, graph: Any = None) -> Self:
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
    y: Any,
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
        As in `evaluate`: `y` only scores, unless ``train_on="labels"``.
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
    y = check_labels(y, n, "y")
    trainee = _Trainee(hasher, resolve_training(train_on, y, graph))
    graph = None if graph is None else check_graph(graph, "graph", (n, n))
    candidates = list(ParameterGrid(dict(grid)))
    search = GridSearchCV(
        trainee,
        {"hasher": [clone(hasher).set_params(**params) for params in candidates]},
        scoring=scorer or RetrievalScorer(),
        cv=KFold(n_folds, shuffle=True, random_state=random_state),
        n_jobs=n_jobs,
        refit=False,
    ).fit(X, y, graph=None if graph is None else FoldGraph(graph))
    best = trainee.set_params(**search.best_params_).fit(X, y, graph)
    scores = search.cv_results_["mean_test_score"].tolist()
    return Tuned(
        best.hasher_, candidates[search.best_index_], list(zip(candidates, scores, strict=True))
    )
