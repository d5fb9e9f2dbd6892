"""``bitfold build``."""

from argparse import Namespace

import bitfold
from bitfold.cli._inputs import column_metadata, log, read_vectors, with_side_files
from bitfold.cli._methods import make_hashers
from bitfold.cli._output import check_output
from bitfold.evaluation import resolve_training

_LEARNED_FROM = {
    "features": "features alone",
    "graph": "features and links",
    "labels": "features and labels",
}


def run(args: Namespace) -> None:
    inputs = (args.vectors, args.graph, args.labels)
    check_output(args.output, args.force, inputs)
    data = with_side_files(read_vectors(args.vectors, args), args)
    has_labels_only = data.y is not None and (
        data.graph is None or (args.labels and not args.graph)
    )
    wanted = args.train_on or ("labels" if has_labels_only else "auto")
    source = resolve_training(wanted, data.y, data.graph)
    method = args.method or ("itq" if source == "features" else "propagation")
    ((name, hasher),) = make_hashers([method], args.param).items()
    if source != "features" and not hasher.uses_structure:
        if args.graph or args.labels or args.train_on:
            raise ValueError(f"{name} learns from features alone; try --method propagation or hsd")
        source = "features"
    hasher.set_params(n_bits=args.bits, random_state=args.seed)
    y, graph = data.y if source == "labels" else None, data.graph if source == "graph" else None
    index = bitfold.VectorIndex(hasher, args.rerank).fit(data.X, y, graph, data.ids)
    # Training may take long enough for the file to appear.
    check_output(args.output, args.force, inputs)
    bitfold.save(index, args.output, column_metadata(data))
    log.info(
        f"wrote {args.output}: {len(index):,} items as {args.bits}-bit {name} codes, "
        f"learned from {_LEARNED_FROM[source]}"
    )
