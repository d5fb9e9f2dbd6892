"""``bitfold duplicates``."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

import bitfold
from bitfold import _core
from bitfold._common.progress import stage
from bitfold.cli._inputs import Array, batches, log, row_ids
from bitfold.cli._output import write_rows
from bitfold.cli._saved import check_metric, load_index, read_like
from bitfold.cli._thresholds import (
    Threshold,
    describe_threshold,
    keeps_vectors,
    recall_option,
    stated_threshold,
)

_DEFAULT_SIMILARITY, _DEFAULT_BITS = 0.99, 3
# Duplicates are rare among pairs. A threshold that more than this share pass tells nothing apart.
_MAX_SHARE = 0.01
_BATCH = 1 << 14
_REPEATS = ("id", "original", "distance")
_REBUILD = "build the index again with no --method or --rerank, and pass --min-similarity"


def run(args: Namespace) -> None:
    if args.new and args.groups:
        raise ValueError("--groups is for the stored items, and takes no file of new ones")
    if (args.ids or args.codes) and not args.new:
        raise ValueError("--ids and --codes go with a file of new items")
    # People delete by the answer, so damaged bytes must not decide it.
    index = load_index(args.index, verify=True, with_codes=args.max_distance is not None)
    check_metric(index, args)
    threshold = stated_threshold(index, args)
    if not threshold and args.drop:
        raise ValueError("--drop needs a threshold: --min-similarity, --radius or --max-distance")
    if "max_distance" in threshold and _has_learned_codes(index):
        problem = "learned codes give items of one kind the same code, duplicates or not"
        if args.drop:
            raise ValueError(f"{problem}, so --drop cannot go by them; {_REBUILD}")
        warnings.warn(f"{problem}; {_REBUILD}", stacklevel=1)
    if args.drop:
        _warn_if_loose(index, threshold)
    by_default = "" if threshold else ", by default"
    threshold = threshold or _default_threshold(index, args.index)
    within = describe_threshold(index, threshold) + by_default
    options = threshold | recall_option(index, args)
    try:
        (_check_new if args.new else _check_stored)(index, args, options, within)
    except _core.TooManyHits as error:
        ways = "--drop" if args.new else "--groups, --drop"
        raise ValueError(
            f"there are too many pairs {within}; pass {ways} or a stricter threshold"
        ) from error


def _check_stored(index: Any, args: Namespace, options: Threshold, within: str) -> None:
    if args.groups:
        with stage("Grouping"):
            offsets, ids = index.groups(**options)
        groups = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        write_rows(("group", "id"), [(groups, ids)], args)
        log.info(f"{len(ids):,} items in {len(offsets) - 1:,} groups, {within}")
    elif args.drop:
        with stage("Comparing"):
            ids, originals, distances = index.duplicates(**options)
        write_rows(_REPEATS, [(ids, originals, distances)], args)
        log.info(f"{len(ids):,} of {len(index):,} items repeat a kept one, {within}")
    else:
        with stage("Pairing"):
            pairs = index.pairs(**options)
        write_rows(("left", "right", "distance"), [pairs], args)
        log.info(f"{len(pairs.left):,} pairs {within}")


def _has_learned_codes(index: Any) -> bool:
    if isinstance(index, bitfold.HammingIndex):
        return False
    return index.hasher is not None and not index.codes_keep_angles


def _is_too_many(index: Any, share: float) -> bool:
    # Among a few items, one duplicate of each is already more than the usual share.
    return share > max(_MAX_SHARE, 1 / max(len(index) - 1, 1))


def _warn_if_loose(index: Any, threshold: Threshold) -> None:
    """A stated threshold is obeyed, since a crowd of true copies looks the same from here."""
    if not keeps_vectors(index):
        return
    if "max_distance" in threshold:
        advice = "distinct items can share a code; --min-similarity and --radius check the vectors"
        warnings.warn(advice, stacklevel=1)
    elif _is_too_many(index, share := index.share_within(**threshold)):
        warnings.warn(
            f"about {share:.0%} of all pairs pass this threshold, so read some before you delete; "
            "in a table whose columns are not scaled, use --radius",
            stacklevel=1,
        )


def _default_threshold(index: Any, path: str) -> Threshold:
    if getattr(index, "metric", None) == "jaccard":
        return {"min_similarity": _DEFAULT_SIMILARITY}
    if not keeps_vectors(index):
        if _has_learned_codes(index):
            raise ValueError(
                f"{path} has only learned codes, which do not tell duplicates from items of one "
                f"kind; {_REBUILD}"
            )
        return {"max_distance": _DEFAULT_BITS}
    share = index.share_within(min_similarity=_DEFAULT_SIMILARITY)
    if _is_too_many(index, share):
        raise ValueError(
            f"about {share:.0%} of all pairs have a cosine of {_DEFAULT_SIMILARITY} or more, as in "
            "a table whose columns are not scaled; pass --radius, in the units of the data"
        )
    return {"min_similarity": _DEFAULT_SIMILARITY}


def _check_new(index: Any, args: Namespace, options: Threshold, within: str) -> None:
    """List the stored items that each new one repeats or, for --drop, the nearest of them."""
    data = read_like(index, args.new, args)
    names, n_repeats = row_ids(data), 0

    def find() -> Iterator[tuple[Array, Array, Array]]:
        nonlocal n_repeats
        for batch in batches(len(names), _BATCH, "Comparing"):
            if args.drop:
                rows, ids, distances = index.duplicates_of(data.X[batch], **options)
            else:
                offsets, distances, ids = index.search_radius(data.X[batch], **options)
                rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            n_repeats += len(np.unique(rows))
            yield names[batch][rows], ids, distances

    write_rows(_REPEATS, find(), args)
    log.info(f"{n_repeats:,} of {len(names):,} new items repeat a stored one, {within}")
