"""Search by true distance, which the vector index and `graph.knn` share. Not a public API."""

from bitfold.search._efforts import DEFAULT_RECALL
from bitfold.search._once import cost_of_walks, knn_by_walks
from bitfold.search._parts import Parts
from bitfold.search._searcher import Choice, Mask, Searcher, rows_in
from bitfold.search._vectors import STORED_TYPES, Rows, Vectors

__all__ = [
    "DEFAULT_RECALL",
    "STORED_TYPES",
    "Choice",
    "Mask",
    "Parts",
    "Rows",
    "Searcher",
    "Vectors",
    "cost_of_walks",
    "knn_by_walks",
    "rows_in",
]
