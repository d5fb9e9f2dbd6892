"""Links, labels and ids, as other libraries write them."""

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from bitfold.io import TableOptions, read_graph, read_ids, read_labels

pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.usefixtures("put")

ROWS = np.arange(8)
NAMES = np.array([*"abcdefgh"], object)
EDGES = np.array([[5, 2], [0, 3], [7, 1], [3, 4], [6, 0], [2, 7]])
W = np.zeros((8, 8))
W[tuple(EDGES.T)] = 1


def links(path, ids=ROWS, **options):
    return read_graph(path, ids, **options).toarray()


def test_a_square_table_is_the_matrix():
    np.save("a.npy", W.astype(int))
    np.savetxt("a.txt", W)
    np.savetxt("a.csv", W, "%d", ",")
    scipy.io.savemat("a.mat", {"network": W})
    scipy.io.mmwrite("a.mtx", W)
    pd.DataFrame(W).to_csv("b.csv")
    pd.DataFrame(W).to_csv("c.csv", index=False)
    for name in ("a.npy", "a.txt", "a.csv", "a.mat", "a.mtx", "b.csv", "c.csv"):
        assert_array_equal(links(name), W)
        assert_array_equal(links(name, NAMES), W)
    named = pd.DataFrame(W, NAMES, NAMES).iloc[::-1, [1, 0, *range(2, 8)]]
    named.to_csv("d.csv")
    named.to_parquet("d.parquet")
    for name in ("d.csv", "d.parquet"):
        assert_array_equal(links(name, NAMES), W)
    with pytest.raises(ValueError, match="among 8 rows, not 9"):
        links("a.csv", np.arange(9))


def test_edges_in_two_rows():
    np.save("a.npy", EDGES.T)
    np.savez("a.npz", edge_index=EDGES.T)
    np.savetxt("a.txt", EDGES.T, "%d")
    for name in ("a.npy", "a.npz", "a.txt"):
        assert_array_equal(links(name), W)


@pytest.mark.parametrize("mark", " ,\t")
def test_attributes_as_networkx_writes_them(put, mark):
    attributes = [{"weight": 2}, {}, {"kind": "a b", "weight": np.float64(0.5)}, {"year": 1}]
    for start in range(4):
        these = (attributes * 3)[start : start + 6]
        rows = (f"{s}{mark}{t}{mark}{a}\n" for (s, t), a in zip(EDGES, these, strict=True))
        found = links(put("a.edgelist", "".join(rows)))
        assert found[tuple(EDGES.T)].tolist() == [a.get("weight", 1) for a in these]


def test_times_are_not_taken_for_weights():
    np.savetxt("a.txt", np.c_[EDGES, 1_700_000_000 + np.arange(6)], "%d")
    with pytest.raises(ValueError, match=r"column 3 looks like times.* --weight-column"):
        links("a.txt")
    assert_array_equal(links("a.txt", weight_column="none"), W)
    assert links("a.txt", weight_column="3")[5, 2] == 1_700_000_000


def test_the_names_that_pandas_gives_are_no_link():
    pd.DataFrame(EDGES).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="--graph-header or --no-graph-header"):
        links("a.csv")
    assert_array_equal(links("a.csv", header=True), W)
    assert links("a.csv", header=False)[0, 1] == 1
    pd.DataFrame(EDGES).to_csv("a.csv")
    assert_array_equal(links("a.csv"), W)
    for ids in (NAMES, ROWS + 1):
        pd.DataFrame(ids[EDGES]).to_csv("a.csv", index=False)
        assert_array_equal(links("a.csv", ids), W)


@pytest.mark.parametrize("above", ["", "\n", "Links\n\n"])
@pytest.mark.parametrize("second", [[0, 2], [1, 2], [1, 0], [0, 1]])
def test_no_second_row_tells_pandas_names_from_a_link(put, above, second):
    for frame in (pd.DataFrame([second, [2, 3]]), pd.DataFrame([[*second, 1], [2, 3, 1]])):
        put("a.csv", above + frame.to_csv(index=False))
        with pytest.raises(ValueError, match="--graph-header or --no-graph-header"):
            links("a.csv")
        assert np.argwhere(links("a.csv", header=True)).tolist() == [second, [2, 3]]


