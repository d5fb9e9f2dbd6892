"""``bitfold search``."""

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from bitfold import hamming
from bitfold.cli._inputs import batches, load_index, read_like_index, read_links, row_ids
from bitfold.cli._output import write_rows
from bitfold.io._dataset import Array
from bitfold.io._ids import match_ids, unguard_formula

_HITS_PER_BATCH = 1 << 18
_MAX_BATCH = 4096

Columns = tuple[Array, Array, Array, Array]


def run(args: Namespace) -> None:
    if (args.queries is not None) + bool(args.id) + args.all != 1:
        raise ValueError("give one of: a file of queries, --id, or --all")
    if args.graph and args.queries is None:
        raise ValueError("--graph goes with a file of queries")
    index = load_index(args.index)
    options = {}
    if args.candidates:
        if not getattr(index, "rerank", None) or args.max_distance is not None:
            raise ValueError("--candidates goes with -k, on an index that was built with --rerank")
        options["n_candidates"] = args.candidates
    search = _search_stored if args.queries is None else _search_file
    write_rows(("query", "rank", "id", "distance"), search(index, args, options), args)


def _search_file(index: Any, args: Namespace, options: dict[str, Any]) -> Iterator[Columns]:
    data = read_like_index(args.queries, args)
    queries = data.X if data.queries is None else data.queries
    names = row_ids(data) if data.queries is None else np.arange(len(queries))
    links = read_links(args, names, index.ids, adding=False) if args.graph else None
    for batch in _batches(len(names), args):
        if links:
            options["links"] = links[batch]
        if args.max_distance is None:
            yield _from_top(names[batch], *index.search(queries[batch], args.k, **options))
        else:
            hits = index.search_radius(queries[batch], args.max_distance, **options)
            yield _from_lists(names[batch], *hits)


def _search_stored(index: Any, args: Namespace, options: dict[str, Any]) -> Iterator[Columns]:
    names = index.ids if args.all else _stored_ids(index, args.id)
    if args.max_distance is None:
        for batch in _batches(len(names), args):
            yield _from_top(names[batch], *index.neighbors(names[batch], args.k, **options))
        return
    ids, codes = index.ids, index.codes
    own_rows = match_ids(names, ids)
    for batch in _batches(len(names), args):
        own = own_rows[batch]
        offsets, distances, rows = hamming.radius(codes[own], codes, args.max_distance)
        others = rows != np.repeat(own, np.diff(offsets))
        offsets = offsets - np.arange(len(offsets))
        yield _from_lists(names[batch], offsets, distances[others], ids[rows[others]])


def _stored_ids(index: Any, typed: list[str]) -> Array:
    ids = []
    for text in typed:
        readings = [text, unguard_formula(text)]
        numbers = [int(text)] if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) else []
        found = [id_ for id_ in (*readings, *numbers) if id_ in index]
        if not found:
            raise ValueError(f"no item has the id {text!r}")
        ids.append(found[0])
    return np.array(ids, dtype=object if isinstance(ids[0], str) else np.int64)


def _batches(n_queries: int, args: Namespace) -> Iterator[slice]:
    return batches(n_queries, min(max(_HITS_PER_BATCH // args.k, 1), _MAX_BATCH), "Searching")


def _from_top(names: Array, distances: Array, ids: Array) -> Columns:
    offsets = np.arange(len(names) + 1) * ids.shape[1]
    return _from_lists(names, offsets, distances.ravel(), ids.ravel())


def _from_lists(names: Array, offsets: Array, distances: Array, ids: Array) -> Columns:
    counts = np.diff(offsets)
    ranks = np.arange(1, len(ids) + 1) - np.repeat(offsets[:-1], counts)
    return np.repeat(names, counts), ranks, ids, distances
