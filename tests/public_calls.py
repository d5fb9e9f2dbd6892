"""Each public call that takes `n_threads`, on input large enough to be worth several threads."""

from functools import cache, partial

import numpy as np
from scipy import sparse

import bitfold
from bitfold import graph, hamming, metrics, objective

HASHERS = [
    *("AGH", "CHMIS", "CMFH", "DiffusionHash", "HSD", "IMH"),
    *("ITQ", "IsoMH", "LSH", "PCAH", "PropagationHash", "SH"),
]

rng = np.random.default_rng(0)
codes = rng.integers(0, 256, (60_000, 8), dtype=np.uint8)
few, classes = codes[:500], np.arange(len(codes)) % 7
candidates = rng.integers(0, len(codes), (len(few), 4000))
y = classes[:1200]
X = rng.standard_normal((len(y), 200), np.float32) + rng.standard_normal((7, 200), np.float32)[y]
many = np.tile(X, (8, 1)) + rng.random((8 * len(X), 200), np.float32)
few_rows = X[:300]
words = sparse.csr_array(rng.random((3000, 1000)) < 0.02, dtype=np.float32)
G = graph.knn_graph(many, 5, n_threads=1)
L = np.eye(900)
by_labels = few, codes, classes[: len(few)], classes

# Each takes n_threads by keyword.
KERNELS = {
    "hamming.topk": partial(hamming.topk, few, codes, 10),
    "hamming.topk, strided": partial(hamming.topk, few, codes[::-1], 10),
    "hamming.radius": partial(hamming.radius, few, codes, 16),
    "hamming.pairwise": partial(hamming.pairwise, few, codes[:10_000]),
    "hamming.distances_to": partial(hamming.distances_to, few, codes, candidates),
    "graph.knn": partial(graph.knn, X, 10),
    "graph.knn, approximate": partial(graph.knn, many, 10, exact=False),
    "graph.knn, sparse": partial(graph.knn, words, 10),
    "graph.knn, sparse and approximate": partial(graph.knn, words, 10, exact=False),
    "graph.knn_graph": partial(graph.knn_graph, X, 10),
    "graph.radius_neighbors": partial(graph.radius_neighbors, X, 17.0),
    "graph.radius_graph": partial(graph.radius_graph, X, 17.0),
    "graph.shortest_paths": partial(graph.shortest_paths, G, np.arange(200)),
    "graph.nearest_source": partial(graph.nearest_source, G, np.arange(200)),
    "objective.hsd": partial(objective.hsd, L, L[:, :64].copy(), 1.0),
    "objective.hsd, by BLAS": partial(objective.hsd, L, L[:, :256].copy(), 1.0),
    "metrics.summarize": partial(metrics.summarize, *by_labels),
    "metrics.summarize_pairs": partial(metrics.summarize_pairs, few, codes, candidates[:, :1]),
    "metrics.precision_at_k": partial(metrics.precision_at_k, *by_labels),
    "metrics.mean_average_precision": partial(metrics.mean_average_precision, *by_labels),
    "metrics.precision_within_radius": partial(metrics.precision_within_radius, *by_labels),
    "metrics.precision_recall_curve": partial(metrics.precision_recall_curve, *by_labels),
    "metrics.recall_at_k": partial(metrics.recall_at_k, few, codes, candidates[:, :1], 10),
}


def use_hasher(name, n_threads):
    hasher = getattr(bitfold, name)(16, random_state=0, n_threads=n_threads).fit(X, y)
    hasher.transform(many)
    hasher.project(X)


def use_hsd_on_wide_rows(n_threads):
    """Only here is its gradient worth several threads."""
    wide = np.hstack([X, X**2, np.sin(X)])[:700]
    bitfold.HSD(64, random_state=0, n_threads=n_threads).fit(wide, y[:700])


def use_hamming_index(n_threads):
    index = bitfold.HammingIndex(64, n_threads=n_threads)
    index.add(codes)
    index.search(few, 10)
    index.neighbors(np.arange(200), 10)
    index.search_radius(few, 16)
    index.pairs(4)
    index.groups(4)


def use_vector_index(rerank, n_threads):
    index = bitfold.VectorIndex(bitfold.ITQ(64, random_state=0), rerank, n_threads=n_threads)
    index.fit(many[:3000])
    use_fitted_index(index)


@cache
def index_fitted_on_all_threads():
    return bitfold.VectorIndex(bitfold.ITQ(64, random_state=0), "euclidean").fit(X)


def use_index_with_a_late_setting(n_threads):
    index = index_fitted_on_all_threads()
    index.n_threads = n_threads
    index.encode(np.tile(many, (10, 1)))
    use_fitted_index(index)


def use_index_of_vectors_alone(n_threads):
    index = bitfold.VectorIndex(rerank="cosine", n_threads=n_threads)
    index.add(many)
    index.add(many + 1)
    index.search(few_rows, 10)
    index.search(few_rows, 10, recall=1, allowed=index.filter(np.arange(9000)))
    index.search_radius(few_rows, min_similarity=0.99)
    index.pairs(min_similarity=0.99)
    index.duplicates(min_similarity=0.99)


def use_blend(n_threads):
    hasher = bitfold.PropagationHash(64, random_state=0)
    index = bitfold.VectorIndex(hasher, "blend", n_threads=n_threads).fit(X, y)
    index.add(many[::4])
    index.search(few_rows, 10)


def use_fitted_index(index):
    index.add(many[::2] + 1)
    index.encode(many)
    index.search(few_rows, 10)
    index.neighbors(np.arange(200), 10)
    index.search_radius(few_rows, 2)


def use_transformer(n_threads):
    bitfold.HashingNeighborsTransformer(5, n_threads=n_threads).fit(many[:3000]).transform(few_rows)


def use_evaluate(n_threads):
    hashers = {"ITQ": bitfold.ITQ(), "HSD": bitfold.HSD()}
    bitfold.evaluate(hashers, X, y, bits=[16], seeds=[0], n_threads=n_threads)


INDEXES = {
    "HammingIndex": use_hamming_index,
    **{f"VectorIndex, {each}": partial(use_vector_index, each) for each in (None, "cosine", "dot")},
    "VectorIndex, set after fit": use_index_with_a_late_setting,
    "VectorIndex, no hasher": use_index_of_vectors_alone,
    "VectorIndex, blend": use_blend,
    "HashingNeighborsTransformer": use_transformer,
}
CALLS = {
    **KERNELS,
    **INDEXES,
    **{name: partial(use_hasher, name) for name in HASHERS},
    "HSD, wide rows": use_hsd_on_wide_rows,
    "evaluate": use_evaluate,
}