@pytest.mark.parametrize("text", ["0 1\n5 2\n", "# A graph\n0\t1\n5\t2\n"])
def test_networkx_and_snap_write_no_header(put, text):
    assert np.argwhere(links(put("a.txt", text))).tolist() == [[0, 1], [5, 2]]


def test_row_numbers_are_no_end_of_a_link():
    frame = pd.DataFrame(EDGES, columns=["u", "v"])
    frame.rename_axis("Unnamed: 0").to_csv("a.csv")
    pd.DataFrame(EDGES.T).to_csv("b.csv")
    pd.DataFrame(EDGES.T).to_csv("c.csv", index=False)
    for name in ("a.csv", "b.csv", "c.csv"):
        assert_array_equal(links(name), W)
    for name in ("id", "index"):
        frame.rename_axis(name).to_csv("a.csv")
        with pytest.raises(ValueError, match=f"'{name}' may number the links"):
            links("a.csv")
    pd.DataFrame({"id": EDGES[:, 0], "next": EDGES[:, 1], "score": 0.5}).to_csv("a.csv")
    assert_array_equal(links("a.csv"), W)


def test_a_matrix_that_is_not_square_is_no_edge_list():
    np.savetxt("a.csv", W[1:], "%d", ",")
    pd.DataFrame(NAMES[EDGES.T]).to_csv("b.csv", index=False)
    for name, ids in (("a.csv", ROWS), ("b.csv", NAMES)):
        with pytest.raises(ValueError, match=r"no square matrix.* --weight-column"):
            links(name, ids)
    np.savetxt("a.csv", np.c_[EDGES, np.full((6, 3), 9)], "%d", ",")
    assert_array_equal(links("a.csv", weight_column="none"), W)


@pytest.mark.parametrize("ids", [ROWS, ROWS + 1, NAMES])
@pytest.mark.parametrize("labels", [np.array(["x", "y", "z"])[ROWS % 3], ROWS % 3])
def test_the_names_that_pandas_gives_are_no_label(ids, labels):
    pd.Series(labels).to_csv("a.csv", index=False)
    if labels.dtype.kind == "U":
        assert_array_equal(read_labels("a.csv", ids)[0], ROWS % 3)
    else:
        with pytest.raises(ValueError, match=r"9 labels for 8 rows.* header=False"):
            read_labels("a.csv", ids)
    pd.DataFrame({0: ids, 1: labels})[::-1].to_csv("b.csv", index=False)
    pd.DataFrame({0: ids, 1: labels}).to_csv("c.csv", index=False, header=False)
    for name in ("b.csv", "c.csv"):
        assert_array_equal(read_labels(name, ids)[0], ROWS % 3)
    for dtype in (int, bool):
        pd.get_dummies(ROWS % 3, dtype=dtype).to_csv("a.csv", index=False)
        assert_array_equal(read_labels("a.csv", ids)[0], np.eye(3)[ROWS % 3])


def test_padded_names_above_some_labels(put):
    labels, _ = read_labels(put("a.csv", "0, 1\nb, x\nc, y\n"), NAMES[:3])
    assert labels.tolist() == [-1, 0, 1]


def test_the_name_that_pandas_gives_is_not_taken_for_the_id_0(put):
    pd.Series([5, 7]).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="0, may be an id or pandas' name"):
        read_ids("a.csv")
    assert read_ids(put("a.csv", "id\n0\n5\n")).tolist() == [0, 5]
    assert read_ids(put("a.txt", "0\n5\n")).tolist() == [0, 5]


def test_comments_as_konect_writes_them(put):
    body = "".join(f"{source} {target} 1 \n" for source, target in EDGES)
    assert_array_equal(links(put("a.txt", "% asym positive\n% 6 8\n" + body)), W)


@pytest.mark.parametrize("name", ["a.csv", "a.npy"])
def test_links_to_unknown_ids_are_refused_or_counted(name):
    edges = np.r_[EDGES, [[9, 1], [2, -4]]]
    np.save(name, edges) if name == "a.npy" else np.savetxt(name, edges, "%d", ",")
    with pytest.raises(ValueError, match="no row has the id 9; --skip-unknown"):
        links(name)
    with pytest.warns(UserWarning, match="skipped 2 of 8 links"):
        assert_array_equal(links(name, skip_unknown=True), W)
    for flag in ("skip_unknown", "header"):
        with pytest.raises(TypeError, match=f"{flag} must be True or False"):
            links(name, **{flag: "no"})


