"""A small object of each kind that can be saved, made through public names alone."""

import functools

import numpy as np
from scipy import sparse

import bitfold
from tests.storage import own_hashers

HASHERS = ["AGH", "CHMIS", "CMFH", "DiffusionHash", "HSD", "IMH", "IsoMH", "ITQ", "LSH", "PCAH"]
HASHERS += ["PropagationHash", "SH"]

X = np.sin(np.outer(np.arange(1, 61), np.arange(1, 11) ** 1.5)).astype(np.float32)
SPARSE = sparse.csr_array(X * (X > 0))
BYTES = (127 * X + 128).astype(np.uint8)
GRAPH = sparse.eye_array(60, k=1, format="csr") + sparse.eye_array(60, k=4, format="csr")
LABELS = X[:, :3].argmax(axis=1)
CODES = np.packbits(X > 0, axis=1)
NAMES = [f"ítem {i}" for i in range(60)]
COLUMNS = [f"größe {i}" for i in range(10)]


def _hasher(name, n_bits=6, **parameters):
    kind = getattr(own_hashers, name, None) or getattr(bitfold, name)
    return kind(n_bits=n_bits, random_state=0, **parameters)


@functools.cache
def fitted_hasher(name):
    return _hasher(name).fit(X, graph=GRAPH)


def _fitted(name, rows=X, y=None, graph=None, **parameters):
    return lambda: _hasher(name, **parameters).fit(rows, y, graph)


def _frame():
    import pandas

    return pandas.DataFrame(X, columns=COLUMNS)


def _hamming_index(ids=None, metric="hamming", n_rows=60):
    index = bitfold.HammingIndex(10, metric)
    index.add(CODES[:n_rows], ids)
    return index


def _vector_index(rerank, rows=X, ids=None, method="ITQ", y=None, graph=GRAPH):
    return bitfold.VectorIndex(_hasher(method), rerank).fit(rows, y, graph, ids)


def _filled(rerank, *batches, method="ITQ"):
    """An index of a hasher that came fitted."""
    index = bitfold.VectorIndex(fitted_hasher(method), rerank, n_threads=1)
    for rows in batches:
        index.add(rows)
    return index


def _plain(*batches, ids=None, **settings):
    """An index with no hasher."""
    index = bitfold.VectorIndex(**settings)
    for rows in batches:
        index.add(rows, ids)
    return index


def _thinned(index):
    index.remove(index.ids[[0, 7, 8, -1]])
    return index


def _transformer(rows=X, **parameters):
    return bitfold.HashingNeighborsTransformer(2, random_state=0, **parameters).fit(rows)


def _many(n_rows, n_features):
    return np.random.default_rng(0).uniform(-1, 1, (n_rows, n_features)).astype(np.float32)


def _many_sparse(n_rows):
    return sparse.csr_array((rows := _many(n_rows, 10)) * (rows > 0))


def _communities(n_foretold=0):
    """Dense links among `_many(150, 10)`, whose features foretell those of the first rows only."""
    groups = np.random.default_rng(0).integers(6, size=150)
    groups[:n_foretold] = _many(150, 10)[:n_foretold, :6].argmax(axis=1)
    return sparse.csr_array((groups[:, None] == groups).astype(np.float32))


_PAPERS_ISOMH = {"geodesic": "plain", "n_landmarks": None, "n_components": None}
_RERANKS = ("euclidean", "cosine", "dot", "projection")

SMALL_SAMPLES = {
    **{name: functools.partial(fitted_hasher, name) for name in HASHERS},
    "hamming": _hamming_index,
    "hamming-ids": lambda: _hamming_index(np.arange(60) * -7, "jaccard"),
    "hamming-strings": lambda: _hamming_index(NAMES),
    "vector": lambda: _vector_index(None),
    "vector-dense": lambda: _vector_index("dot"),
    "vector-sparse": lambda: _vector_index("cosine", SPARSE, NAMES),
    "vector-links": lambda: _vector_index("projection", method="PropagationHash"),
    "transformer": lambda: _transformer(hasher=bitfold.LSH(6)),
}

