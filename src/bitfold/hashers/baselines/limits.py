"""The refusal of a baseline whose definition caps the length of its codes."""

from bitfold._common.checks import Features
from bitfold.hashers.base import Hasher


def check_length(hasher: Hasher, X: Features, limit: int, reason: str) -> None:
    if hasher.n_bits > limit:
        raise ValueError(
            f"n_bits={hasher.n_bits} is too many: {type(hasher).__name__} gives at most {limit} "
            f"bits here, {reason} (n_samples={X.shape[0]}, n_features={X.shape[1]})"
        )
