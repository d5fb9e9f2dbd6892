"""Hashers and metrics read labels alike."""

import numpy as np
import pytest
from scipy import sparse

from bitfold import HSD, evaluate, metrics
from bitfold._common.labels import check_labels
from bitfold.hashers.links_and_labels import as_labels

CODES = np.arange(4, dtype=np.uint8)[:, None]


def objects(*values):
    return np.fromiter(values, object)


def assert_refused(labels, error, message):
    with pytest.raises(error, match=f"y .*{message}"):
        HSD(8).fit(np.eye(4), labels)
    with pytest.raises(error, match=f"query_labels .*{message}"):
        metrics.precision_at_k(CODES, CODES, labels, labels)


@pytest.mark.parametrize("missing", [None, np.nan])
@pytest.mark.parametrize("container", [list, lambda values: objects(*values)])
def test_a_missing_label_is_no_class(missing, container):
    assert_refused(container(["a", missing, "a", missing]), ValueError, "with -1")


def test_the_missing_value_of_pandas_is_no_class():
    labels = pytest.importorskip("pandas").Series(["a", None, "a", None], dtype="string")
    assert_refused(labels, ValueError, "with -1")


def test_lists_of_labels_are_not_taken_for_classes():
    lists = [[1], [1, 2], [2], [3]]
    assert_refused(lists, ValueError, "0/1 matrix")
    assert_refused(objects(*lists), TypeError, "0/1 matrix")
    assert_refused([set(row) for row in lists], TypeError, "0/1 matrix")


@pytest.mark.parametrize(
    "labels", [["a", -1, "a", -1], objects("a", -1, "a", -1), objects("a", "-1", "a", "-1")]
)
def test_minus_one_is_unlabelled_among_strings(labels):
    assert as_labels(labels, 4).toarray().tolist() == [[1], [0], [1], [0]]
    assert metrics.precision_at_k(CODES, CODES, labels, labels, k=1) == 0.5


def test_text_held_as_objects_is_not_compared_with_numbers():
    with pytest.raises(TypeError, match="can never equal"):
        metrics.precision_at_k(CODES, CODES, objects(*"1234"), [1, 2, 3, 4])
    assert metrics.precision_at_k(CODES, CODES, objects(1, 2, 3, 4), [1, 2, 3, 4], k=1) == 1


@pytest.mark.parametrize(
    "labels",
    [[-1, 1, -1, 1], [-1.0, 1.0, -1.0, 1.0], ["-1", "+1", "-1", "+1"], objects(-1, 1, -1, 1)],
)
def test_labels_that_are_all_minus_one_or_one_are_two_classes(labels):
    matrix = as_labels(labels, 4).toarray()
    assert (matrix @ matrix.T).tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]] * 2
    assert metrics.precision_at_k(CODES, CODES, labels, labels, k=1) == 1
    assert metrics.precision_at_k(CODES[:1], CODES, labels[:1], labels, k=1) == 1


def test_a_third_class_anywhere_makes_minus_one_unlabelled():
    assert metrics.precision_at_k(CODES[:2], CODES, [-1, 1], [-1, 1, 0, 1], k=1) == 0.5
    late = np.r_[np.tile([-1, 1], 40_000), 0]
    assert as_labels(late, len(late)).nnz == 40_001
    assert as_labels([-1] * 4, 4) is None


def test_evaluate_scores_both_signed_classes():
    X = np.random.default_rng(0).normal(size=(200, 4))
    signed, plain = (
        evaluate({"HSD": HSD()}, X, y, bits=8, seeds=0, k=10, train_on="labels")[0]
        for y in (np.sign(X[:, 0]), X[:, 0] > 0)
    )
    assert signed["precision_at_k"] == plain["precision_at_k"] > 0.8


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_faulty_row_is_named(form):
    labels = np.zeros((70_000, 2))
    labels[69_000, 1] = np.nan
    with pytest.raises(ValueError, match="row 69000"):
        check_labels(form(labels), len(labels), "y")
    with pytest.raises(ValueError, match="row 69000"):
        check_labels(labels[:, 1], len(labels), "y")
