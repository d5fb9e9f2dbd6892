"""What a loaded object says, as named arrays, and how that is compared on any CPU."""

import copy
import json

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import bitfold

K = 5
# What the manual says that a fitted hasher has, and what our stand-ins for users' classes add.
_ATTRIBUTES = ("codes_", "projections_", "alpha_", "beta_", "linear_weight_", "diffusion_time_")
_ATTRIBUTES += ("feature_weight_", "link_weight_", "trust_", "view_weights_", "objective_")
_ATTRIBUTES += ("n_bits_", "n_features_in_", "feature_names_in_", "n_rows_", "note")
# Listing more items than this would make the record as large as the file.
_MAX_LISTED = 200


def is_fitted(obj):
    if isinstance(obj, bitfold.VectorIndex):
        return obj.hasher is None or is_fitted(obj.hasher)
    return isinstance(obj, bitfold.HammingIndex) or hasattr(obj, "n_features_in_")


def parameters(obj):
    """The plain parameters of an estimator, or of an index's hasher."""
    estimator = obj.hasher if isinstance(obj, bitfold.VectorIndex) else obj
    given = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {name: value for name, value in given.items() if not hasattr(value, "get_params")}


def answers(obj, Q):
    """The answers to `Q` that no later release may change."""
    if isinstance(obj, bitfold.Hasher):
        found = _of_hasher(obj, Q)
    elif isinstance(obj, bitfold.HammingIndex):
        found = _of_codes(obj, np.packbits(Q > 0, axis=1)) | {"metric": obj.metric}
    elif isinstance(obj, bitfold.VectorIndex):
        found = _of_vectors(obj, Q)
    elif isinstance(obj, bitfold.HashFeatures):
        found = {"features": obj.transform(_named(obj, Q)), "names": obj.get_feature_names_out()}
    else:
        found = {"graph": obj.transform(_named(obj, Q)).toarray()} if is_fitted(obj) else {}
    found["kind"] = type(obj).__name__
    arrays = {name: np.asarray(value) for name, value in found.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}


def brute_force(index, Q):
    """The ids that a search which reranks aims at."""
    if index.rerank in ("projection", "blend"):
        return index.search(Q, K, len(index)).ids
    vectors = _dense(index.get(index.ids)).astype(np.float64)
    distances = -Q @ vectors.T if index.rerank == "dot" else cdist(Q, vectors, index.rerank)
    return index.ids[np.argsort(distances, axis=1, kind="stable")[:, :K]]


def assert_same_answers(found, expected):
    """Real numbers agree to within rounding, and all else exactly."""
    for name, wanted in expected.items():
        assert found[name].shape == wanted.shape, name
        if wanted.dtype.kind == "f" and not name.startswith("stored"):
            margin = 1e-4 * np.abs(wanted).max(initial=0)
            np.testing.assert_allclose(found[name], wanted, 1e-3, margin, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], wanted, err_msg=name)


def _dense(rows):
    return rows.toarray() if sparse.issparse(rows) else rows


def _named(estimator, Q):
    if not hasattr(estimator, "feature_names_in_"):
        return Q
    import pandas

    return pandas.DataFrame(Q, columns=estimator.feature_names_in_)


def _parts(name, result):
    return {f"{name} {i}": part for i, part in enumerate(result)}


def _of_hasher(hasher, Q):
    found = {name: getattr(hasher, name) for name in _ATTRIBUTES if hasattr(hasher, name)}
    if not is_fitted(hasher):
        return found
    rows = _named(hasher, Q)
    found |= {"codes": hasher.transform(rows), "projections": hasher.project(rows)}
    if rows is Q:
        found["sparse projections"] = hasher.project(sparse.csr_array(Q * (Q > 0)))
    if rows is Q and not isinstance(hasher, bitfold.SH):  # Its cosines magnify rounding out there.
        found["far projections"] = hasher.project(1000 * Q[:2])
    if isinstance(hasher, bitfold.IsoMH | bitfold.DiffusionHash):
        found["embedding"] = hasher.embed(rows)
    if isinstance(hasher, bitfold.PropagationHash):
        weights = np.zeros((len(Q), len(hasher.codes_)))
        weights[1:, :20] = np.add.outer(np.arange(len(Q) - 1), np.arange(20) ** 2) % 11 // 4
        links, targets = sparse.csr_array(weights), hasher.projections_[20:40]
        found["linked codes"] = hasher.transform(rows, links=links)
        found["linked projections"] = hasher.project(rows, links=links)
        found["targeted projections"] = hasher.project(rows, links[:, :20], targets)
    return found


def _of_codes(index, Q, **links):
    """What both indexes answer from ids and codes. The last is about a copy that has grown."""
    step = len(index) // _MAX_LISTED + 1
    found = {
        "settings": json.dumps([len(index), index.n_bits, index.n_threads]),
        "stored ids": index.ids[::step],
        "stored codes": index.codes[::step],
    }
    if getattr(index, "rerank", None) is None:
        found |= _parts("search", index.search(Q, K, **links))
        found |= _parts("neighbors", index.neighbors(index.ids[:8], K))
    if step == 1 and getattr(index, "metric", "hamming") == "hamming":
        found |= _parts("radius", index.search_radius(Q, 1, **links))
        found |= _parts("pairs", index.pairs(0)) | _parts("groups", index.groups(0))
    grown = copy.deepcopy(index)
    named = len(index) and index.ids.dtype == object
    grown.add(Q, [f"new {i}" for i in range(len(Q))] if named else None, **links)
    return found | {"added ids": grown.ids[-len(Q) :], "added codes": grown.codes[-len(Q) :]}


def _of_vectors(index, Q):
    found = {"rerank": str(index.rerank), "method": type(index.hasher).__name__}
    found["options"] = json.dumps([index.recall, str(index.dtype), index.quick_build])
    if not is_fitted(index):
        return found
    if index.hasher is None and len(index):
        found |= {"stored ids": index.ids[:_MAX_LISTED], "columns": index.columns}
    rows = Q if index.hasher is None else _named(index.hasher, Q)
    if index.hasher is not None:
        found |= _of_codes(index, rows) | {"codes": index.encode(rows)}
        found["columns"] = getattr(index.hasher, "feature_names_in_", ())
    if index.rerank and len(index):
        everything = {"recall": 1} if index.hasher is None else {"n_candidates": len(index)}
        found |= _parts("exact search", index.search(rows, K, **everything))
        found["exact neighbors"] = index.neighbors(index.ids[:8], K, **everything).distances
        if index.hasher is not None and len(index) <= _MAX_LISTED:
            found |= _parts("shortlist", index.search(rows, K, 2 * K))
    if index.rerank not in (None, "projection") and len(index):
        vectors = index.get(index.ids[:: len(index) // _MAX_LISTED + 1])
        found["stored vectors"] = _dense(vectors)
        found["form"] = f"{vectors.dtype}, sparse: {sparse.issparse(vectors)}"
    if isinstance(index.hasher, bitfold.PropagationHash):
        links = [index.ids[i : 2 * i].tolist() for i in range(len(Q))]
        linked = _of_codes(index, rows, links=links)
        linked |= _parts("exact search", index.search(rows, K, len(index), links=links))
        found |= {f"{name}, with links": value for name, value in linked.items()}
    return found
