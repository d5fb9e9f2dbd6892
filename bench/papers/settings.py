"""The data sets, what is trained on in each, and what counts as a hit."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from bench.datasets import data_file
from bitfold import io


@dataclass(frozen=True)
class Setting:
    title: str
    file: str
    train_on: str
    labels: str | None = None  # An array of the file, to score by in place of its labels.
    n_queries: int | None = None
    n_base: int | None = None


@dataclass(frozen=True)
class Data:
    X: Any
    y: Any
    graph: Any
    topics: Any = None


CORA = Setting("Cora", "cora", "graph")
CITESEER = Setting("CiteSeer", "citeseer", "graph")
PUBMED = Setting("PubMed", "pubmed", "graph")
WEBKB_CLASS = Setting("WebKB links, same class", "webkb", "graph")
WEBKB_SITE = Setting("WebKB links, same university", "webkb", "graph", labels="site")
WEBKB_LABELS = Setting("WebKB labels", "webkb", "labels")
COREL = Setting("Corel16k", "corel16k", "labels")
SCENE = Setting("Scene", "scene", "labels")
BIBTEX = Setting("Bibtex", "bibtex", "labels")
MNIST = Setting("MNIST, all", "mnist", "features")
MNIST_2000 = Setting("MNIST, 2,000", "mnist", "features", n_queries=500, n_base=2000)
CIFAR_2000 = Setting("CIFAR-10, 2,000", "cifar10_gist", "features", n_queries=500, n_base=2000)
FLICKR = Setting("Flickr", "flickr", "graph")
DEBIAN = Setting("Debian", "debian", "graph")
NEWS = Setting("20 Newsgroups", "news20", "features")
REUTERS = Setting("Reuters", "reuters", "features")
NEWS_MINILM = Setting("20 Newsgroups, MiniLM", "news20_minilm", "features")
DBPEDIA = Setting("DBpedia, MiniLM", "dbpedia_minilm", "features")
CIFAR_DINO = Setting("CIFAR-10, DINOv2", "cifar10_dino", "features")
SMALL_CLASSES = Setting("5,000 classes", "small", "labels")
SMALL_COMMUNITIES = Setting("5,000 communities", "small", "graph")
# No default was chosen by these.
UNTOUCHED = (
    Setting("Wiki", "wiki", "graph"),
    Setting("Coauthor CS", "coauthor_cs", "graph"),
    Setting("Amazon Photo", "amazon_photo", "graph"),
    Setting("AG News, MiniLM", "agnews_minilm", "features"),
)


@functools.lru_cache(maxsize=2)
def load(setting: Setting) -> Data:
    if setting.file == "small":
        return _small_kinds()
    path = data_file(f"{setting.file}.npz")
    dataset = io.read_dataset(path)
    X, y, graph = dataset.X, dataset.y, dataset.graph
    with np.load(path) as arrays:
        y = arrays[setting.labels] if setting.labels else y
        topics = arrays.get("topics")
    if X.dtype == np.int8:  # Embeddings, stored small.
        X = normalize(X.astype(np.float32))
    if setting.file == "webkb":  # The paper drops the pages that have no link.
        linked = np.flatnonzero((graph + graph.T).sum(axis=1))
        X, y, graph = X[linked], y[linked], graph[linked][:, linked]
    return Data(X, y, graph, topics)


def _small_kinds() -> Data:
    """5,000 Gaussian clusters of 10 rows in 64 dimensions, each row with 3 links inside its own."""
    rng = np.random.default_rng(0)
    y = np.arange(50_000) // 10
    X = rng.standard_normal((5000, 64))[y] + 0.75 * rng.standard_normal((len(y), 64))
    sources = np.arange(len(y)).repeat(3)
    ends = sources, 10 * y[sources] + rng.integers(10, size=len(sources))
    graph = sparse.csr_array((np.ones(len(sources)), ends), shape=(len(y), len(y)))
    return Data(X.astype(np.float32), y, graph)


@functools.cache
def miniature() -> Data:
    """What the quick mode uses for every set: a few digits, with links inside each class."""
    X, y = (part[:150] for part in load_digits(return_X_y=True))
    linked = (y[:, None] == y) & (np.random.default_rng(0).random((150, 150)) < 0.2)
    return Data(X / 16, y, sparse.csr_array(linked, dtype=np.float32), np.eye(10, dtype=bool)[y])