SAMPLES = {
    **SMALL_SAMPLES,
    **{f"{name}-labels": _fitted(name, y=LABELS) for name in HASHERS},
    **{f"{name}-features": _fitted(name) for name in HASHERS},
    **{f"{name}-sparse": _fitted(name, SPARSE, graph=GRAPH) for name in HASHERS},
    **{f"{name}-unfitted": functools.partial(_hasher, name) for name in HASHERS},
    "AGH-one-layer": _fitted("AGH", n_layers=1, n_nearest=3),
    "CHMIS-weights": _fitted("CHMIS", graph=GRAPH, learn_weights=True),
    "DiffusionHash-exact": _fitted("DiffusionHash", exact=True, diffusion_time=3, linear_weight=0),
    "DiffusionHash-cells": _fitted("DiffusionHash", _many(4200, 4), n_components=1),
    "HSD-paper": _fitted("HSD", graph=GRAPH, whiten=False),
    "IMH-tsne": _fitted("IMH", embedding="tsne"),
    "IsoMH-paper": _fitted("IsoMH", **_PAPERS_ISOMH),
    "IsoMH-paper-sparse": _fitted("IsoMH", SPARSE, **_PAPERS_ISOMH),
    "IsoMH-paper-radius": _fitted("IsoMH", X.astype(np.float64), radius=2.5, **_PAPERS_ISOMH),
    "IsoMH-landmarks": _fitted("IsoMH", geodesic="plain", n_landmarks=12, max_samples=40),
    "IsoMH-radius": _fitted("IsoMH", radius=2.5),
    "IsoMH-radius-sparse": _fitted("IsoMH", SPARSE, radius=1.7),
    "IsoMH-exact": _fitted("IsoMH", exact=True, n_neighbors=4, linear_weight=2.0),
    "IsoMH-line": _fitted("IsoMH", X[:, :1]),
    "IsoMH-cells": _fitted("IsoMH", _many(4200, 4), n_components=2, n_landmarks=20),
    "ITQ-long": _fitted("ITQ", BYTES, n_bits=70),
    "ITQ-frame": lambda: _hasher("ITQ").fit(_frame()),
    "PropagationHash-long": _fitted("PropagationHash", graph=GRAPH, n_bits=70, link_weight=2.0),
    "PropagationHash-multilabel": _fitted("PropagationHash", y=X[:, :4] > 0),
    "PropagationHash-some-labels": _fitted("PropagationHash", y=np.where(X[:, 5] > 0, LABELS, -1)),
    "PropagationHash-many-classes": _fitted("PropagationHash", y=np.arange(60) % 9, n_components=4),
    "PropagationHash-distrust": _fitted("PropagationHash", _many(150, 10), graph=_communities()),
    "PropagationHash-doubt": _fitted("PropagationHash", _many(150, 10), graph=_communities(110)),
    "PropagationHash-deaf": _fitted(
        "PropagationHash", graph=GRAPH, link_weight=0, feature_weight=0
    ),
    "PropagationHash-linear": _fitted("PropagationHash", _many(300, 300), n_components=2),
    "own-MedianHash": _fitted("MedianHash"),
    "own-Wrapper": _fitted("Wrapper", inner=_hasher("IsoMH")),
    "own-ITQ": _fitted("NotedITQ", note="kept"),
    "own-IsoMH": _fitted("ShiftedIsoMH"),
    "own-PropagationHash": _fitted("OwnPropagation", graph=GRAPH),
    "own-index": lambda: _vector_index("cosine", method="NotedITQ"),
    "hamming-empty": lambda: _hamming_index(n_rows=0),
    "hamming-removed": lambda: _thinned(_hamming_index()),
    **{f"vector-{r}": functools.partial(_vector_index, r, 3 * X) for r in _RERANKS},
    **{f"vector-{r}-sparse": functools.partial(_vector_index, r, SPARSE) for r in _RERANKS},
    **{f"vector-{r}-uint8": functools.partial(_vector_index, r, BYTES) for r in _RERANKS[:3]},
    **{f"vector-{r}-empty": functools.partial(_filled, r) for r in (None, *_RERANKS)},
    "vector-float64": lambda: _vector_index("euclidean", X + np.float64(1e-9), method="LSH"),
    "vector-float64-sparse": lambda: _vector_index("cosine", SPARSE.astype(np.float64) / 3),
    "vector-mixed": lambda: _filled("euclidean", BYTES[:5], X[5:], X[:5].astype(np.float64) / 3),
    "vector-added": lambda: _filled("cosine", 5 * X[:30], X[30:], method="SH"),
    "vector-unfitted": lambda: bitfold.VectorIndex(_hasher("ITQ"), "cosine", n_threads=1),
    "vector-removed": lambda: _thinned(_vector_index("euclidean")),
    "vector-removed-sparse": lambda: _thinned(_vector_index("dot", SPARSE, NAMES, "HSD")),
    "vector-frame": lambda: _vector_index("cosine", _frame(), np.arange(60) * -7),
    "vector-manifold": lambda: _vector_index("euclidean", method="DiffusionHash"),
    "vector-own-codes": lambda: _vector_index("projection", method="CMFH"),
    "vector-labels": lambda: _vector_index(None, method="PropagationHash", y=LABELS, graph=None),
    "vector-links-cosine": lambda: _thinned(_vector_index("cosine", X, NAMES, "PropagationHash")),
    "vector-cells": lambda: bitfold.VectorIndex(_hasher("HSD", 32), "euclidean").fit(
        (127 * _many(16_400, 4) + 128).astype(np.uint8)
    ),
    "plain-empty": lambda: _plain(rerank="dot", recall=0.9, dtype="float16", quick_build=True),
    "plain-frame": lambda: _thinned(_plain(_frame(), ids=NAMES)),
    "plain-float16": lambda: _plain(X, rerank="cosine", recall=1, dtype="float16"),
    "plain-int8": lambda: _plain((127 * X).astype(np.int8), rerank="dot", quick_build=True),
    "plain-parts": lambda: _thinned(_plain(*np.split(_many(1500, 10), [1100, 1400]))),
    "plain-postings": lambda: _thinned(_plain(_many_sparse(400), SPARSE, rerank="cosine")),
    "plain-linked": lambda: _plain(_many(8200, 16), dtype="float16"),
    "blend": lambda: _thinned(_vector_index("blend", X, NAMES, "PropagationHash")),
    "blend-sparse": lambda: _vector_index("blend", SPARSE, method="PropagationHash"),
    "blend-labels": lambda: _vector_index("blend", method="HSD", y=LABELS, graph=None),
    "blend-manifold": lambda: _vector_index("blend", method="IsoMH", graph=None),
    **{f"{name}-detail": _fitted(name, n_bits=70) for name in ("HSD", "IsoMH", "DiffusionHash")},
    "features": lambda: bitfold.HashFeatures(_hasher("ITQ")).fit(_frame()),
    "features-projections": lambda: bitfold.HashFeatures(_hasher("HSD"), "projections").fit(X),
    "transformer-default": lambda: _transformer(_frame()),
    "transformer-sparse": lambda: _transformer(SPARSE, metric="cosine", mode="connectivity"),
    "transformer-unfitted": lambda: bitfold.HashingNeighborsTransformer(3, n_candidates=20),
}

# The options of `bitfold build items.csv`, run beside that table of X and `links.csv` of GRAPH.
BUILDS = {
    "built": [],
    "built-blend": ["--graph", "links.csv"],
    "built-links": ["--graph", "links.csv", "--bits", "16", "--rerank", "cosine"],
}
