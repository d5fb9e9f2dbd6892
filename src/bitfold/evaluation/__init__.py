"""Comparing hashers on held-out queries, and tuning them with scikit-learn."""

from bitfold.evaluation._protocol import evaluate
from bitfold.evaluation._results import CURVES, ITEM_SCORES, SCORES, average, is_exact, with_exact
from bitfold.evaluation._task import resolve_training
from bitfold.evaluation._tuning import FoldGraph, RetrievalScorer, Tuned, hsd_grid, tune

__all__ = [
    "CURVES",
    "ITEM_SCORES",
    "SCORES",
    "FoldGraph",
    "RetrievalScorer",
    "Tuned",
    "average",
    "evaluate",
    "hsd_grid",
    "is_exact",
    "resolve_training",
    "tune",
    "with_exact",
]
