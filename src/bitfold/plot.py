"""Pictures of retrieval quality. They need matplotlib, which the ``plot`` extra installs.

The charts take the rows that `bitfold.evaluate` returns. Each function draws on the axes that it is
given, or on a new figure that belongs to no window: save it with ``savefig``.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bitfold._common.checks import check_choice, check_flag, check_rows
from bitfold._common.extras import require
from bitfold.evaluation import ITEM_SCORES, SCORES, average, is_exact

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["picture_grid", "precision_recall", "quality_against_bits", "report", "share_legend"]

Rows = Iterable[Mapping[str, Any]]

_MARKERS = "osD^vP*X<>h"
_PANEL_SIZE = (4.6, 3.7)
_PANELS_ACROSS = 3
_LEGEND_COLUMN = 2.2
_LEAST_RECALL = 1e-3  # Below it, a precision rests on a handful of pairs.
_EXACT_STYLE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.2}
_AXIS_NAMES = {"near": "Near: true neighbours in the top k", "links": "Links found in the top k"}
_HIT, _MISS = "#009e73", "#d55e00"  # Told apart with any colour vision.


def precision_recall(
    rows: Rows, bits: int | None = None, pooled: bool = False, ax: "Axes | None" = None
) -> "Axes":
    """Draw each method's precision against its recall, as the Hamming radius grows.

    The dashed line is exact search on the features, as the true distance grows.

    Parameters
    ----------
    rows : list of dict
        From ``evaluate(..., curves=True)``. Seeds are averaged.
    bits : int, optional
        Draw this length only. By default there is a curve for each method and length.
    pooled : bool
        Count the pairs of all queries together, in place of taking the mean over queries.
    ax : matplotlib Axes, optional
    """
    key = "pooled_curve" if check_flag(pooled, "pooled") else "curve"
    means = [row for row in _averaged(rows, key) if bits in (None, row["bits"]) or is_exact(row)]
    lengths = _lengths(means)
    if not lengths:
        raise ValueError(f"rows has no result at bits={bits}")
    ax = ax or _figure(*_PANEL_SIZE).subplots()
    lines, names = [], []
    for i, row in enumerate(means):
        precision, recall, _ = row[key]
        found = recall > _LEAST_RECALL
        style = _EXACT_STYLE if is_exact(row) else _style(i)
        lines += ax.plot(recall[found], precision[found], markevery=0.1, **style)
        is_plain = len(lengths) == 1 or is_exact(row)
        names.append(row["method"] if is_plain else f"{row['method']}, {row['bits']} bits")
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1))
    ax.set_ylim(bottom=0)
    if len(lengths) == 1:
        ax.set_title(f"{lengths.pop()} bits")
    return _finish(ax, lines, names)


def quality_against_bits(
    rows: Rows, score: str = "precision_at_k", ax: "Axes | None" = None
) -> "Axes":
    """Draw each method's score against the length, with bars of one standard deviation.

    The dashed line is exact search on the features.

    Parameters
    ----------
    rows : list of dict
        From `bitfold.evaluate`.
    score : str
        "precision_at_k", "recall_at_k", "mean_average_precision", "precision_within_radius",
        "near" or "links".
    ax : matplotlib Axes, optional
    """
    check_choice(score, "score", *SCORES, *ITEM_SCORES)
    means = [row for row in _averaged(rows, score) if not (is_exact(row) and np.isnan(row[score]))]
    methods = list(dict.fromkeys(row["method"] for row in means))
    ax = ax or _figure(*_PANEL_SIZE).subplots()
    lines = []
    for i, method in enumerate(methods):
        points = [(r["bits"], r[score], r[f"{score}_std"]) for r in means if r["method"] == method]
        if is_exact({"method": method}):
            lines.append(ax.axhline(points[0][1], **_EXACT_STYLE))
        else:
            lines.append(ax.errorbar(*np.transpose(sorted(points)), elinewidth=0.8, **_style(i))[0])
    lengths = _lengths(means)
    ax.set_xscale("log", base=2)
    ax.set_xticks(lengths, map(str, lengths))
    ax.minorticks_off()
    ax.set(xlabel="Bits", ylabel=_AXIS_NAMES.get(score, score.replace("_", " ").capitalize()))
    return _finish(ax, lines, methods)


def report(rows: Rows, score: str = "precision_at_k", pooled: bool = True) -> "Figure":
    """Draw `score`, near and links against the length, and `precision_recall` at each length.

    Examples
    --------
    >>> import bitfold
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> rows = bitfold.evaluate({"ITQ": bitfold.ITQ()}, X, y, bits=(8, 32), curves=True)
    >>> report(rows).savefig("digits.png")  # doctest: +SKIP
    """
    check_flag(pooled, "pooled")
    rows = list(rows)
    means = _averaged(rows, "method")
    lengths = _lengths(means)
    # Where the true neighbours are the hits, near would repeat the recall.
    scores = [score] + [
        name
        for name in ITEM_SCORES
        if any(np.isfinite(row.get(name, np.nan)) and row[name] != row.get(score) for row in means)
    ]
    n_panels = len(scores) + len(lengths)
    n_down = -(-n_panels // _PANELS_ACROSS)
    n_across = -(-n_panels // n_down)
    figure = _figure(_PANEL_SIZE[0] * n_across, _PANEL_SIZE[1] * n_down)
    for panel, name in enumerate(scores, 1):
        quality_against_bits(rows, name, figure.add_subplot(n_down, n_across, panel))
    for panel, bits in enumerate(lengths, len(scores) + 1):
        precision_recall(rows, bits, pooled, figure.add_subplot(n_down, n_across, panel))
    share_legend(figure)
    return figure


def share_legend(figure: "Figure") -> None:
    """Replace the legends of a figure's panels, which show the same methods, by one below them."""
    legends: list[Any] = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    if not legends:
        raise ValueError("figure has no panel with a legend")
    for legend in legends:
        legend.remove()
    names = [text.get_text() for text in legend.get_texts()]
    n_columns = int(figure.get_figwidth() / _LEGEND_COLUMN) or 1
    _legend(figure, legend.legend_handles, names, loc="outside lower center", ncols=n_columns)


