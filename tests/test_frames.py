"""pandas frames and NumPy matrices are ordinary input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bitfold
from bitfold import ITQ, PropagationHash, VectorIndex, graph
from bitfold._common.checks import as_matrix
from bitfold.cli import main

pd = pytest.importorskip("pandas")

RERANKS = [None, "euclidean", "cosine", "dot", "projection"]
X = np.random.default_rng(0).normal(size=(60, 4))
X[:, 3] = X[:, 3] > 0
FRAME = pd.DataFrame(X, columns=list("abcd"))
REVERSED = FRAME[list("dcba")]


def itq():
    return ITQ(16, random_state=0)


@pytest.mark.parametrize(
    "frame",
    [FRAME.astype({"d": bool}), FRAME.convert_dtypes(), FRAME.astype(pd.SparseDtype(float, 0))],
    ids=["with booleans", "nullable", "sparse"],
)
def test_columns_of_any_numeric_type(frame):
    distances, rows = graph.knn(X, 3)
    assert_array_equal(graph.knn(frame, 3).rows, rows)
    found = VectorIndex(itq(), "euclidean").fit(frame).search(frame, 4, n_candidates=60)
    assert_allclose(found.distances[:, 1:], distances, rtol=1e-4)
    hasher = itq().fit(frame)
    assert_allclose(hasher.project(frame), hasher.project(FRAME), atol=1e-4)


def test_a_sparse_frame_stays_sparse():
    assert sparse.issparse(as_matrix(FRAME.astype(pd.SparseDtype(float, 0)), "X"))


@pytest.mark.parametrize("dtype", ["Float64", pd.SparseDtype(float, np.nan)])
def test_an_empty_cell_is_never_taken_for_zero(dtype):
    with pytest.raises(ValueError, match="X contains NaN"):
        graph.knn(FRAME.mask(FRAME > 1).astype(dtype), 3)


def test_the_result_of_todense_is_an_array():
    matrix = sparse.csr_matrix(X).todense()
    assert_array_equal(itq().fit_transform(matrix), itq().fit_transform(X))


@pytest.mark.parametrize("rerank", RERANKS)
@pytest.mark.parametrize("came_fitted", [False, True])
def test_an_index_refuses_columns_in_another_order(rerank, came_fitted, tmp_path):
    if came_fitted:
        index = VectorIndex(itq().fit(FRAME), rerank)
        index.add(FRAME)
    else:
        index = VectorIndex(itq(), rerank).fit(FRAME)
    bitfold.save(index, tmp_path / "index")
    for one in (index, bitfold.load(tmp_path / "index")):
        with pytest.raises(ValueError, match=r"Q has the column 'd' where .* had 'a'"):
            one.search(REVERSED, 1)
        with pytest.raises(ValueError, match="X has the column 'd'"):
            one.add(REVERSED)
        with pytest.raises(ValueError, match="other has the column 'd'"):
            one.merge(VectorIndex(itq(), rerank).fit(REVERSED), replace=True)
        assert len(one) == len(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rerank", RERANKS)
@pytest.mark.parametrize("hasher", [itq(), PropagationHash(16, random_state=0)])
def test_an_index_of_a_frame_answers_as_one_of_its_array(rerank, hasher):
    named, plain = (VectorIndex(hasher, rerank).fit(rows) for rows in (FRAME, X))
    assert_array_equal(named.search(FRAME, 3).ids, plain.search(X, 3).ids)
    assert_array_equal(named.neighbors([0, 1], 3).ids, plain.neighbors([0, 1], 3).ids)


@pytest.mark.parametrize("model", [itq(), VectorIndex(itq(), "cosine")])
def test_commands_match_columns_to_a_model_of_a_frame(model, tmp_path, capsys):
    pytest.importorskip("pyarrow")
    bitfold.save(model.fit(FRAME), tmp_path / "model")
    outputs = []
    for frame in (FRAME, REVERSED):
        frame.to_csv(tmp_path / "rows.csv", index=False)
        assert main(["encode", str(tmp_path / "model"), str(tmp_path / "rows.csv")]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0].out == outputs[1].out
    assert not any("warning" in output.err for output in outputs)
