"""``bitfold add``."""

import fcntl
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bitfold
from bitfold._common.ids import as_text
from bitfold.cli._inputs import load_index, log, read_like_index, read_links
from bitfold.io._ids import match_ids
from bitfold.storage import read_metadata


def run(args: Namespace) -> None:
    data = read_like_index(args.vectors, args)
    if data.ids is None and (args.graph or args.replace):
        raise ValueError(f"--graph and --replace need a column of ids in {args.vectors}")
    with _sole_writer(args.index):
        # Saving computes new checksums, which must not vouch for damaged bytes.
        index = load_index(args.index, verify=True)
        stored_ids, ids = index.ids, data.ids
        links: dict[str, Any] = {}
        if ids is not None:
            ids = as_text(ids) if stored_ids.dtype.kind == "O" else ids
            present = [] if args.replace else ids[match_ids(ids, stored_ids) >= 0].tolist()
            if present:
                raise ValueError(f"id {present[0]!r} is already in the index; pass --replace")
            if args.graph:
                links["links"] = read_links(args, ids, stored_ids, adding=True)
        index.add(data.X, ids, replace=args.replace, **links)
        bitfold.save(index, args.index, read_metadata(args.index))
    n_rows = data.X.shape[0]
    numbering = f" as ids {index.ids[-n_rows]} and up" if ids is None else ""
    log.info(f"added {n_rows:,} items{numbering}; {args.index} now holds {len(index):,}")


@contextmanager
def _sole_writer(path: str) -> Iterator[None]:
    """Make commands that add take turns, or the later save would drop the earlier one's items."""
    while True:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock has put a new file in this one's place.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return
