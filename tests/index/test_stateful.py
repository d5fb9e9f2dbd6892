"""Any sequence of changes, saves and searches, against a plain model."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from scipy import sparse

import bitfold
from bitfold.search import _parts, _searcher
from tests.index.oracle import (
    as_dict,
    as_lists,
    assert_same,
    bit_distances,
    duplicates_where,
    groups_where,
    near_pairs,
    nearest,
    random_codes,
    true_distances,
    within,
)

numbers = st.lists(st.integers(-3, 90), unique=True, max_size=40)
counts = st.integers(1, 100)


class Machine(RuleBasedStateMachine):
    """The model is a dict from id to row, which keeps the order of insertion."""

    @initialize(strings=st.booleans(), variant=st.integers(0, 2), seed=st.integers(0, 99))
    def start(self, strings, variant, seed):
        self.strings, self.variant, self.rng = strings, variant, np.random.default_rng(seed)
        self.index, self.model, self.next_id = self.new_index(), {}, 0
        self.folder = tempfile.TemporaryDirectory()

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def named(self, numbers):
        return [f"é{number}" for number in numbers] if self.strings else numbers

    def present(self, numbers):
        return [id for id in self.named(numbers) if id in self.model]

    def contents(self, allowed=None):
        ids = [id for id in self.model if allowed is None or id in allowed]
        rows = np.vstack([self.new_rows(0), *(self.model[id] for id in ids)])
        return rows, np.array(ids, object)

    def store(self, ids, rows, replace, call):
        if not replace and self.model.keys() & set(ids):
            with pytest.raises(ValueError, match="already in the index"):
                call()
            return
        call()
        for id, row in zip(ids, rows, strict=True):
            self.model.pop(id, None)
            self.model[id] = row
            self.next_id = 0 if self.strings else max(self.next_id, id + 1)

    def given(self, rows):
        return rows

    @precondition(lambda self: not self.strings)
    @rule(n=st.integers(0, 70))
    def add_with_default_ids(self, n):
        rows, ids = self.new_rows(n), range(self.next_id, self.next_id + n)
        self.store(ids, rows, False, lambda: self.index.add(self.given(rows)))

    @rule(numbers=numbers, replace=st.booleans())
    def add(self, numbers, replace):
        ids, rows = self.named(numbers), self.new_rows(len(numbers))
        self.store(
            ids, rows, replace, lambda: self.index.add(self.given(rows), ids, replace=replace)
        )

    @rule(numbers=numbers, replace=st.booleans())
    def merge(self, numbers, replace):
        ids, rows, other = self.named(numbers), self.new_rows(len(numbers)), self.new_index()
        other.add(self.given(rows), ids)
        self.store(ids, rows, replace, lambda: self.index.merge(other, replace))

    @rule(share=st.sampled_from([0.1, 0.4, 1]))
    def remove(self, share):
        ids = [id for id in self.model if self.rng.random() < share]
        self.index.remove(ids)
        for id in ids:
            del self.model[id]

    @rule(mmap=st.booleans())
    def save_and_load(self, mmap):
        path = Path(self.folder.name, "index")
        bitfold.save(self.index, path)
        self.index = bitfold.load(path, mmap=mmap)

    @rule()
    def pickle(self):
        self.index = pickle.loads(pickle.dumps(self.index))

    @invariant()
    def holds_what_the_model_does(self):
        rows, ids = self.contents()
        assert len(self.index) == len(ids) and list(self.index) == ids.tolist()
        found = self.index.get(ids) if len(ids) else rows
        assert np.array_equal(found.toarray() if sparse.issparse(found) else found, rows)


class HammingMachine(Machine):
    def new_index(self):
        return bitfold.HammingIndex((5, 64, 77)[self.variant])

    def new_rows(self, n):
        return random_codes(self.rng, n, self.index.n_bits, 0.1)

    @rule(k=counts, max_distance=st.integers(0, 12), allowed=st.none() | numbers)
    def search(self, k, max_distance, allowed):
        allowed = allowed and self.named(allowed)
        queries, (codes, ids) = self.new_rows(3), self.contents(allowed)
        distances = bit_distances(queries, codes)
        assert_same(self.index.search(queries, k, allowed), nearest(distances, ids, k))
        found = self.index.search_radius(queries, max_distance, allowed)
        assert_same(found, within(distances, ids, max_distance))

    @rule(k=counts, numbers=numbers)
    def neighbors(self, k, numbers):
        for id in self.present(numbers)[:2]:
            codes, ids = self.contents(self.model.keys() - {id})
            expected = nearest(bit_distances(self.model[id][None], codes), ids, k)
            assert_same(self.index.neighbors([id], k), expected)

    @rule(max_distance=st.integers(0, 8))
    def pairs(self, max_distance):
        assert_same(self.index.pairs(max_distance), near_pairs(*self.contents(), max_distance))


class VectorMachine(Machine):
    def new_index(self):
        hasher = bitfold.LSH(16, random_state=0).fit(np.eye(6)) if self.variant else None
        return bitfold.VectorIndex(hasher, ("euclidean", "dot", "euclidean")[self.variant])

    def new_rows(self, n):
        # Small multiples of a half keep the arithmetic exact, and some batches fit bytes.
        return self.rng.integers(0, 4, (n, 6)) / self.rng.choice([1, 2])

    def given(self, rows):
        return sparse.csr_array(rows) if self.variant == 2 else rows

    @rule(k=counts, allowed=st.none() | numbers)
    def search(self, k, allowed):
        allowed = allowed and self.named(allowed)
        queries, (rows, ids) = self.new_rows(3), self.contents(allowed)
        distances = true_distances(queries, rows, self.index.rerank).round(9).astype(np.float32)
        expected = nearest(distances, ids, k)
        # So high a recall leaves no room for a miss, and yet goes through the parts.
        for recall in (1, 1 - 1e-12):
            found = self.index.search(self.given(queries), k, allowed=allowed, recall=recall)
            np.testing.assert_allclose(found.distances, expected[0], atol=1e-5)
            assert found.ids.tolist() == expected[1].tolist()

    @rule(k=counts)
    def search_with_the_first_filter(self, k):
        if not hasattr(self, "filter"):
            self.filter = self.index.filter(self.named(range(0, 90, 2)))
        queries = self.given(self.new_rows(3))
        found = self.index.search(queries, k, allowed=self.filter)
        assert_same(found, self.index.search(queries, k, allowed=self.filter.ids))

    @rule(radius=st.sampled_from([0, 1, 1.5]))
    def duplicates(self, radius):
        rows, ids = self.contents()
        is_near = true_distances(rows, rows, "euclidean") <= radius
        options = {"radius": radius, "recall": 1 - 1e-12}
        assert as_dict(self.index.duplicates(**options)) == duplicates_where(is_near, ids)
        assert as_lists(self.index.groups(**options)) == groups_where(is_near, ids)


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    """A few dozen rows then make several parts, which merge and are built again."""
    monkeypatch.setattr(_parts, "_MAX_TAIL", 8)
    monkeypatch.setattr(_searcher, "_MOST_MEASURED", 4)
    monkeypatch.setattr(_searcher, "_MOST_SPARSE_MEASURED", 4)


TestHammingIndex, TestVectorIndex = HammingMachine.TestCase, VectorMachine.TestCase
TestHammingIndex.settings = TestVectorIndex.settings = settings(stateful_step_count=25)
