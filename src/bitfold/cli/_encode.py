"""``bitfold encode``."""

from argparse import Namespace

import numpy as np

import bitfold
from bitfold._common.atomic import replacing
from bitfold.cli._inputs import batches, log, row_ids, side_files
from bitfold.cli._output import check_output, write_rows
from bitfold.cli._saved import read_like
from bitfold.hamming import to_hex

_BATCH = 1 << 16


def run(args: Namespace) -> None:
    if args.output:
        if not args.output.lower().endswith(".npy"):
            raise ValueError("-o saves an array, so the name must end in .npy; use > for text")
        check_output(args.output, args.force, (args.index, *args.vectors, *side_files(args)))
    model = bitfold.load(args.index, mmap=True)
    if not isinstance(model, bitfold.VectorIndex | bitfold.Hasher):
        raise ValueError(f"{args.index} holds a {type(model).__name__}, which cannot encode")
    encode = model.encode if isinstance(model, bitfold.VectorIndex) else model.transform
    data = read_like(model, args.vectors, args)
    # The columns are in order now, so a hasher need not warn that they come without names.
    vars(model).pop("feature_names_in_", None)
    if args.output:
        codes = encode(data.X)
        with replacing(args.output) as file:
            np.save(file, codes)
        log.info(f"wrote {args.output}: {len(codes):,} codes of {codes.shape[1]} bytes")
        return
    ids = row_ids(data)
    pieces = batches(len(ids), _BATCH, "Encoding")
    columns = ((ids[rows], np.array(to_hex(encode(data.X[rows])), object)) for rows in pieces)
    write_rows(("id", "code"), columns, args)
