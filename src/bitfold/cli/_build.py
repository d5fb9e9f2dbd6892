"""``bitfold build``."""

from argparse import Namespace
from typing import Any

import numpy as np

import bitfold
from bitfold._common.arrays import chunks, row_size
from bitfold.cli._inputs import log, read_items, side_files, with_graph_file
from bitfold.cli._methods import BUILT_BITS, make_hashers
from bitfold.cli._output import check_output
from bitfold.cli._saved import column_metadata, sole_writer
from bitfold.io import Dataset

_LEARNED_FROM = {
    "features": "features alone",
    "graph": "features and links",
    "labels": "features and labels",
}
_TRUE_DISTANCES = ("euclidean", "cosine", "dot")
_FOR_KEPT_VECTORS = ("recall", "dtype", "quick_build")
_NOT_FOR_CODES = ("method", "param", "rerank", "graph", "labels", "train_on", *_FOR_KEPT_VECTORS)


def run(args: Namespace) -> None:
    inputs = (*args.vectors, *side_files(args))
    check_output(args.output, args.force, inputs)
    data, index, contents = _index_codes(args) if args.codes else _index_vectors(args)
    with sole_writer(args.output):
        # Training may take long enough for the file to appear.
        check_output(args.output, args.force, inputs)
        bitfold.save(index, args.output, column_metadata(data, args))
    log.info(f"wrote {args.output}: {len(index):,} items as {contents}")


def _index_codes(args: Namespace) -> tuple[Dataset, Any, str]:
    for option in _NOT_FOR_CODES:
        if getattr(args, option, None):
            raise ValueError(f"{_flag(option)} is for vectors, and not for --codes")
    data = read_items(args.vectors, args, as_codes=True, n_bits=args.bits)
    index = bitfold.HammingIndex(data.n_bits or 0, args.metric or "hamming")
    index.add(data.X, data.ids)
    return data, index, f"{index.n_bits}-bit codes, ranked by {index.metric} distance"


def _index_vectors(args: Namespace) -> tuple[Dataset, Any, str]:
    if args.metric:
        raise ValueError("--metric goes with --codes; for vectors, --rerank names the distance")
    with_labels = args.train_on == "labels" and not args.labels
    data = with_graph_file(read_items(args.vectors, args, with_labels=with_labels), args)
    if data.X.dtype == np.uint8 and not args.rerank:
        log.info("the bytes are taken for numbers; if they are packed bits, pass --codes packed")
    source = _choose_source(args, data)
    method, n_bits, rerank = _choose_defaults(args, source)
    ((name, hasher),) = make_hashers([method], args.param).items()
    if source != "features" and not hasher.uses_structure:
        if args.graph or args.labels or args.train_on:
            raise ValueError(f"{name} learns from features alone; try --method propagation or hsd")
        source = "features"
        _, n_bits, rerank = _choose_defaults(args, source)
    if source != "features" and rerank in _TRUE_DISTANCES:
        taught = "links" if source == "graph" else "labels"
        log.info(f"the {taught} shape the codes, but do not rank the hits of --rerank {rerank}")
    hasher.set_params(n_bits=n_bits, random_state=args.seed)
    y, graph = data.y if source == "labels" else None, data.graph if source == "graph" else None
    options = {name: v for name in _FOR_KEPT_VECTORS if (v := getattr(args, name)) is not None}
    if options and rerank is None:
        raise ValueError(f"{_flag(next(iter(options)))} needs kept vectors; pass --rerank as well")
    if method == "lsh" and _are_all_equal(data.X):
        # With no mean to learn but the one row, the planes go through the origin.
        hasher.fit(np.outer([1, -1], np.ones(data.X.shape[1])))
        index = bitfold.VectorIndex(hasher, rerank, **options)
        index.add(data.X, data.ids)
    else:
        index = bitfold.VectorIndex(hasher, rerank, **options).fit(data.X, y, graph, data.ids)
    learned = "" if method == "lsh" else f", learned from {_LEARNED_FROM[source]}"
    return data, index, f"{n_bits}-bit {name} codes{learned}; hits rank by {_ranking(rerank)}"


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _choose_source(args: Namespace, data: Dataset) -> str:
    """What to learn from beside the features. Labels are read only if they were asked for."""
    if args.train_on == "labels" and data.y is None:
        raise ValueError("--train-on labels needs labels; pass --labels or --label-column")
    if args.train_on == "graph" and data.graph is None:
        raise ValueError("--train-on graph needs links; pass --graph")
    if args.train_on:
        return args.train_on
    if data.y is not None and not args.graph:
        return "labels"
    return "features" if data.graph is None else "graph"


def _choose_defaults(args: Namespace, source: str) -> tuple[str, int, str | None]:
    """The method, the length of a code and the rerank, where no option names them."""
    is_taught = source != "features"
    if args.rerank in ("none", "projection") or (not is_taught and (args.method or args.param)):
        method, n_bits, rerank = "propagation" if is_taught else "itq", 64, "none"
    elif is_taught or args.train_on:
        method, n_bits, rerank = "propagation", BUILT_BITS, "blend"
    else:
        method, n_bits, rerank = "lsh", BUILT_BITS, "euclidean"
    rerank = args.rerank or rerank
    return args.method or method, args.bits or n_bits, None if rerank == "none" else rerank


def _are_all_equal(X: Any) -> bool:
    for rows in chunks(X.shape[0], row_size(X), 1 << 16):
        some = X[rows]
        if (some != X[np.zeros(some.shape[0], int)]).sum():
            return False
    return True


def _ranking(rerank: str | None) -> str:
    if rerank in _TRUE_DISTANCES:
        return f"{rerank} distance on the kept vectors"
    named = {None: "their codes", "projection": "their unrounded codes"}
    return named.get(rerank, "a blend of what was learned and the kept vectors")
