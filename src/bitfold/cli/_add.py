"""``bitfold add``."""

from argparse import Namespace
from typing import Any

import bitfold
from bitfold._common.ids import as_text
from bitfold.cli._inputs import log
from bitfold.cli._saved import changing, check_metric, read_like, read_links
from bitfold.index import Encoder, Index, VectorIndex
from bitfold.io import match_ids


def run(args: Namespace) -> None:
    with changing(args.index) as index:
        if args.graph and isinstance(index, bitfold.HammingIndex):
            raise ValueError(f"{args.index} holds codes alone, which take no links")
        check_metric(index, args)
        data = read_like(index, args.vectors, args)
        if data.ids is None and (args.graph or args.replace):
            raise ValueError(
                f"--graph and --replace need a column of ids in {args.vectors[0]}, or --ids"
            )
        ids = data.ids
        links: dict[str, Any] = {}
        if ids is not None:
            stored_ids = index.ids
            ids = as_text(ids) if stored_ids.dtype.kind == "O" else ids
            present = [] if args.replace else ids[match_ids(ids, stored_ids) >= 0].tolist()
            if present:
                raise ValueError(f"id {present[0]!r} is already in the index; pass --replace")
            if args.graph:
                links["links"] = read_links(args, ids, stored_ids, adding=True)
        index.add(data.X, ids, replace=args.replace, **links)
    n_rows = data.X.shape[0]
    numbering = f" as ids {index.ids[-n_rows]} and up" if ids is None else ""
    log.info(f"added {n_rows:,} items{numbering}; {args.index} now holds {len(index):,}")
    if args.replace and not args.graph and _takes_links(index):
        log.info("replaced items lose their links and labels; --graph gives them links again")


def _takes_links(index: Index) -> bool:
    return isinstance(index, VectorIndex) and Encoder(index.hasher, index.rerank).takes_links
