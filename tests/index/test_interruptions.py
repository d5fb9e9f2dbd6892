"""An exception at any line of a change leaves the index as it was, or as it would be."""

import itertools
import os
import pickle
import sys

import numpy as np
import pytest
from scipy import sparse

import bitfold
from bitfold import LSH, HammingIndex, VectorIndex
from bitfold.index import _removed
from bitfold.search import _parts, _searcher

ROWS = np.random.default_rng(0).integers(1, 256, (60, 3), dtype=np.uint8)
PACKAGE = os.path.dirname(bitfold.index.__file__).removesuffix("index")
INDEXES = {
    "codes": (lambda: HammingIndex(24), np.asarray, lambda i: 7 * i),
    "dense": (lambda: VectorIndex(rerank="cosine"), lambda X: X / 2, str),
    "sparse": (lambda: VectorIndex(LSH(8, random_state=0).fit(ROWS), "dot"), sparse.csr_array, int),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(_parts, "_MAX_TAIL", 8)
    monkeypatch.setattr(_removed, "_MAX_RECENT", 4)
    monkeypatch.setattr(_searcher, "_MOST_MEASURED", 4)
    monkeypatch.setattr(_searcher, "_MOST_SPARSE_MEASURED", 4)


def interrupted(change, at):
    """Raise at the `at`-th distinct line of the package that runs. Tell whether there was one."""
    seen = set()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        seen.add((frame.f_code, frame.f_lineno))
        if len(seen) > at:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        change()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def contents(index, queries, names):
    found = index.get(index.ids) if len(index) else np.empty(0)
    hits = index.search(queries, 4), index.search(queries, 4, allowed=names[::2])
    return (
        len(index),
        list(index),
        [name in index for name in names],
        (found.toarray() if sparse.issparse(found) else found).tolist(),
        [part.tolist() for pair in hits for part in pair],
    )


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize(
    "change", ["first add", "add", "replace", "remove", "remove most", "merge"]
)
def test_a_change_is_all_or_nothing(kind, change):
    new, form, name = INDEXES[kind]
    names, queries = [name(i) for i in range(60)], form(ROWS[::25])
    start, other = new(), new()
    other.add(form(ROWS[30:]), names[20:50])
    if change != "first add":
        start.add(form(ROWS[:30]), names[:30])
    saved = pickle.dumps(start)

    def fresh():
        index = pickle.loads(saved)
        if len(index):
            index.remove(names[:1])
        return index

    def apply(index):
        if change.endswith("add"):
            index.add(form(ROWS[30:]), names[30:])
        elif change == "replace":
            index.add(form(ROWS[40:]), names[20:40], replace=True)
        elif change == "merge":
            index.merge(other, replace=True)
        else:
            index.remove(names[2 : 9 if change == "remove" else 25])

    before, done = contents(fresh(), queries, names), fresh()
    apply(done)
    after = contents(done, queries, names)
    index = fresh()
    for at in itertools.count():
        if not interrupted(lambda index=index: apply(index), at):
            break
        # The same index goes on, so that what an interruption left behind would show.
        found = contents(index, queries, names)
        assert found in (before, after), at
        index = fresh() if found == after else index
    assert at > 40 and contents(index, queries, names) == after != before