def picture_grid(
    query_images: ArrayLike,
    base_images: ArrayLike,
    rows: ArrayLike,
    hits: ArrayLike | None = None,
) -> "Figure":
    """Show each query beside the pictures that it retrieved.

    Parameters
    ----------
    query_images, base_images : arrays of shape (n, height, width) or (n, height, width, 3 or 4)
        Grey pictures, or colour as uint8 or as floats from 0 to 1.
    rows : integer array of shape (n_queries, k)
        The rows of `base_images` that each query retrieved, as from `bitfold.hamming.topk`.
    hits : boolean array of shape (n_queries, k), optional
        Hits get a solid green frame, and misses a dashed red one.
    """
    queries, base = np.asarray(query_images), np.asarray(base_images)
    for name, images in (("query_images", queries), ("base_images", base)):
        if images.ndim < 3 or images.shape[3:] not in ((), (3,), (4,)) or not images.size:
            raise ValueError(f"{name} must be a stack of pictures, got shape {images.shape}")
    rows = check_rows(rows, "rows", len(base), ndim=2)
    if len(rows) != len(queries):
        raise ValueError(f"rows is for {len(rows)} queries, but query_images has {len(queries)}")
    if hits is not None and np.shape(hits) != rows.shape:
        raise ValueError(f"hits must have the shape of rows, {rows.shape}, got {np.shape(hits)}")

    n_queries, k = rows.shape
    figure = _figure(0.6 * (k + 1.6), 0.6 * (n_queries + 0.5))
    ax = figure.subplots()
    rectangle = require("matplotlib.patches", "plot").Rectangle
    left = np.append(0, np.arange(k) + 1.4)
    for i, retrieved in enumerate(rows):
        for x, image in zip(left, [queries[i], *base[retrieved]], strict=True):
            ax.imshow(
                image, cmap="gray", extent=(x, x + 0.86, i + 0.86, i), interpolation="nearest"
            )
    if hits is not None:
        for (i, j), hit in np.ndenumerate(np.asarray(hits)):
            look = {"color": _HIT} if hit else {"color": _MISS, "linestyle": (0, (2, 1))}
            ax.add_patch(rectangle((left[j + 1], i), 0.86, 0.86, fill=False, linewidth=2, **look))
    ax.text(0.43, -0.15, "Query", ha="center")
    ax.text(1.4, -0.15, "Retrieved, nearest first")
    ax.set(xlim=(-0.1, k + 1.4), ylim=(n_queries, -0.5))
    ax.set_axis_off()
    return figure


def _figure(width: float, height: float) -> "Figure":
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def _averaged(rows: Rows, key: str) -> list[dict[str, Any]]:
    means = average(rows)
    if not means:
        raise ValueError("rows is empty")
    if key not in means[0]:
        needed = {"links": "graph=W", "near": "exact=True"}.get(key, "curves=True")
        raise ValueError(f"rows have no {key!r}: pass the result of evaluate(..., {needed})")
    return means


def _lengths(means: Rows) -> list[int]:
    return sorted({row["bits"] for row in means if not is_exact(row)})


def _style(i: int) -> dict[str, Any]:
    return {"color": f"C{i}", "marker": _MARKERS[i % len(_MARKERS)], "markersize": 4}


def _finish(ax: "Axes", lines: Sequence[Any], names: Sequence[Any]) -> "Axes":
    ax.grid(alpha=0.3)
    _legend(ax, lines, names, fontsize="small", framealpha=0.6)
    return ax


def _legend(owner: Any, lines: Sequence[Any], names: Sequence[Any], **options: Any) -> None:
    """Names are set afterwards, since matplotlib hides `_x` and typesets `$x$`."""
    legend = owner.legend(lines, ["name"] * len(lines), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), parse_math=False, usetex=False)
