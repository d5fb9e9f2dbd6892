import csv
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bitfold.io import TableOptions, guard_formula, read_dataset, read_graph, read_labels

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

CLEAN = "id,label,a,b\n007,cat,0.5,-2\n7,dog,1.25,4\ncafé,cat,3,0.125\n"
X = [[0.5, -2], [1.25, 4], [3, 0.125]]
IDS = np.array(["007", "7", "café"], dtype=object)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            path = path.with_suffix(".parquet")
            parquet.write_table(pa.table(content), path, row_group_size=2)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "padded": each_line(lambda line: "".join(f"{cell:>8}" for cell in line.split(","))),
    "padded on the right": each_line(lambda s: "".join(f"{c:8}" for c in s.split(",")) + "\r"),
    "aligned": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(lambda s: f'"{s}"'.replace(",", '","').replace(".", ",")),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Pets, spring 2024\n\n" + CLEAN,
    "title and crlf": ("\nPets\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Pets,,,\n,,,\n" + CLEAN,
    "comments": "# exported: today\n# by: me, myself\n" + CLEAN,
    "comments as wide as the table": "% by a, b, c, d\n" * 150 + CLEAN,
    "blank rows": CLEAN.replace("\n7", "\n\n  \n,,,\n7") + ",,,\n\n",
    "trailing delimiter": each_line(lambda line: line + ","),
    "other spelling": CLEAN.replace("id,label", "Pet ID ,Class"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "pandas index": ",id,label,a,b\n0,007,cat,0.5,-2\n1,7,dog,1.25,4\n2,café,cat,3,0.125\n",
    "pandas names": CLEAN.replace("a,b", "0,1"),
    "lists": 'id,label,v\n007,cat,"[0.5, -2]"\n7,dog,"[1.25, 4]"\ncafé,cat,"[3, 0.125]"\n',
    "parquet": {
        "id": IDS,
        "label": ["cat", "dog", "cat"],
        "a": [0.5, 1.25, 3],
        "b": [-2, 4, 0.125],
    },
    "parquet lists": {"id": IDS, "year": [1, 1, 2], "label": ["cat", "dog", "cat"], "v": X},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(write, form):
    data = read_dataset(write(SAVED_AS[form]))
    assert (data.X.tolist(), data.ids.tolist()) == (X, IDS.tolist())
    assert data.classes[data.y].tolist() == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    "content",
    [
        "0.5,-2\n1.25,4\n3,0.125\n",
        "\ufeff0,5;-2\n1,25;4\n3;0,125\n",
        "Measurements\n0.5,-2\n1.25,4\n3,0.125\n",
        "0,1\n0.5,-2\n1.25,4\n3,0.125\n",
        "# x y\n5e-1 -2\n1.25 4\n3 0.125\n",
        "x,y\n0.5,-2\n1.25,4\n3,0.125\n",
    ],
)
def test_tables_of_features_alone(write, content):
    data = read_dataset(write(content))
    assert (data.X.tolist(), data.ids, data.y) == (X, None, None)


def test_other_encodings_and_compression(write):
    for encoding in ("cp1252", "utf-16"):
        path = write(CLEAN.encode(encoding))
        with pytest.raises(ValueError, match="--encoding"):
            read_dataset(path)
        assert_array_equal(read_dataset(path, TableOptions(encoding=encoding)).ids, IDS)
    assert read_dataset(write(gzip.compress(CLEAN.encode()), "a.csv.gz")).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.25", ""), "line 3, column 'a': the cell is empty"),
        ("Title\n\n" + CLEAN.replace("\n7,dog,1.25", "\n\n7,dog,n/a"), "line 6, column 'a': 'n/a'"),
        (CLEAN.replace("0.125", "nan"), "line 4, column 'b': nan is not a finite"),
        (CLEAN.replace("dog", ""), "line 3, column 'label': the cell is empty; write -1"),
        (CLEAN.replace("café", ""), "line 4, column 'id': the cell is empty"),
        (CLEAN.replace("café", "7"), "line 4: id '7' is also on line 3"),
        (CLEAN.replace(",4", ""), "line 3 has 3 cells, but line 1 has 4"),
        (CLEAN + "Total,-1,4.75,2.125\n", "line 5, column 'id': .* totals"),
        ("n/a,1.5\n2.5,3.5\n4.5,5.5\n", "line 1, column 1: 'n/a' is not a number"),
        ("1.5,2.5\n1.5,2.5,3.5\n1.5,2.5,3.5\n", "line 2 has 3 cells, but line 1 has 2"),
        ('a,b\n"1,234",0.5\n"5,678",0.5\n', "may group thousands"),
        ("a;b\n1,5;2,5\n1.234;3,5\n", "line 3, column 'a': '1.234' is not a number with"),
        ("0,1\n1,1\n0,0\n", "--header or --no-header"),
        ("17,0.5,1.5\n4,2.5,3.5\n230,0.5,0.5\n", "column 1 holds whole numbers that never repeat"),
        ("a,b,number\n0.5,1.5,1\n2.5,3.5,2\n0.5,0.5,3\n", "--id-column number"),
        ("id,user_id,a\n1,5,0.5\n2,5,1.5\n", "column 'user_id' is not named like a feature"),
        ("id,colour,a\n1,red,0.5\n2,red,1.5\n", "column 'colour' holds text such as 'red'"),
        ("id,a,b\n", "a header and no rows"),
        ("\n\n", "empty"),
        ({"v": [[1.0, 2.0], [3.0, 4.0], [5.0]]}, "row 2, column 'v': the list has 1 values"),
        ({"v": [[1.0, 2.0], [3.0, 4.0], [5.0, None]]}, "row 2, column 'v': value 2 .* missing"),
        ({"a": [0.5, 0.5, None]}, "row 2, column 'a': the cell is empty"),
        ({"v": [["a"], ["b"]]}, "lists of numbers"),
    ],
)
def test_mistakes_are_named_with_their_row(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(write(content))


def test_a_fault_far_into_the_file(write):
    rows = ["0.5,1.5"] * 50_000
    rows[43_210] = "0.5,oops"
    with pytest.raises(ValueError, match="line 43211, column 2: 'oops'"):
        read_dataset(write("\n".join(rows)))


def test_many_lines_above_a_wide_table(write):
    notes = "".join(f"setting {i}: on\n" for i in range(30))
    assert read_dataset(write(notes + ("0.5," * 299 + "0.5\n") * 50)).X.shape == (50, 300)


def test_an_id_that_ends_in_a_number_makes_no_word_vector(write):
    assert read_dataset(write("item 1,0.5\nitem 2,2.5\n")).ids.tolist() == ["item 1", "item 2"]


def test_very_wide_rows(write):
    assert read_dataset(write((",".join(["0.1234567890123"] * 9000) + "\n") * 2)).X.shape == (
        2,
        9000,
    )


def test_options_settle_what_is_ambiguous(write):
    path = write("17,0.5,1\n04,2.5,0\n230,0.5,1\n")
    data = read_dataset(path, TableOptions(id_column="1", label_column="3"))
    assert (data.ids.tolist(), data.y.tolist()) == (["17", "04", "230"], [1, 0, 1])
    assert read_dataset(path, TableOptions(id_column="none")).X.shape == (3, 3)
    assert read_dataset(path, TableOptions(ignore=("17",), header=True)).X.shape == (2, 2)


def test_integer_ids_keep_every_digit(write):
    ids = read_dataset(write("id,a\n9007199254740993,0.5\n-4,1.5\n")).ids
    assert (ids.dtype, ids.tolist()) == (np.int64, [9007199254740993, -4])


@given(
    ids=st.lists(
        st.text("a7 ,;\"'=@-+é\n", min_size=1).filter(lambda text: text == text.strip()),
        min_size=1,
        max_size=6,
        unique=True,
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_id_survives_a_csv_file(tmp_path, ids, delimiter):
    with open(tmp_path / "a.csv", "w", newline="", encoding="utf-8") as file:
        rows = [["id", "a", "b"], *([guard_formula(id_), 0.5, 1.5] for id_ in ids)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert list(map(str, read_dataset(tmp_path / "a.csv").ids)) == ids


@pytest.mark.parametrize(
    "content",
    [
        "source,target\n007,7\ncafé,007\n007,7\n",
        "007,7\ncafé,007\n007,7\n",
        "page;links to\r\n007;7\r\n\r\ncafé;007\r\n007;7\r\n",
        "# a graph\n# FromNodeId\tToNodeId\n007\t7\ncafé\t007\n007\t7\n",
        ",page,links_to\n0,007,7\n1,café,007\n2,007,7\n",
        "007 7 2\ncafé 007 1\n",
        "weight;to;from\n2,0;7;007\n1,0;007;café\n",
        "from,to,year\n007,7,1999\ncafé,007,2001\n007,7,2002\n",
        {"src": ["007", "café"], "dst": ["7", "007"], "weight": [2, 1]},
    ],
)
def test_edge_lists(write, content):
    assert dict(read_graph(write(content), IDS).todok()) == {(0, 1): 2, (2, 0): 1}


@pytest.mark.parametrize("content", ["2,0\n0,1\n", "a,b\n0,1\n2,0\n", "0e+00 1e+00\n2.0 0.0\n"])
def test_edges_by_row_number(write, content):
    assert dict(read_graph(write(content), np.arange(3)).todok()) == {(0, 1): 1, (2, 0): 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target\n007,7\n\n7,07\n", "line 4, column 'target': no row has the id '07'"),
        ("007,tea\n007,7\n", "line 1, column 2: no row has the id 'tea'"),
        ("p8,p9\n007,7\n", "line 1, column 1: no row has the id 'p8'"),
        ("source,target\n007,\n", "line 2, column 'target': the cell is empty"),
        ("007,7,1\n7,007,-1\n", "line 2, column 3: a weight cannot be negative"),
    ],
)
def test_mistakes_in_edge_lists(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_graph(write(content), IDS)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("big cat\ndog\nbig cat\n", [0, 1, 0]),
        ("animal,\ncat,\ndog,\ncat,\n", [0, 1, 0]),
        ("Pets\n\nlabel\n3\n-1\n3.0\n", [0, -1, 0]),
        ("café,cat\n007,dog\n", [1, -1, 0]),
        ("pet,kind\ncafé,cat\n007,dog\n", [1, -1, 0]),
        (",pet,kind\n0,café,cat\n1,007,dog\n", [1, -1, 0]),
        ("id,label\n7,cat\n7,dog\n007,dog\n", [[0, 1], [1, 1], [0, 0]]),
        ("id,cat,dog\n7,1,1\n007,0,1\n", [[0, 1], [1, 1], [0, 0]]),
        ("cat,dog\n0,1\n1,1\n0,0\n", [[0, 1], [1, 1], [0, 0]]),
        ({"tags": [["dog"], ["cat", "dog"], []]}, [[0, 1], [1, 1], [0, 0]]),
    ],
)
def test_label_files(write, content, expected):
    assert read_labels(write(content), IDS)[0].tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat\ndog\n", "2 labels for 3 rows"),
        ("cat\ndog\ncat\ndog\n", "4 labels for 3 rows"),
        ("id,label\n8,cat\n", "line 2, column 'id': no row has the id 8"),
        ("id\n007\n7\ncafé\n", "no two rows share a label"),
    ],
)
def test_mistakes_in_label_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_labels(write(content), IDS)
