"""The best indexes for nearest vectors that we could run, each behind one effort to turn up."""

import functools
import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.datasets import CACHE, made_embeddings, mnist_images, stored_embeddings
from bitfold import graph

Rows = NDArray[np.float32]
#: From queries, k and an effort to the rows of the hits, on one thread.
Search = Callable[[Rows, int, int], NDArray[Any]]

N_QUERIES, MOST_HITS = 1000, 100
SETS = {
    "MNIST": mnist_images,
    "CIFAR-10 embeddings": partial(stored_embeddings, "cifar10_dino"),
    "sentences": partial(stored_embeddings, "sentences_minilm"),
    "dictionary": partial(made_embeddings, "dictionary"),
    "words": partial(made_embeddings, "words"),
}


@dataclass(frozen=True)
class Peer:
    name: str
    search: Search
    least_effort: Callable[[int], int]  # for k hits


class Problem:
    """A set's last rows as queries, and the others as the base."""

    def __init__(self, name: str) -> None:
        self.base, self.queries = np.split(SETS[name](), [-N_QUERIES])
        self.distances = graph.knn(self.base, MOST_HITS, self.queries).distances

    def recall(self, found: NDArray[Any]) -> float:
        """A tie with the k-th counts as a hit."""
        kth = self.distances[:, found.shape[1] - 1] * (1 + 1e-5)
        hits = [
            (np.linalg.norm(self.base[rows] - query, axis=1) <= limit) & (rows >= 0)
            for rows, query, limit in zip(found.astype(np.int64), self.queries, kth, strict=True)
        ]
        return float(np.mean(hits))

    def tuned(self, k: int, recall: float) -> Iterator[tuple[str, Callable[[Rows], Any]]]:
        """Each peer at its least effort that reaches `recall` on the very queries, to within 3%.

        A peer is given up once it is three times as slow as one that has reached it.
        """
        quickest = 2.0
        for peer in self.peers:
            low = effort = peer.least_effort(k)
            while (result := self._attempt(peer, k, effort))[0] < recall:
                if result[1] > 3 * quickest or effort > 4096 * k:
                    break
                low, effort = effort + 1, 2 * effort
            else:
                while low < 0.97 * effort:
                    middle = (low + effort) // 2
                    if (lower := self._attempt(peer, k, middle))[0] >= recall:
                        effort, result = middle, lower
                    else:
                        low = middle + 1
                quickest = min(quickest, result[1])
                yield f"{peer.name}={effort}", partial(peer.search, k=k, effort=effort)

    @functools.cache  # noqa: B019  # A problem lives as long as its measurements.
    def _attempt(self, peer: Peer, k: int, effort: int) -> tuple[float, float]:
        start = time.perf_counter()
        found = peer.search(self.queries, k, effort)
        seconds = time.perf_counter() - start
        return self.recall(found), seconds

    @functools.cached_property
    def peers(self) -> list[Peer]:
        base = self.base
        return [_symphony(base, 32), _symphony(base, 64), *_faiss(base), _hnswlib(base)]


def build_symphony(base: Rows, degree: int = 32) -> Any:
    from rabitqlib import SymqgIndex

    index = SymqgIndex(base.shape[1], max_degree=degree, seed=0)
    index.add(base, num_threads=1)
    return index


def _cached(package: str, setting: Any, base: Rows, write: Callable[[str], None]) -> str:
    path = CACHE / f"{package}-{version(package)}-{setting}-{zlib.crc32(base.data):08x}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        write(f"{path}.part")
        Path(f"{path}.part").rename(path)
    return str(path)


def _symphony(base: Rows, degree: int) -> Peer:
    from rabitqlib import SymqgIndex

    path = _cached("rabitqlib", degree, base, lambda to: build_symphony(base, degree).save(to))
    index = SymqgIndex.load(path)

    def search(queries: Rows, k: int, effort: int) -> NDArray[Any]:
        return index.search(queries, k, effort, num_threads=1)[0]

    return Peer(f"SymphonyQG, degree {degree}, ef", search, lambda k: k)


def _faiss(base: Rows) -> Iterator[Peer]:
    import faiss

    width, n_lists = base.shape[1], 2 ** round(math.log2(2 * math.sqrt(len(base))))
    reduced = "PCAR128," if width > 512 else ""  # Pixels have far fewer dimensions than columns.
    factory = f"{reduced}IVF{n_lists},PQ{64 if reduced else width // 2}x4fs,RFlat"

    def write(to: str) -> None:
        built = faiss.index_factory(width, factory)
        built.train(base[: 40 * n_lists])
        built.add(base)
        faiss.write_index(built, to)

    index = faiss.read_index(_cached("faiss-cpu", factory, base, write))
    lists = faiss.extract_index_ivf(index)

    def search(refined: int, queries: Rows, k: int, effort: int) -> NDArray[Any]:
        if (index.k_factor, lists.nprobe) != (refined, effort):
            index.k_factor, lists.nprobe = refined, effort
        return index.search(queries, k)[1]

    for refined in (3, 6, 12):
        yield Peer(f"faiss {factory} x{refined}, nprobe", partial(search, refined), lambda k: 2)


def _hnswlib(base: Rows) -> Peer:
    import hnswlib

    def write(to: str) -> None:
        built = hnswlib.Index("l2", base.shape[1])
        built.init_index(len(base), M=16, ef_construction=100, random_seed=0)
        built.add_items(base, num_threads=1)
        built.save_index(to)

    index = hnswlib.Index("l2", base.shape[1])
    index.load_index(_cached("hnswlib", 16, base, write))

    def search(queries: Rows, k: int, effort: int) -> NDArray[Any]:
        index.set_ef(effort)
        return index.knn_query(queries, k, num_threads=1)[0]

    return Peer("hnswlib, M=16, ef", search, lambda k: k)
