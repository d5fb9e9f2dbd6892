"""Retrieval quality of binary codes.

Hamming distances tie heavily. Every score here is the exact expectation over all orders of the tied
rows, so the order of the base cannot flatter it. Every query counts in a mean, with 0 where it
finds nothing. Memory does not grow with the base.

Labels are a vector of classes of any type, or a dense or sparse 0/1 matrix. A hit has the query's
class, or at least one of its labels. The class -1 is unlabelled and matches nothing, unless the
classes are just -1 and 1.
"""

from bitfold.metrics._relevance import Relevance
from bitfold.metrics._scores import (
    mean_average_precision,
    precision_at_k,
    precision_recall_curve,
    precision_within_radius,
    recall_at_k,
    summarize,
    summarize_pairs,
)
from bitfold.metrics._summary import Curve, Summary, summarize_codes, summarize_rankings

__all__ = [
    "Curve",
    "Relevance",
    "Summary",
    "mean_average_precision",
    "precision_at_k",
    "precision_recall_curve",
    "precision_within_radius",
    "recall_at_k",
    "summarize",
    "summarize_codes",
    "summarize_pairs",
    "summarize_rankings",
]
