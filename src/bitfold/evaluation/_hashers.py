"""Configuring and fitting any hasher: one of ours, a user's own, or a pipeline that ends in one."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bitfold._common.checks import Features


def last_step(hasher: Any) -> Any:
    return hasher[-1] if isinstance(hasher, Pipeline) else hasher


def configured(hasher: Any, n_bits: int, seed: int, n_threads: int | None) -> Any:
    """An unfitted copy with this length and seed."""
    hasher = clone(hasher, safe=False)
    final = last_step(hasher)
    final.n_bits = n_bits
    if hasattr(final, "random_state"):
        final.random_state = seed
    if n_threads is not None and hasattr(final, "n_threads"):
        final.n_threads = n_threads
    return hasher


def fit(hasher: Any, X: Features, y: Any, graph: Any) -> Any:
    """Fit on whatever is given, leaving out a graph if the hasher takes none."""
    labels = () if y is None else (y,)
    keyword = f"{hasher.steps[-1][0]}__graph" if isinstance(hasher, Pipeline) else "graph"
    takes_graph = graph is not None and has_fit_parameter(last_step(hasher), "graph")
    hasher.fit(X, *labels, **({keyword: graph} if takes_graph else {}))
    return hasher


def fit_and_encode(hasher: Any, X: Features, y: Any, graph: Any) -> Any:
    """The codes of the training rows: `codes_`, for a hasher that learns them."""
    codes = getattr(last_step(fit(hasher, X, y, graph)), "codes_", None)
    return hasher.transform(X) if codes is None else codes
