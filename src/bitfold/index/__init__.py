"""Indexes with ids, filters and removal: over codes, and over vectors through a hasher."""

from typing import TYPE_CHECKING, Any

from bitfold._common.results import Groups, Hits, Pairs, RadiusHits
from bitfold.index._hamming_index import HammingIndex

if TYPE_CHECKING:
    from bitfold.index._transformer import HashingNeighborsTransformer
    from bitfold.index._vector_index import VectorIndex

__all__ = [
    "Groups",
    "HammingIndex",
    "HashingNeighborsTransformer",
    "Hits",
    "Pairs",
    "RadiusHits",
    "VectorIndex",
]


def __getattr__(name: str) -> Any:
    # These two bring in scikit-learn, which a search over codes has no use for.
    if name == "VectorIndex":
        from bitfold.index._vector_index import VectorIndex

        return VectorIndex
    if name == "HashingNeighborsTransformer":
        from bitfold.index._transformer import HashingNeighborsTransformer

        return HashingNeighborsTransformer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
