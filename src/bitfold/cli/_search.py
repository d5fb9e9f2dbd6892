"""``bitfold search``."""

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from bitfold import HammingIndex
from bitfold.cli._inputs import Array, batches, log, row_ids, table_options
from bitfold.cli._output import write_rows
from bitfold.cli._saved import check_metric, find_typed, load_index, read_like, read_links
from bitfold.cli._thresholds import Threshold, recall_option, stated_threshold
from bitfold.io import read_ids, unguard_formula

_HITS_PER_BATCH = 1 << 18
_MAX_BATCH = 4096

Columns = tuple[Array, Array, Array, Array]


def run(args: Namespace) -> None:
    if bool(args.queries) + bool(args.id) + args.all != 1:
        raise ValueError("give one of: a file of queries, --id, or --all")
    if (args.graph or args.ids or args.codes) and not args.queries:
        raise ValueError("--graph, --ids and --codes go with a file of queries")
    uses_codes = args.max_distance is not None or args.candidates or args.codes or args.graph
    index = load_index(args.index, with_codes=bool(uses_codes))
    check_metric(index, args)
    if args.graph and isinstance(index, HammingIndex):
        raise ValueError(f"{args.index} holds codes alone, which take no links")
    if args.codes and not isinstance(index, HammingIndex):
        index = _codes_of(index)
    threshold = stated_threshold(index, args)
    options = recall_option(index, args)
    if args.allow:
        options["allowed"] = _read_allowed(index, args)
    if args.candidates:
        if not getattr(index, "rerank", None) or threshold:
            raise ValueError("--candidates goes with -k, on an index that was built with --rerank")
        options["n_candidates"] = args.candidates
    search = _search_file if args.queries else _search_stored
    write_rows(("query", "rank", "id", "distance"), search(index, args, threshold, options), args)


def _codes_of(index: Any) -> HammingIndex:
    codes = HammingIndex(index.n_bits)
    codes.add(index.codes, index.ids)
    return codes


def _read_allowed(index: Any, args: Namespace) -> Any:
    stored = index.ids
    rows = find_typed(read_ids(args.allow, table_options(args, args.allow)), stored)
    if n_unknown := int((rows < 0).sum()):
        if n_unknown == len(rows):
            raise ValueError(f"{args.allow}: none of these ids is in the index")
        log.info(f"{args.allow}: skipped {n_unknown:,} ids that are not in the index")
    return index.filter(stored[rows[rows >= 0]])


def _search_file(
    index: Any, args: Namespace, threshold: Threshold, options: dict[str, Any]
) -> Iterator[Columns]:
    data = read_like(index, args.queries, args)
    queries = data.X if data.queries is None else data.queries
    names = row_ids(data) if data.queries is None else np.arange(len(queries))
    links = read_links(args, names, index.ids, adding=False) if args.graph else None
    for batch in _batches(len(names), args):
        if links:
            options["links"] = links[batch]
        if threshold:
            hits = index.search_radius(queries[batch], **threshold, **options)
            yield _from_lists(names[batch], *hits)
        else:
            yield _from_top(names[batch], *index.search(queries[batch], args.k, **options))


def _search_stored(
    index: Any, args: Namespace, threshold: Threshold, options: dict[str, Any]
) -> Iterator[Columns]:
    names = index.ids if args.all else _stored_ids(index, args.id)
    for batch in _batches(len(names), args):
        if threshold:
            hits = index.neighbors_radius(names[batch], **threshold, **options)
            yield _from_lists(names[batch], *hits)
        else:
            yield _from_top(names[batch], *index.neighbors(names[batch], args.k, **options))


def _stored_ids(index: Any, typed: list[str]) -> Array:
    """Each id is looked up by itself, which is quicker than listing all of a large index's."""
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
