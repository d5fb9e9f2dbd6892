"""The rows that `evaluate` returns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bitfold._common.checks import check_flag
from bitfold.metrics import Curve

SCORES = ("precision_at_k", "recall_at_k", "mean_average_precision", "precision_within_radius")
# Whether the very items are found, and not only their kind.
ITEM_SCORES = ("near", "links")
CURVES = ("curve", "pooled_curve")
TIMES = ("fit_seconds", "encode_seconds", "search_seconds")
EXACT = "exact_"


def is_exact(row: Mapping[str, Any]) -> bool:
    """Whether a row stands for exact search on the features."""
    return row["method"] in ("exact cosine", "exact euclidean")


def with_exact(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The rows of `evaluate`, with exact search moved from their keys to one row for each seed.

    Its ``bits`` are those of a stored vector, and its ``precision_within_radius`` is NaN.
    """
    own_rows, exact_rows = [], {}
    for row in rows:
        own = {key: value for key, value in row.items() if not key.startswith(EXACT)}
        exact = {key.removeprefix(EXACT): row[key] for key in row if key not in own}
        own_rows.append(own)
        if exact:
            blank = {"precision_within_radius": np.nan, "fit_seconds": 0.0, "encode_seconds": 0.0}
            exact_rows[exact["method"], row["seed"]] = own | blank | exact
    return [*own_rows, *exact_rows.values()]


def average(rows: Iterable[Mapping[str, Any]], *, exact: bool = True) -> list[dict[str, Any]]:
    """Average the rows of `evaluate` over their seeds.

    Parameters
    ----------
    rows : list of dict
    exact : bool
        Whether exact search on the features gets a row, which is the last.

    Returns
    -------
    list of dict
        One for each method and length, with ``n_seeds``, the mean of each score, time and curve,
        and each score's standard deviation under its name plus ``_std``.

    Examples
    --------
    >>> rows = [{"method": "a", "bits": 8, "recall_at_k": x} for x in (0.25, 0.75)]
    >>> average(rows)
    [{'method': 'a', 'bits': 8, 'n_seeds': 2, 'recall_at_k': 0.5, 'recall_at_k_std': 0.25}]
    """
    groups: dict[tuple[str, int], list[Mapping[str, Any]]] = {}
    check_flag(exact, "exact")
    for row in with_exact(rows):
        if exact or not is_exact(row):
            groups.setdefault((row["method"], row["bits"]), []).append(row)
    return [
        {"method": method, "bits": bits, "n_seeds": len(group)} | _means(group)
        for (method, bits), group in groups.items()
    ]


def _means(group: list[Mapping[str, Any]]) -> dict[str, Any]:
    means: dict[str, Any] = {}
    for key in group[0]:
        if key in SCORES + ITEM_SCORES + TIMES:
            # A split in which no query has a link to find says nothing of links.
            values = [row[key] for row in group if not np.isnan(row.get(key, np.nan))] or [np.nan]
            means[key] = float(np.mean(values))
        if key in SCORES + ITEM_SCORES:
            means[f"{key}_std"] = float(np.std(values))
        if key in CURVES:
            precision, recall, _ = np.mean([row[key] for row in group], axis=0)
            means[key] = Curve(precision, recall, group[0][key].radius)
    return means
