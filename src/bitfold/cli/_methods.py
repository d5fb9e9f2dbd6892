"""Hashers by the names that the command line gives them."""

from collections.abc import Sequence
from typing import Any

import bitfold

METHODS = {
    "hsd": "HSD",
    "isomh": "IsoMH",
    "diffusion": "DiffusionHash",
    "propagation": "PropagationHash",
    "itq": "ITQ",
    "lsh": "LSH",
    "pcah": "PCAH",
    "sh": "SH",
    "agh": "AGH",
    "imh": "IMH",
    "chmis": "CHMIS",
    "cmfh": "CMFH",
}
#: The length of the codes in an index that also keeps the vectors.
BUILT_BITS = 256


def make_hashers(methods: Sequence[str], parameters: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Return new hashers by class name, each with those of the parameters that it takes."""
    hashers = {METHODS[method]: getattr(bitfold, METHODS[method])() for method in methods}
    for name, value in parameters:
        if name in ("n_bits", "random_state", "n_threads"):
            raise ValueError(f"--param {name}: this one has an option of its own; see --help")
        takers = [hasher for hasher in hashers.values() if name in hasher.get_params()]
        if not takers:
            known = sorted({key for hasher in hashers.values() for key in hasher.get_params()})
            raise ValueError(f"--param {name}: not one of {', '.join(known)}")
        for hasher in takers:
            hasher.set_params(**{name: value})
    return hashers
