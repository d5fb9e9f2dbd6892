"""The options that say how near is near enough, and whether an index can obey them."""

from argparse import Namespace
from typing import Any

#: The keyword argument that gives a threshold to an index's calls. It may be empty.
Threshold = dict[str, Any]


def keeps_vectors(index: Any) -> bool:
    """Say whether an index has the vectors themselves."""
    return getattr(index, "keeps_vectors", False)


def stated_threshold(index: Any, args: Namespace) -> Threshold:
    """Return the threshold that an option states."""
    is_jaccard = getattr(index, "metric", None) == "jaccard"
    if args.max_distance is not None:
        if is_jaccard:
            raise ValueError(f"{args.index} ranks by Jaccard; pass --min-similarity")
        return {"max_distance": args.max_distance}
    for name in ("min_similarity", "radius"):
        if (value := getattr(args, name)) is None:
            continue
        if keeps_vectors(index) or (is_jaccard and name == "min_similarity"):
            return {name: value}
        if hasattr(index, "metric"):
            advice = f"pass --{'min-similarity' if is_jaccard else 'max-distance'}"
        else:
            advice = "build it again with --rerank cosine or euclidean"
        option = "--" + name.replace("_", "-")
        raise ValueError(f"{option} is checked on vectors, and {args.index} keeps none; {advice}")
    return {}


def recall_option(index: Any, args: Namespace) -> dict[str, Any]:
    """Return --recall as a keyword argument. A search over codes is exact without it."""
    is_exact = not getattr(index, "rerank", None) or args.max_distance is not None
    return {} if args.recall is None or is_exact else {"recall": args.recall}


def describe_threshold(index: Any, threshold: Threshold) -> str:
    """Put a threshold in words."""
    ((name, value),) = threshold.items()
    if name == "max_distance":
        return f"within {value} of {index.n_bits} bits"
    if name == "radius":
        return f"within a Euclidean distance of {value:g}"
    similarity = "cosine" if keeps_vectors(index) else "Jaccard"
    return f"at a {similarity} similarity of {value:g} or more"
