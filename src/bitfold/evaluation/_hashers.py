"""One way to fit and use any hasher: ours, a pipeline that ends in one, or a lookalike."""

import inspect
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bitfold._common.checks import Features
from bitfold.hashers import Hasher


class _Abilities(NamedTuple):
    uses_structure: bool
    takes_links: bool
    has_training_codes: bool


def last_step(hasher: Any) -> Any:
    return last_step(hasher[-1]) if isinstance(hasher, Pipeline) else hasher


def abilities(hasher: Any) -> Any:
    """What the last step declares. A lookalike declares nothing, so its methods have to tell."""
    final = last_step(hasher)
    if isinstance(final, Hasher):
        return final
    takes_links = "links" in inspect.signature(final.transform).parameters
    has_codes = getattr(final, "codes_", None) is not None
    return _Abilities(has_fit_parameter(final, "graph"), takes_links, has_codes)


def configured(hasher: Any, n_bits: int, seed: int, n_threads: int | None) -> Any:
    """An unfitted copy with this length and seed."""
    hasher = clone(hasher, safe=False)
    final = last_step(hasher)
    final.n_bits, final.random_state = n_bits, seed
    if n_threads is not None:
        final.n_threads = n_threads
    return hasher


def fit(hasher: Any, X: Features, y: Any, graph: Any) -> Any:
    """Fit on whatever is given, leaving out a graph if the hasher takes none.

    A pipeline is taken apart, since how it hands on a graph depends on scikit-learn's settings.
    """
    if isinstance(hasher, Pipeline):
        front = hasher[:-1]
        fit(hasher[-1], front.fit_transform(X, y) if len(front) else X, y, graph)
        hasher.steps[:-1] = front.steps  # One that caches has fitted clones of its steps.
        return hasher
    labels = () if y is None else (y,)
    links = {"graph": graph} if graph is not None and abilities(hasher).uses_structure else {}
    hasher.fit(X, *labels, **links)
    return hasher


def encode(hasher: Any, X: Features, links: Any = None) -> Any:
    """The codes of the rows, with their links if the hasher takes any."""
    if links is None or not abilities(hasher).takes_links:
        return hasher.transform(X)
    if isinstance(hasher, Pipeline):
        return encode(hasher[-1], hasher[:-1].transform(X) if len(hasher) > 1 else X, links)
    return hasher.transform(X, links=links)


def fit_and_encode(hasher: Any, X: Features, y: Any, graph: Any) -> Any:
    """The codes of the training rows: `codes_`, for a hasher that learns them."""
    fit(hasher, X, y, graph)
    return last_step(hasher).codes_ if abilities(hasher).has_training_codes else encode(hasher, X)
