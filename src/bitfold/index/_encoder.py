"""From vectors to what a VectorIndex stores or searches with."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import hashers
from bitfold._common.arrays import Floats, chunks, row_norms
from bitfold._common.checks import (
    MAX_CODE_BYTES,
    Features,
    Sparse,
    as_rows,
    check_features,
    check_integer,
)
from bitfold.index._items import NewRows, Ranking
from bitfold.index._schema import Schema

if TYPE_CHECKING:
    from bitfold.hashers import Hasher

#: For each rerank, the kept rows that it compares, and by which distance.
RANKINGS = {
    "euclidean": Ranking("vectors", "euclidean"),
    "cosine": Ranking("vectors", "cosine"),
    "dot": Ranking("vectors", "dot"),
    "projection": Ranking("projections", "euclidean"),
    "blend": Ranking("blends", "cosine"),
}
TRUE_DISTANCES = ("euclidean", "cosine", "dot")

# These distances ignore length, or treat it apart, so their codes stand for directions.
_ANGULAR = ("cosine", "dot")


class Links(NamedTuple):
    """The weights of some rows' links, with a column for each target, and what is kept of those."""

    weights: Sparse
    projections: Floats
    vectors: Features | None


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


def _rescaled(chunk: Features, length: float) -> Features:
    lengths = _lengths(chunk)
    factors = length / np.where(lengths > 0, lengths, length)
    if isinstance(chunk, np.ndarray):
        return np.multiply(chunk, factors[:, None], out=np.empty_like(chunk))
    values = (chunk.data * np.repeat(factors, np.diff(chunk.indptr))).astype(chunk.dtype)
    return type(chunk)((values, chunk.indices, chunk.indptr), shape=chunk.shape)


def _all_lengths(X: Features) -> NDArray[np.float64]:
    return np.concatenate([_lengths(chunk) for chunk in _float_chunks(X, "X")])


def _typical(lengths: NDArray[np.float64]) -> float | None:
    return float(np.median(lengths[lengths > 0])) if lengths.any() else None


def _side_by_side(learned: Floats, features: Features) -> Features:
    if isinstance(features, np.ndarray):
        return np.hstack([learned, features])
    from scipy import sparse

    return check_features(sparse.hstack([sparse.csr_array(learned), features], "csr"), "X")


