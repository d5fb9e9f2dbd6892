"""The form of an index's vectors, which is checked once, where rows come in."""

from typing import Any, NamedTuple

import numpy as np

from bitfold._common.arrays import chunks
from bitfold._common.checks import Features, as_rows, check_features, check_finite

# The sum of the squares of any row then fits float64.
_LARGEST_VALUE = 1e145


def _column_names(X: Any) -> tuple[str, ...]:
    """Those of a data frame, one of its rows, or an Arrow table, if they are all strings."""
    if hasattr(X, "iloc") and X.ndim == 1:
        X = X.to_frame().T
    names = tuple(getattr(X, "column_names", getattr(X, "columns", ())))
    return names if all(isinstance(name, str) for name in names) else ()


class Schema(NamedTuple):
    n_features: int
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Any) -> "Schema":
        n_features = as_rows(X, "X").shape[1]
        if not n_features:
            raise ValueError("X has no features")
        return cls(n_features, _column_names(X))

    def check(self, X: Any, name: str) -> Features:
        """Rows of this form: sparse and finite, or dense with values that nothing has read."""
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu":
            rows = X
        else:
            rows = as_rows(X, name)
            self.check_columns(_column_names(X), name)
        if rows.shape[1] != self.n_features:
            raise ValueError(
                f"{name} has {rows.shape[1]} features, but {self.n_features} are expected"
            )
        return rows if isinstance(rows, np.ndarray) else check_features(rows, name)

    def check_columns(self, columns: tuple[str, ...], name: str) -> None:
        """Refuse named columns other than the first rows', in their order."""
        for found, expected in zip(columns, self.columns, strict=False):
            if found != expected:
                raise ValueError(
                    f"{name} has the column {found!r} where the training rows had {expected!r}"
                )


def check_values(rows: Features, name: str) -> None:
    """Refuse rows that could not be measured."""
    is_dense = isinstance(rows, np.ndarray)
    if rows.dtype.kind != "f":
        return
    for values in (rows[some] for some in chunks(*rows.shape)) if is_dense else [rows.data]:
        # NumPy's float16 is many times slower than a conversion.
        values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        largest = float(np.abs(values).max(initial=0))
        if not largest <= _LARGEST_VALUE:
            check_finite(values, name)
            raise ValueError(f"{name} holds {largest:g}; the limit is {_LARGEST_VALUE:g}")
