"""Indexes with ids, filters and removal: over codes, and over vectors."""

from typing import TYPE_CHECKING, Any

from bitfold._common.results import Duplicates, Groups, Hits, Pairs, RadiusHits
from bitfold.index._base import Index
from bitfold.index._encoder import Encoder as Encoder  # For our own packages, not for users.
from bitfold.index._encoder import Links as Links
from bitfold.index._filter import Filter
from bitfold.index._hamming_index import HammingIndex
from bitfold.index._vector_index import VectorIndex

if TYPE_CHECKING:
    from bitfold.index._transformer import HashingNeighborsTransformer

__all__ = [
    "Duplicates",
    "Filter",
    "Groups",
    "HammingIndex",
    "HashingNeighborsTransformer",
    "Hits",
    "Index",
    "Pairs",
    "RadiusHits",
    "VectorIndex",
]


def __getattr__(name: str) -> Any:
    # It brings in scikit-learn, which a search has no use for.
    if name == "HashingNeighborsTransformer":
        from bitfold.index._transformer import HashingNeighborsTransformer

        return HashingNeighborsTransformer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