@pytest.mark.parametrize("mark", ", :")
def test_a_side_file_need_not_share_the_delimiter(mark):
    np.savetxt("a.txt", np.c_[EDGES, np.ones(6)], ["%d", "%d", "%.1f"], mark)
    options = TableOptions(delimiter=":", decimal=None if mark == ":" else ",")
    assert_array_equal(read_graph("a.txt", ROWS, options).toarray(), W)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "others",
    [
        {"title": [f"On {i}" for i in range(8)], "year": 2020},
        {"stars": [1, 2, 3, 4] * 2},
        {"note": ["", "x"] * 4},
    ],
)
def test_labels_among_other_columns_in_the_order_of_the_rows(others, index):
    pd.DataFrame(others | {"label": ["x", "y"] * 4}).to_csv("a.csv", index=index)
    pd.DataFrame(others | {"topic": ["x", "y"] * 4}).to_csv("b.csv", index=index)
    for ids in (ROWS, NAMES):
        if "stars" in others and ids is ROWS:
            with pytest.raises(ValueError, match=r"'stars' may hold row numbers.* --label-column"):
                read_labels("a.csv", ids)
        else:
            assert read_labels("a.csv", ids)[0].tolist() == [0, 1] * 4
        assert read_labels("b.csv", ids, column="topic")[0].tolist() == [0, 1] * 4


def test_labels_are_not_taken_in_order_where_ids_are_meant():
    labels = ["x"] + ["y"] * 7
    pd.DataFrame({"node": ROWS[::-1], "label": labels}).to_csv("a.csv", index=False)
    pd.DataFrame({"label": labels}, ROWS[::-1]).to_parquet("a.parquet")
    for name in ("a.csv", "a.parquet"):
        assert read_labels(name, ROWS)[0].tolist() == [1] * 7 + [0]
    pd.DataFrame({"node": ROWS + 1, "label": labels}).to_csv("a.csv", index=False)
    pd.DataFrame({"node": ROWS + 1, "label": labels}).to_csv("b.csv")
    for name in ("a.csv", "b.csv"):
        with pytest.raises(ValueError, match="no row has the id 8"):
            read_labels(name, ROWS)
    pd.DataFrame({"id": NAMES, "title": "t", "topic": labels}).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="no row has the id 'a'"):
        read_labels("a.csv", NAMES + "1", column="topic")
    with pytest.raises(ValueError, match="--label-column"):
        read_labels("a.csv", NAMES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", 'a, b\n"c\n007\n'),
        ("a.txt", '\ufefftitle\r\n\r\na, b\r\n"c\r\n007'),
        ("a.csv", '"a, b"\n"""c"\n007\n'),
        ("a.csv", 'id\n"a, b"\n"""c"\n007\n'),
        ("a.csv", '0\n"a, b"\n"""c"\n007\n'),
        ("a.csv", ',0\n0,"a, b"\n1,"""c"\n2,007\n'),
        ("a.tsv", 'year\tdoc_id\n1\ta, b\n2\t"""c"\n3\t007\n'),
        ("a.json", '["a, b", "\\"c", "007"]'),
    ],
)
def test_files_of_ids(put, name, text):
    assert read_ids(put(name, text), n_rows=3).tolist() == ["a, b", '"c', "007"]


def test_ids_are_counted_and_distinct(put):
    np.save("a.npy", ["x", "y"])
    assert read_ids("a.npy").tolist() == ["x", "y"]
    assert read_ids(put("a.txt", "id\n5\n5\n")).tolist() == [5, 5]
    assert read_ids(put("a.csv", "id,original\n")).tolist() == []
    with pytest.raises(ValueError, match="line 3: id 5 is also on line 2"):
        read_ids("a.txt", n_rows=2)
    with pytest.raises(ValueError, match="3 ids for 2 rows"):
        read_ids(put("a.txt", "0\n1\n2\n"), n_rows=2)
