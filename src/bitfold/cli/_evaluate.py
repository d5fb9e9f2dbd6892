"""``bitfold evaluate``."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import bitfold
from bitfold._common.atomic import replacing
from bitfold._common.extras import require
from bitfold.cli._inputs import (
    log,
    match_columns,
    read_items,
    read_vectors,
    with_graph_file,
    with_label_file,
)
from bitfold.cli._methods import BUILT_BITS, make_hashers
from bitfold.cli._output import check_output, is_table, write_report
from bitfold.evaluation import CURVES, ITEM_SCORES, average, resolve_training, with_exact
from bitfold.io import Dataset, read_dataset

_N_TRUE = 10
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_METRICS = {"angular": "cosine", "cosine": "cosine", "euclidean": "euclidean"}
_HITS = {
    "labels": "shares a label with the query",
    "links": "is linked to the query",
    "neighbors": f"is one of the query's {_N_TRUE} true nearest neighbours",
}


def run(args: Namespace) -> None:
    if args.plot:
        if Path(args.plot).suffix.lower() not in _PLOT_SUFFIXES:
            raise ValueError(f"--plot: the name must end in one of {' '.join(_PLOT_SUFFIXES)}")
        check_output(args.plot, args.force, ())
        require("matplotlib", "plot")
    data = _read(args)
    train_on = resolve_training(args.train_on or "auto", data.y, data.graph)
    relevance = args.relevance or _default_relevance(data)
    hashers = make_hashers(args.method or _default_methods(args, train_on), args.param)
    rows = bitfold.evaluate(
        {f"{name} blend": one for name, one in hashers.items()} if args.rerank else hashers,
        data.X,
        data.y,
        data.graph,
        bits=dict.fromkeys(args.bits or [BUILT_BITS if args.rerank else 32]),
        seeds=range(args.seeds),
        train_on=train_on,
        relevance=relevance,
        query_links=args.query_links,
        rerank=args.rerank,
        queries=data.queries,
        true_rows=None if data.true_rows is None else data.true_rows[:, :_N_TRUE],
        n_true=_N_TRUE,
        metric=args.metric or _METRICS.get(data.metric or "", "auto"),
        n_queries=args.n_queries,
        n_base=args.n_base,
        k=args.k,
        curves=bool(args.plot),
    )
    score = "precision_at_k" if relevance == "labels" else "recall_at_k"
    results = with_exact(rows) if args.per_seed else average(rows)
    if is_table(args.format):
        write_report([_for_people(row, score, args.k) for row in results], args.format)
    else:
        write_report([_for_programs(row, args.format) for row in results], args.format)
    log.info(f"trained on {train_on}; a hit {_HITS[relevance]}")
    if train_on != "features" and not args.rerank:
        log.info("these rank by codes alone; --rerank blend scores the index that build makes")
    links = "; links is that share of its own links" if "links" in rows[0] else ""
    log.info(f"near is the share of a query's {_N_TRUE} nearest rows in its top {args.k}{links}")
    if args.plot:
        with replacing(args.plot) as file:
            figure = bitfold.plot.report(rows, score=score)
            figure.savefig(file, format=Path(args.plot).suffix[1:].lower())


def _read(args: Namespace) -> Dataset:
    if args.data == "digits":
        data = with_label_file(Dataset(*load_digits(return_X_y=True)), args, args.label_column)
    else:
        data = read_items([args.data], args, with_labels=not args.labels)
    data = with_graph_file(data, args)
    if args.queries:
        queries = match_columns(read_vectors(args.queries, args), data.columns, args.queries)
        data = replace(data, queries=queries.X, true_rows=None)
    if args.truth:
        data = replace(data, true_rows=read_dataset(args.truth).X)
    elif args.metric:
        data = replace(data, true_rows=None)
    if not args.linked_only:
        return data
    if data.graph is None or data.true_rows is not None:
        raise ValueError("--linked-only needs links, and cannot be used with given true neighbours")
    links = data.graph + data.graph.T
    kept = np.flatnonzero(links.sum(axis=1) > links.diagonal())
    y = None if data.y is None else data.y[kept]
    return replace(data, X=data.X[kept], y=y, graph=data.graph[kept][:, kept])


def _default_methods(args: Namespace, train_on: str) -> list[str]:
    if args.rerank:
        return ["propagation"]
    if args.data == "digits":
        return ["hsd", "isomh", "itq", "lsh"]
    return ["diffusion" if train_on == "features" else "propagation", "hsd", "isomh", "itq", "lsh"]


def _default_relevance(data: Dataset) -> str:
    if data.queries is not None or (data.y is None and data.graph is None):
        return "neighbors"
    return "links" if data.y is None else "labels"


def _for_programs(row: dict[str, Any], format_: str | None) -> dict[str, Any]:
    def cell(value: float) -> float | None:
        return None if format_ == "json" and np.isnan(value) else round(value, 6)

    cells = {
        name: cell(value) if isinstance(value, float) else value
        for name, value in row.items()
        if name not in CURVES
    }
    # Scripts may count columns, so the scores that are not always there come last.
    return dict(sorted(cells.items(), key=lambda item: item[0].startswith(ITEM_SCORES)))


def _for_people(row: dict[str, Any], score: str, k: int) -> dict[str, Any]:
    spread = f" +- {row[f'{score}_std']:.3f}" if row.get("n_seeds", 1) > 1 else ""
    return {name: row[name] for name in ("method", "bits", "seed") if name in row} | {
        score.replace("_at_k", f"@{k}"): f"{row[score]:.3f}{spread}",
        "mAP": f"{row['mean_average_precision']:.3f}",
        **{name: f"{row[name]:.3f}" for name in ITEM_SCORES if name in row},
        "fit (s)": f"{row['fit_seconds']:.3f}",
        "encode (ms)": f"{1000 * row['encode_seconds']:.2f}",
        "search (ms)": f"{1000 * row['search_seconds']:.2f}",
    }
