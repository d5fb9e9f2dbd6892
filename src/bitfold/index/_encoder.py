"""From vectors to what a VectorIndex stores or searches with."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from bitfold._common.arrays import chunks, row_norms
from bitfold._common.checks import (
    MAX_CODE_BYTES,
    Codes,
    Features,
    Sparse,
    as_matrix,
    check_features,
    check_integer,
)
from bitfold.hashers import ITQ, LSH, pack_signs

# These distances ignore length, or treat it apart, so their codes stand for directions.
_ANGULAR = ("cosine", "dot")

# A guess at the distance of a unit vector from the mean of them all.
_USUAL_RADIUS = 0.85


class Encoded(NamedTuple):
    """Codes, and the rows that are kept beside them, by name."""

    codes: Codes
    kept: dict[str, Features]


def _float_chunks(X: Features, name: str) -> Iterator[Features]:
    if not isinstance(X, np.ndarray):
        yield check_features(X, name)
        return
    for rows in chunks(*X.shape) or [slice(0)]:
        yield check_features(X[rows], name)


def _lengths(chunk: Features) -> NDArray[np.float64]:
    if isinstance(chunk, np.ndarray):
        return row_norms(chunk)
    return np.sqrt(chunk.astype(np.float64).power(2).sum(axis=1))


def _rescaled(chunk: Features, lengths: NDArray[np.float64], length: float) -> Features:
    factors = length / np.where(lengths > 0, lengths, length)
    if isinstance(chunk, np.ndarray):
        return np.multiply(chunk, factors[:, None], out=np.empty_like(chunk))
    values = (chunk.data * np.repeat(factors, np.diff(chunk.indptr))).astype(chunk.dtype)
    return type(chunk)((values, chunk.indices, chunk.indptr), shape=chunk.shape)


def _radii(chunk: Features, centre: NDArray[np.float64]) -> NDArray[np.float64]:
    if isinstance(chunk, np.ndarray):
        return _lengths(chunk - centre)
    return np.sqrt(np.maximum(_lengths(chunk) ** 2 - 2 * (chunk @ centre) + centre @ centre, 0))


def _all_lengths(X: Features) -> NDArray[np.float64]:
    return np.concatenate([_lengths(chunk) for chunk in _float_chunks(X, "X")])


def _typical(lengths: NDArray[np.float64]) -> float:
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


class Encoder:
    """A fitted hasher, and the length that rows are scaled to for an angular rerank.

    A hasher centres its input, so that length has to be like its training rows'. For a hasher that
    came fitted, it is None until the first rows are added.
    """

    def __init__(self, hasher: Any, rerank: str | None, length: float | None = None) -> None:
        if length is not None and not 0 < length < np.inf:
            raise ValueError(f"the rows of X have a typical length of {length}, past float64")
        self.hasher, self.rerank, self.length = hasher, rerank, length
        self.n_bits = check_integer(hasher.n_bits_, "n_bits", 1, 8 * MAX_CODE_BYTES)
        self.n_features = check_integer(hasher.n_features_in_, "n_features", 1, 2**31 - 1)
        # Rows reach the hasher as arrays, so the names of their columns are checked here.
        self.columns = list(getattr(hasher, "feature_names_in_", ()))
        self._unnamed = hasher
        if self.columns:
            self._unnamed = copy.copy(hasher)
            del self._unnamed.feature_names_in_
        self.takes_links = "links" in inspect.signature(hasher.project).parameters
        self.kept_widths = {}
        if rerank in ("euclidean", *_ANGULAR):
            self.kept_widths["vectors"] = self.n_features
        # Only these two keep the angles at their centre, which makes a radius worth knowing.
        self._centre = hasher.map_.mean if isinstance(hasher, ITQ | LSH) else None
        if rerank == "dot" or ("vectors" in self.kept_widths and self._centre is not None):
            self.kept_widths["sizes"] = 2
        if rerank == "projection" or self.takes_links:
            self.kept_widths["projections"] = self.n_bits

    @classmethod
    def train(
        cls, hasher: Any, rerank: str | None, X: Any, y: Any, graph: Any
    ) -> tuple["Encoder", Encoded]:
        """Fit `hasher`, and encode the training rows with all that it learned of them."""
        length, seen = None, X
        if rerank in _ANGULAR:
            seen = as_matrix(X, "X")
            lengths = _all_lengths(seen)
            length = _typical(lengths)
            if not np.allclose(lengths, length, rtol=1e-3, atol=0):
                seen = _rescaled(check_features(seen, "X"), lengths, length)
        hasher.fit(seen, y, graph=graph)
        if seen is not X:
            validate_data(hasher, X, skip_check_array=True)  # It records the columns' names.
        encoder = cls(hasher, rerank, length)
        if not hasattr(hasher, "codes_"):
            return encoder, encoder.encode(X, "X")
        projections = None
        if "projections" in encoder.kept_widths:
            known = getattr(hasher, "projections_", None)
            projections = encoder._unnamed.project(as_matrix(seen, "X")) if known is None else known
        return encoder, encoder._with_kept(hasher.codes_, X, projections)

    @contextmanager
    def taking_length_of(self, X: Any) -> Iterator[None]:
        """Settle an open length by the rows `X`, unless adding them fails."""
        settles = self.length is None and self.rerank in _ANGULAR
        if settles:
            lengths = _all_lengths(self._check(X, "X"))
            self.length = _typical(lengths) if lengths.any() else None
        try:
            yield
        except BaseException:
            if settles:
                self.length = None
            raise

    def encode(
        self,
        X: Any,
        name: str,
        links: Sparse | None = None,
        targets: Features | None = None,
        project: bool = False,
    ) -> Encoded:
        """Encode rows. Column j of `links` stands for the item whose projection is targets[j]."""
        matrix = self._check(X, name)
        projects = project or "projections" in self.kept_widths
        encode = self._unnamed.project if projects else self._unnamed.transform
        outputs, start = [], 0
        for rows in self._hasher_input(matrix, name):
            linked = {}
            if links is not None:
                linked = {"links": links[start : start + np.shape(rows)[0]], "targets": targets}
            try:
                outputs.append(encode(rows, **linked))
            except ValueError:
                check_features(rows, name)  # The hasher's message would call them X.
                raise
            start += len(outputs[-1])
        output = outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
        # The kernels trust these sizes, and a hasher from a forged file may give any.
        if output.shape != (matrix.shape[0], self.n_bits if projects else (self.n_bits + 7) // 8):
            raise ValueError(f"the hasher's output has shape {output.shape}, which does not fit")
        if projects:
            return self._with_kept(pack_signs(output), matrix, output)
        return self._with_kept(output, matrix, None)

    def agrees_with(self, other: "Encoder") -> bool:
        """Whether the two give the same codes, judged by their output for a few rows."""
        ours, theirs = (
            (type(one.hasher), one.length, one.n_bits, one.n_features) for one in (self, other)
        )
        if ours != theirs:
            return False
        probe = np.random.default_rng(0).standard_normal((5, self.n_features), np.float32)
        probe *= np.logspace(-4, 4, len(probe), dtype=np.float32)[:, None]
        return np.array_equal(self.hasher.project_rows(probe), other.hasher.project_rows(probe))

    def check_columns(self, columns: list[Any], name: str) -> None:
        """Refuse named columns other than those that the hasher was trained on, in their order."""
        if all(isinstance(column, str) for column in columns):
            for found, expected in zip(columns, self.columns, strict=False):
                if found != expected:
                    raise ValueError(
                        f"{name} has the column {found!r} where the training rows had {expected!r}"
                    )

    def _check(self, X: Any, name: str) -> Features:
        matrix = as_matrix(X, name)
        if matrix.shape[1] != self.n_features:
            raise ValueError(
                f"{name} has {matrix.shape[1]} features, but {self.n_features} are expected"
            )
        if hasattr(X, "columns"):
            self.check_columns(list(X.columns), name)
        return matrix

    def _hasher_input(self, matrix: Features, name: str) -> Iterator[Any]:
        if self.length is None:
            yield matrix
            return
        for chunk in _float_chunks(matrix, name):
            yield _rescaled(chunk, _lengths(chunk), self.length)

    def _with_kept(self, codes: Codes, X: Any, projections: Features | None) -> Encoded:
        kept = {} if projections is None else {"projections": projections}
        if "vectors" in self.kept_widths:
            kept["vectors"] = as_matrix(X, "X")
        if "sizes" in self.kept_widths:
            kept["sizes"] = sizes = np.empty((len(codes), 2))
            vectors = kept["vectors"]
            if not isinstance(vectors, np.ndarray):
                self._measure(check_features(vectors, "X"), sizes)
            else:
                for rows in chunks(len(vectors), self.n_features, 1 << 16):
                    self._measure(vectors[rows].astype(np.float64), sizes[rows])
        return Encoded(codes, kept)

    def _measure(self, rows: Features, sizes: NDArray[np.float64]) -> None:
        """Write each row's weight and radius, as csrc/index/estimate.h describes them."""
        sizes[:] = 1, _USUAL_RADIUS
        unit = self.length or 1
        if self.rerank in _ANGULAR:
            lengths = _lengths(rows)
            rows = _rescaled(rows, lengths, unit)
            if self.rerank == "dot":
                sizes[:, 0] = lengths
        if self._centre is not None:
            sizes[:, 1] = _radii(rows, self._centre) / unit
