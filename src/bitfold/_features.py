"""A hasher's bits or projections as the columns of a table, for the next step of a pipeline."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from bitfold._common.checks import check_choice
from bitfold.hashers import Hasher

_PREFIXES = {"bits": "bit", "projections": "projection"}


class HashFeatures(TransformerMixin, BaseEstimator):
    """Turn rows into one float32 column for each bit.

    A hasher itself gives packed bytes, which a classifier would take for numbers from 0 to 255.

    Parameters
    ----------
    hasher : Hasher
        A clone is trained.
    output : {"bits", "projections"}
        0 and 1, or the real numbers whose signs those are.

    Attributes
    ----------
    hasher_ : Hasher

    Examples
    --------
    >>> import bitfold
    >>> features = bitfold.HashFeatures(bitfold.ITQ(n_bits=3))
    >>> features.fit_transform(np.eye(5)).shape, features.get_feature_names_out().tolist()
    ((5, 3), ['itq_bit0', 'itq_bit1', 'itq_bit2'])
    """

    __metadata_request__fit: ClassVar = {"graph": True}

    def __init__(self, hasher: Hasher, output: str = "bits") -> None:
        self.hasher = hasher
        self.output = output

    def fit(self, X: Any, y: Any = None, graph: Any = None) -> Self:
        """Train the hasher, as `Hasher.fit` does."""
        if not isinstance(self.hasher, Hasher):
            raise TypeError(f"hasher must be a bitfold.Hasher, such as ITQ(), got {self.hasher!r}")
        check_choice(self.output, "output", *_PREFIXES)
        self.hasher_ = clone(self.hasher).fit(X, y, graph)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return an array of shape (n_rows, n_bits), or the frame that `set_output` asks for."""
        check_is_fitted(self)
        projections = self.hasher_.project(X)
        return (projections > 0).astype(np.float32) if self.output == "bits" else projections

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return names such as ``itq_bit0`` or ``itq_projection0``."""
        check_is_fitted(self)
        self.hasher_.get_feature_names_out(input_features)  # It checks them.
        prefix = f"{type(self.hasher_).__name__.lower()}_{_PREFIXES[self.output]}"
        return np.array([f"{prefix}{i}" for i in range(self.hasher_.n_bits_)], object)

    @property
    def n_features_in_(self) -> int:
        return self.hasher_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return self.hasher_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
