"""``bitfold remove``."""

import os
from argparse import Namespace

import numpy as np

from bitfold.cli._inputs import log, table_options
from bitfold.cli._saved import changing, find_typed
from bitfold.io import read_ids


def run(args: Namespace) -> None:
    typed = [*args.typed, *(args.id or ())]
    if bool(typed) == bool(args.ids):
        raise ValueError("give the ids to remove, or a file of them with --ids")
    if args.ids:
        wanted = read_ids(args.ids, table_options(args, args.ids), column=args.id_column)
    else:
        wanted = np.array(typed, object)
    with changing(args.index) as index:
        stored = index.ids
        rows = find_typed(wanted, stored)
        unknown = wanted[rows < 0].tolist()
        if unknown and not args.skip_unknown:
            is_file = typed and os.path.isfile(unknown[0])
            advice = "for a file of ids, pass --ids" if is_file else "--skip-unknown passes over it"
            raise ValueError(f"no item has the id {unknown[0]!r}; {advice}")
        rows = np.unique(rows[rows >= 0])
        index.remove(stored[rows])
    skipped = f", and skipped {len(unknown):,} unknown ids" if unknown else ""
    log.info(f"removed {len(rows):,} items{skipped}; {args.index} now holds {len(index):,}")
