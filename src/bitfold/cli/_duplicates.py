"""``bitfold duplicates``."""

from argparse import Namespace

import numpy as np

from bitfold._common.progress import stage
from bitfold.cli._inputs import log
from bitfold.cli._output import write_rows
from bitfold.cli._saved import load_index


def run(args: Namespace) -> None:
    index = load_index(args.index)
    within = f"within {args.max_distance} of {index.n_bits} bits"
    if args.groups:
        with stage("Grouping"):
            offsets, ids = index.groups(args.max_distance)
        groups = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        write_rows(("group", "id"), [(groups, ids)], args)
        log.info(f"{len(ids):,} items in {len(offsets) - 1:,} groups, {within}")
        return
    try:
        with stage("Pairing"):
            pairs = index.pairs(args.max_distance)
    except ValueError as error:
        raise ValueError(f"too many pairs are {within}; pass --groups, or a smaller -d") from error
    write_rows(("left", "right", "distance"), [pairs], args)
    log.info(f"{len(pairs.left):,} pairs {within}")
