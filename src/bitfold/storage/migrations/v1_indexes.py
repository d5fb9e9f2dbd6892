"""Version 1's indexes, and the transformer that holds one.

Their state, with the items in order of insertion:

- Both: `codes`, `ids`, `next_id` and `n_threads`.
- HammingIndex: `n_bits` and `metric`.
- VectorIndex: `hasher` and `rerank`, which with `n_threads` are all that an unfitted one has;
  `length`; where kept, `vectors`, `sizes` and `projections`; and with a rerank, `cells`.
"""

from collections.abc import Callable

from bitfold.storage._tree import Saved


def _hamming_index(saved: Saved) -> Saved:
    return Saved("index", "hamming_index", saved.fields)


def _vector_index(saved: Saved) -> Saved:
    # These two served the search alone. The first search makes what has taken their place.
    fields = {name: value for name, value in saved.fields.items() if name not in ("sizes", "cells")}
    settings = {"recall": 0.95, "dtype": None, "quick_build": False}
    return Saved("index", "vector_index", fields | settings)


def _transformer(saved: Saved) -> Saved:
    learned = ("index", "n_samples_fit", "n_features_in", "feature_names_in")
    ours = {f"{name}_": name for name in learned}
    saved.name = "neighbors_transformer"
    saved.fields = {ours.get(name, name): value for name, value in saved.fields.items()}
    return saved


_STEPS: dict[str, Callable[[Saved], Saved]] = {
    "HammingIndex": _hamming_index,
    "VectorIndex": _vector_index,
    "HashingNeighborsTransformer": _transformer,
    "neighbors_transformer": _transformer,  # A user's subclass comes with today's name.
}


def covers(saved: Saved) -> bool:
    return saved.name in _STEPS


def migrate(saved: Saved) -> Saved:
    return _STEPS[saved.name](saved)