@dataclass(frozen=True, slots=True)
class Encoder:
    """A hasher or none, and the form of the rows: None until it is fitted, or has had rows.

    A hasher centres its input, so for an angular rerank rows are scaled to a `length` like its
    training rows'. For a hasher that came fitted, that is None until the first rows are added.
    """

    hasher: "Hasher | None"
    rerank: str | None
    schema: Schema | None = None
    length: float | None = None

    @classmethod
    def around(cls, hasher: "Hasher | None", rerank: str | None, length: Any = None) -> "Encoder":
        """An encoder with the schema that `hasher` was fitted to, if it was."""
        if hasher is None or not hasher.__sklearn_is_fitted__():
            return cls(hasher, rerank)
        if length is not None and not 0 < length < np.inf:
            raise ValueError(f"the rows of X have a typical length of {length}, past float64")
        check_integer(hasher.n_bits_, "n_bits", 1, 8 * MAX_CODE_BYTES)
        n_features = check_integer(hasher.n_features_in_, "n_features", 1, 2**31 - 1)
        columns = tuple(getattr(hasher, "feature_names_in_", ()))
        return cls(hasher, rerank, Schema(n_features, columns), length)

    @classmethod
    def train(
        cls, hasher: "Hasher", rerank: str | None, X: Any, y: Any, graph: Any
    ) -> tuple["Encoder", NewRows]:
        """Fit `hasher`, and encode the training rows with all that it learned of them."""
        rows, length = as_rows(X, "X"), None
        seen = rows
        if rerank in _ANGULAR:
            lengths = _all_lengths(rows)
            length = _typical(lengths) or 1.0
            if not np.allclose(lengths, length, rtol=1e-3, atol=0):
                seen = _rescaled(check_features(rows, "X"), length)
        hasher.fit(seen, y, graph=graph)
        if columns := Schema.of(X).columns:
            hasher.feature_names_in_ = np.array(columns, object)
        encoder = cls.around(hasher, rerank, length)
        assert encoder.schema is not None
        rows = encoder.schema.check(rows, "X")
        if not hasher.has_training_codes:
            codes, projections = encoder.hash(rows, "X")
        else:
            codes, projections = hasher.codes_, getattr(hasher, "projections_", None)
            if projections is None and "projections" in encoder.kept_names:
                projections = encoder.hash(rows, "X")[1]
        kept = {"vectors": rows, "projections": projections}
        if rerank == "blend":
            blend, kept["projections"] = hashers.blend_training_rows(
                hasher, rows, projections, graph
            )
            kept["blends"] = _side_by_side(*blend)
        return encoder, NewRows(codes, kept)

    @property
    def n_bytes(self) -> int:
        return 0 if self.hasher is None or self.schema is None else (self.hasher.n_bits_ + 7) // 8

    @property
    def takes_links(self) -> bool:
        return self.hasher is not None and (self.hasher.takes_links or self.rerank == "blend")

    @property
    def kept_names(self) -> tuple[str, ...]:
        keeps = {
            "vectors": self.rerank in (*TRUE_DISTANCES, "blend"),
            "projections": self.rerank == "projection" or self.takes_links,
            "blends": self.rerank == "blend",
        }
        return tuple(name for name, is_kept in keeps.items() if is_kept)

    def ready_for(self, X: Any) -> "Encoder":
        """This encoder, with whatever its first rows decide."""
        if self.schema is None:
            return replace(self, schema=Schema.of(X)) if self.hasher is None else self
        if self.hasher is None or self.length is not None or self.rerank not in _ANGULAR:
            return self
        length = _typical(_all_lengths(self.schema.check(X, "X")))
        return Encoder.around(self.hasher, self.rerank, length)

    def encode(self, rows: Features, name: str, links: Links | None = None) -> NewRows:
        """Checked rows, as they are stored."""
        if self.hasher is None:
            return NewRows(np.empty((rows.shape[0], 0), np.uint8), {"vectors": rows})
        codes, projections = self.hash(rows, name, links)
        kept = {"vectors": rows, "projections": projections}
        if self.rerank == "blend":
            linked = () if links is None else (links.weights, links.vectors, links.projections)
            kept["blends"] = _side_by_side(
                *hashers.blend_rows(self.hasher, rows, projections, *linked)
            )
        return NewRows(codes, kept)

    def hash(self, rows: Features, name: str, links: Links | None = None) -> tuple[Any, Any]:
        """The codes of checked rows, and their projections if those are kept."""
        hasher, packed = self.hasher, "projections" not in self.kept_names
        assert hasher is not None
        outputs, start = [], 0
        for chunk in [rows] if self.length is None else _float_chunks(rows, name):
            chunk = chunk if self.length is None else _rescaled(chunk, self.length)
            try:
                if links is not None and hasher.takes_links:
                    weights = links.weights[start : start + chunk.shape[0]]
                    outputs.append(
                        _without_names(hasher).project(chunk, weights, links.projections)
                    )
                else:
                    outputs.append(hasher.encode_checked(chunk, packed))
            except ValueError:
                check_features(chunk, name)  # The hasher's message would call them X.
                raise
            start += chunk.shape[0]
        output = outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
        # The kernels trust these sizes, and a hasher from a forged file may give any.
        if output.shape != (rows.shape[0], self.n_bytes if packed else hasher.n_bits_):
            raise ValueError(f"the hasher's output has shape {output.shape}, which does not fit")
        if packed:
            return output, None
        codes = hashers.pack_signs(output)
        if self.rerank == "blend" and not hasher.takes_links:
            counts = np.zeros(len(output)) if links is None else np.diff(links.weights.indptr)
            output = hasher.mark_links(output, counts)
        return codes, output

    def agrees_with(self, other: "Encoder") -> bool:
        """Whether the two store the same of a row, judged by their output for a few."""
        ours, theirs = (
            (type(one.hasher), one.rerank, one.length, one.n_bytes, one.schema and one.schema[0])
            for one in (self, other)
        )
        if ours != theirs or self.hasher is None or other.hasher is None or self.schema is None:
            return ours == theirs
        probe = np.random.default_rng(0).standard_normal((5, self.schema.n_features), np.float32)
        probe *= np.logspace(-4, 4, len(probe), dtype=np.float32)[:, None]
        return np.array_equal(self.hasher.project_rows(probe), other.hasher.project_rows(probe))


def _without_names(hasher: Any) -> Any:
    """A hasher that takes arrays in silence, since the names of their columns were checked here."""
    if "feature_names_in_" in vars(hasher):
        hasher = copy.copy(hasher)
        del hasher.feature_names_in_
    return hasher
