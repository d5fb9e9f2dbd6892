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
