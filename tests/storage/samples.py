"""A small object of each kind that can be saved.

`python -m tests.storage.samples` writes those that have no file yet for the present format version
to tests/storage/fixtures/, with their answers. Later releases must give the same answers from those
files, so they are never written again.
"""

import functools
from pathlib import Path

import numpy as np
from scipy import sparse

import bitfold
from bitfold.storage._archive import VERSION

FIXTURES = Path(__file__).with_name("fixtures")
HASHERS = [name for name, home in bitfold._HOMES.items() if home == "hashers" and name != "Hasher"]

# From a formula, since a generator's stream may change between releases of NumPy.
X = np.sin(np.outer(np.arange(1, 61), np.arange(1, 11) ** 1.5)).astype(np.float32)
GRAPH = sparse.eye_array(60, k=1, format="csr") + sparse.eye_array(60, k=4, format="csr")
CODES = np.packbits(X > 0, axis=1)
NAMES = [f"ítem {i}" for i in range(60)]


@functools.cache
def fitted_hasher(name):
    return getattr(bitfold, name)(n_bits=6, random_state=0).fit(X, graph=GRAPH)


def _hamming_index(ids=None, metric="hamming"):
    index = bitfold.HammingIndex(10, metric)
    index.add(CODES, ids)
    return index


def _vector_index(rerank, rows=X, ids=None, method="ITQ"):
    index = bitfold.VectorIndex(getattr(bitfold, method)(n_bits=6, random_state=0), rerank)
    return index.fit(rows, graph=GRAPH, ids=ids)


SAMPLES = {
    **{name: functools.partial(fitted_hasher, name) for name in HASHERS},
    "hamming": _hamming_index,
    "hamming-ids": lambda: _hamming_index(np.arange(60) * -7, "jaccard"),
    "hamming-strings": lambda: _hamming_index(NAMES),
    "vector": lambda: _vector_index(None),
    "vector-dense": lambda: _vector_index("dot"),
    "vector-sparse": lambda: _vector_index("cosine", sparse.csr_array(X * (X > 0)), NAMES),
    "vector-links": lambda: _vector_index("projection", method="PropagationHash"),
    "transformer": lambda: bitfold.HashingNeighborsTransformer(
        2, hasher=bitfold.LSH(6), random_state=0
    ).fit(X),
}


def answers(obj):
    """What an object says about some of the rows: an array of numbers, and one of ids as text."""
    if isinstance(obj, bitfold.Hasher):
        return obj.project(X[:8]), np.empty(0, str)
    if isinstance(obj, bitfold.HashingNeighborsTransformer):
        return obj.transform(X[:8]).toarray(), np.empty(0, str)
    distances, ids = obj.search((CODES if isinstance(obj, bitfold.HammingIndex) else X)[:8], 3)
    return distances, ids.astype(str)


def main():
    folder = FIXTURES / f"v{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in SAMPLES.items():
        path = folder / f"{name}.bitfold"
        if not path.exists():
            obj = make()
            numbers, ids = answers(obj)
            notes = {"numbers": str(numbers.ravel().tolist()), "ids": "\n".join(ids.ravel())}
            bitfold.save(obj, path, metadata=notes)


if __name__ == "__main__":
    main()
