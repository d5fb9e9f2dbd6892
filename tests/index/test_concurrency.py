import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from bitfold import LSH, HammingIndex, VectorIndex
from bitfold.search import _parts

IDS = np.arange(100) * 3


@contextmanager
def rewriting(write):
    """Keep a thread calling write(version), which gives all the ids that version's row."""
    stop, interval = threading.Event(), sys.getswitchinterval()

    def loop():
        version = 0
        while not stop.is_set():
            write(version := version + 1)

    write(0)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(loop)
        try:
            yield
        finally:
            stop.set()
            sys.setswitchinterval(interval)
    writer.result()


def code_writer(index):
    return lambda version: index.add(np.full((100, 1), version % 256, np.uint8), IDS, replace=True)


def assert_one_version(hits, expected):
    assert hits.ids.ravel().tolist() == expected.tolist()
    assert len(set(hits.distances.ravel().tolist())) == 1


def read_codes(index, rounds=150):
    for _ in range(rounds):
        assert_one_version(index.search([[0]], 500), IDS)
        assert_one_version(index.search([[0]], 500, allowed=IDS[::9]), IDS[::9])
        assert_one_version(index.search_radius([[0]], 8), IDS)
        assert_one_version(index.neighbors([0], 500), IDS[1:])
        assert len(index) == 100 and len(np.unique(index.get(IDS))) == 1


def test_readers_see_whole_versions():
    index = HammingIndex(8)
    with rewriting(code_writer(index)), ThreadPoolExecutor(3) as pool:
        list(pool.map(read_codes, [index] * 3))


def test_readers_see_vectors_with_their_codes():
    index = VectorIndex(LSH(8, random_state=0).fit(np.eye(2)), "euclidean")
    with rewriting(lambda version: index.add(np.full((100, 2), version / 2), IDS, replace=True)):
        for _ in range(300):
            assert_one_version(index.search([[0, 0]], 500), IDS)


def test_writers_lose_nothing():
    index = HammingIndex(8)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda byte: [index.add([[byte]]) for _ in range(500)], range(4)))
    assert list(index) == list(range(2000))
    assert np.bincount(index.codes.ravel()).tolist() == [500] * 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_beside_a_writer_gets_a_whole_index():
    index = HammingIndex(8)

    def in_child():
        read_codes(index, 1)
        code_writer(index)(7)
        assert (index.codes == 7).all()

    with rewriting(code_writer(index)):
        for _ in range(8):
            child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
            child.start()
            child.join(60)
            assert child.exitcode == 0


def test_a_search_does_not_wait_for_a_build(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(2000, 4))
    index, started, searched = VectorIndex().fit(rows[:500]), threading.Event(), threading.Event()
    build = _parts.build_part

    def stalled(*arguments):
        started.set()
        assert searched.wait(60)
        return build(*arguments)

    monkeypatch.setattr(_parts, "build_part", stalled)
    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(index.add, rows[500:])
        assert started.wait(60)
        assert index.search(rows[7], 1, allowed=[7, 900]).ids.item() == 7
        assert len(index) == 500 and 900 not in index
        searched.set()
        adding.result()
    assert index.search(rows[900], 1).ids.item() == 900


def test_first_adds_from_two_threads_hash_at_one_scale():
    rows = np.random.default_rng(0).normal(3, 1, (400, 8))
    for _ in range(20):
        index = VectorIndex(LSH(64, random_state=0).fit(rows), "cosine")
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(index.add, [rows, 1000 * rows]))
        assert np.array_equal(index.codes, index.encode(index.get(index.ids)))
