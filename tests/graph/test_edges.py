import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bitfold import graph


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 9))))
def test_weights_add_up_by_row_and_by_id(edges):
    expected = np.zeros((6, 6))
    for source, target, weight in edges:
        expected[source, target] += weight
    sources, targets, weights = np.array(edges, int).reshape(-1, 3).T
    W = graph.from_edges(sources, targets, weights=weights, n_rows=6)
    assert_array_equal(W.toarray(), expected)
    text = np.array(["7", "007", "b", "a", "", "é"])
    for ids in (text, text.astype(object), 2**62 - np.arange(6)):
        W = graph.from_edges(ids[sources], ids[targets], ids, weights)
        assert_array_equal(W.toarray(), expected)


def test_default_size_and_weight():
    assert_array_equal(graph.from_edges([0], [1]).toarray(), [[0, 1], [0, 0]])


def test_large_ids_of_mixed_types():
    ids = np.array([2**62, 2**62 + 1], np.uint64)
    assert_array_equal(graph.from_edges([2**62 + 1], [2**62], ids).toarray(), [[0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((["a"], ["c"], ["a", "b"]), ValueError, r"targets\[0\] is 'c'"),
        (([257], [1], np.array([1], np.uint8)), ValueError, r"sources\[0\] is 257"),
        (([1], [1], [1, 1]), ValueError, "more than once"),
        (([1], [1], ["1"]), TypeError, "both be strings"),
        ((["a"], ["b"]), TypeError, "sources must be integer"),
        (([-1], [0]), ValueError, "row -1"),
        (([0, 1], [0]), ValueError, "targets has 1"),
        (([0], [1], None, [-1]), ValueError, "negative"),
        (([0], [1], None, [np.nan]), ValueError, "NaN"),
        (([0], [1], None, [1, 2]), ValueError, "weights must have shape"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        graph.from_edges(*arguments)


@pytest.mark.parametrize("stray", [np.nan, 1])
def test_nothing_among_strings_is_turned_into_one(stray):
    with pytest.raises(TypeError, match=r"all strings, .* sources\[1\] is "):
        graph.from_edges(np.array(["a", stray], object), ["a", "a"], ids=["a", "nan", "1"])


def test_ids_past_int64():
    ids = np.array([2**64 - 1, 5], np.uint64)
    assert_array_equal(graph.from_edges([5], ids[:1], ids).toarray(), [[0, 0], [1, 0]])
    with pytest.raises(ValueError, match=r"sources\[0\] is -1"):
        graph.from_edges([-1], [5], ids)


def test_links_to_unknown_ids_can_be_skipped_and_are_counted():
    with pytest.warns(UserWarning, match="skipped 2 of 3 links"):
        W = graph.from_edges([*"axb"], [*"yba"], [*"ab"], [1, 2, 3], skip_unknown=True)
    assert_array_equal(W.toarray(), [[0, 0], [3, 0]])
    with pytest.raises(TypeError, match="skip_unknown must be True or False"):
        graph.from_edges([0], [0], [0], skip_unknown="no")
