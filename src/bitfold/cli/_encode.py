"""``bitfold encode``."""

from argparse import Namespace

import numpy as np

import bitfold
from bitfold._common.atomic import replacing
from bitfold.cli._inputs import batches, log, read_like_index, row_ids
from bitfold.cli._output import check_output, write_rows
from bitfold.io._dataset import Array

_BATCH = 1 << 16


def run(args: Namespace) -> None:
    if args.output:
        if not args.output.lower().endswith(".npy"):
            raise ValueError("-o saves an array, so the name must end in .npy; use > for text")
        check_output(args.output, args.force, (args.index, args.vectors))
    model = bitfold.load(args.index, mmap=True)
    if not isinstance(model, bitfold.VectorIndex | bitfold.Hasher):
        raise ValueError(f"{args.index} holds a {type(model).__name__}, which cannot encode")
    encode = model.encode if isinstance(model, bitfold.VectorIndex) else model.transform
    data = read_like_index(args.vectors, args)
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
    write_rows(
        ("id", "code"), ((ids[rows], _as_hex(encode(data.X[rows]))) for rows in pieces), args
    )


def _as_hex(codes: Array) -> Array:
    return np.array(codes.tobytes().hex(" ", codes.shape[1]).split(), dtype=object)
