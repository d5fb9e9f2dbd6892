"""Files as other libraries write them."""

import bz2
import csv
import gzip
import io
import json
import os
import struct
import subprocess
import sys
import tracemalloc
import uuid
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file
from sklearn.datasets import dump_svmlight_file

from bitfold.io import TableOptions, read_dataset
from bitfold.io.tables.records import read_records

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.usefixtures("put")

X = (np.random.default_rng(0).normal(size=(24, 20)) * 8).round() / 8
X[:, 0] = 0.5
NAMES = [f"p{i}" for i in range(24)]


def frame(**more):
    return pd.DataFrame(X).add_prefix("f").assign(**more)


def check(path, ids=None, **options):
    data = read_dataset(path, TableOptions(**options))
    assert_array_equal(data.X.toarray() if sp.issparse(data.X) else data.X, X)
    assert (None if data.ids is None else data.ids.tolist()) == (ids and list(ids))
    return data


def lines(words, mark=" ", end="\n"):
    return "".join(mark.join([w, *map(str, x)]) + end for w, x in zip(words, X, strict=True))


@pytest.mark.parametrize("save", ["to_parquet", "to_feather"])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1, 25),
        pd.RangeIndex(100, 52, -2),
        pd.RangeIndex(24, name="item"),
        pd.Index(np.arange(24) ** 2),
        pd.Index(np.arange(24) ** 2, name="item"),
        pd.Index(NAMES),
    ],
)
def test_the_index_of_a_frame_is_its_ids(save, index):
    name = f"a.{save[3:]}"
    getattr(frame().set_axis(index), save)(name)
    check(name, index.tolist())
    getattr(frame(id=NAMES[::-1]).set_axis(index), save)(name)
    check(name, NAMES[::-1])


def test_an_index_that_tells_nothing_is_neither_ids_nor_a_feature(remarks):
    frame().to_parquet("plain.parquet")
    check("plain.parquet")
    assert "left out" not in remarks.text
    frame().set_axis([0, 1] * 12).to_parquet("joined.parquet")
    check("joined.parquet")
    assert "left out: pandas' index" in remarks.text
    frame(a=[0, 1] * 12, b=range(24)).set_index(["a", "b"]).to_parquet("levels.parquet")
    check("levels.parquet", id_column="b", ids=range(24))


@pytest.mark.parametrize("first", [0, 10])
def test_a_folder_from_dask(first):
    dd = pytest.importorskip("dask.dataframe")
    dd.from_pandas(frame().set_axis(range(first, first + 24)), npartitions=12).to_parquet("out")
    check("out", range(10, 34) if first else None)


def test_a_folder_from_spark(remarks):
    for part, year in enumerate(["2023", "2024", "2025"]):
        rows = slice(12 * part, 12 * part + 12)
        Path(f"out.v2/year={year}").mkdir(parents=True)
        table = pa.table({"id": NAMES, "v": list(X)})[rows]
        pq.write_table(table, f"out.v2/year={year}/part-0.snappy.parquet")
    Path("out.v2/_SUCCESS").touch()
    data = check("out.v2", NAMES, label_column="year")
    assert data.classes[data.y].tolist() == ["2023"] * 12 + ["2024"] * 12


@pytest.mark.parametrize("is_sparse", [[False], [True], [True, False]])
def test_sparks_vectors(is_sparse):
    def vector(x, is_sparse):
        used = np.flatnonzero(x)
        if is_sparse:
            return {"type": 0, "size": 20, "indices": used.tolist(), "values": x[used].tolist()}
        return {"type": 1, "size": None, "indices": None, "values": x.tolist()}

    fields = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32())}
    type_ = pa.struct(fields | {"values": pa.list_(pa.float64())})
    vectors = pa.array(list(map(vector, X, is_sparse * 24)), type_)
    pq.write_table(pa.table({"features": vectors}), "a.parquet")
    check("a.parquet")


def test_arrows_other_types(remarks):
    ids = [uuid.UUID(int=i) for i in range(24)]
    columns = {
        "authors": [["a", "b"]] * 24,
        "meta": [{"year": 1}] * 24,
        "note": [None, "x"] * 12,
        "label": pa.array(["a", "b"] * 12).dictionary_encode(),
        "v": pa.FixedShapeTensorArray.from_numpy_ndarray(X.astype(np.float32)),
    }
    pq.write_table(pa.table(columns), "a.parquet")
    assert check("a.parquet").y.tolist() == [0, 1] * 12
    assert "left out: column 'authors', column 'meta', column 'note'" in remarks.text
    columns["id"] = pa.array([id_.bytes for id_ in ids], pa.binary(16))
    pq.write_table(pa.table(columns | {"tokens": [[1, 2]] * 24}), "a.parquet")
    with pytest.raises(ValueError, match="--features"):
        read_dataset("a.parquet")
    check("a.parquet", list(map(str, ids)), features="v")


WORDS = ["id", '"', '"the', 'end"', "#", "%", ",", "'-", "\xa0", "\x85", "label", "7", *NAMES[12:]]


@pytest.mark.parametrize("name", ["glove.txt", "a.vec", "a.emb"])
@pytest.mark.parametrize("count_line", ["", "24 20\n"])
@pytest.mark.parametrize("end", ["\n", " \n", " \r\n"])
def test_word_vectors(put, name, count_line, end):
    for words in (WORDS, WORDS[1:] + WORDS[:1], WORDS[::-1]):
        check(put(name, count_line + lines(words, end=end)), words)


def test_word_vectors_of_nodes_and_with_tabs(put):
    check(put("a.txt", "24 20\n" + lines(map(str, range(24, 0, -1)))), range(24, 0, -1))
    with pytest.raises(ValueError, match="promises 25 rows, but there are 24"):
        read_dataset(put("a.vec", "25 20\n" + lines(NAMES)))
    check(put("a.tsv", lines(["id", *NAMES[1:]], "\t")), ["id", *NAMES[1:]])
    words = ["a", '"b', "c d", 'e"', *NAMES[4:]]
    with pytest.raises(ValueError, match=r"line 2.* --input-format word2vec"):
        read_dataset(put("a.tsv", lines(words, "\t")))
    check("a.tsv", words, format="word2vec")


@pytest.mark.parametrize(
    "show",
    [
        str,
        lambda x: repr(x.astype(np.float32)),
        lambda x: str(list(x)),
        lambda x: str(list(x.astype(np.float32))),
        lambda x: str(x[None]),
        lambda x: str(tuple(x.tolist())),
        lambda x: f"tensor({x.tolist()}, device='cuda:0')",
        lambda x: "{" + ",".join(map(str, x)) + "}",
        lambda x: " ".join(map(str, x)),
    ],
)
def test_vectors_printed_into_a_cell(show):
    table = pd.DataFrame({"embedding": map(show, X), "n_tokens": range(24), "stars": 5})
    table.to_csv("a.csv", index=False)
    check("a.csv")
    table.to_parquet("a.parquet")
    check("a.parquet")


@pytest.mark.parametrize("cell", ["[ 0.5 -2. ]", "[0.5, -2]"])
def test_a_printed_vector_needs_no_quotes(put, cell):
    for text in (f"v\n{cell}\n{cell}\n", f"{cell}\n{cell}\n", f"a,{cell}\nb,{cell}\n"):
        assert read_dataset(put("a.csv", text)).X.tolist() == [[0.5, -2]] * 2


@pytest.mark.parametrize("cell", ["(0.66)", "(1,25)", "(51.5, -0.1)"])
def test_brackets_alone_make_no_vector(put, cell):
    with pytest.raises(ValueError, match="column 'b' holds text"):
        read_dataset(put("a.csv", f"id;a;b\nx;1;{cell}\ny;2;{cell}\n"))


def test_a_vector_that_numpy_cut_short():
    pd.DataFrame({"v": list(np.ones((3, 1536))), "stars": 5}).to_csv("a.csv")
    with pytest.raises(ValueError, match="line 2, column 'v': the vector was cut short"):
        read_dataset("a.csv")


def test_padding_and_comments(put):
    np.savetxt("a.txt", X, "%8.3f", header="sym unweighted\n24 20", comments="%", footer="the end")
    check("a.txt")
    check(put("a.txt", lines(NAMES, " \t  ").replace("\np9", "\n% half way, there\np9")), NAMES)
    check(put("a.txt", frame().set_axis(NAMES).to_string()), NAMES)
    check(put("a.txt", pd.DataFrame(X, NAMES).to_csv(sep=" ")), NAMES)
    check(put("a.txt", "% " + "x " * 20 + "\n" + lines(map('"{}"'.format, NAMES))), NAMES)
    hashtags = [f"#{name}" for name in NAMES]
    check(put("a.csv", frame().set_axis(hashtags).rename_axis("id").to_csv()), hashtags)


def test_a_space_before_a_quote(put):
    rows = [f"0.5, p{i}" for i in range(500)]
    for last, expected in (('0.5, "x"', "x"), ('"0.5" , "x, ""y"""', 'x, "y"')):
        data = read_dataset(put("a.csv", "\n".join(["a, id", *rows, last])))
        assert data.ids.tolist()[-2:] == ["p499", expected]


@given(
    st.lists(st.lists(st.text('a ,;"\n{', max_size=4), min_size=1, max_size=3), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_records_are_those_that_the_csv_module_wrote(rows, delimiter, quoting):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    text.seek(0)
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert [r.cells for r in read_records(text, delimiter)] == list(filter(any, stripped))


def test_a_long_cell_is_read_with_no_change_to_the_process(put):
    put("a.csv", f'id,text,v\n1,"{"long, " * 50_000}","[1, 2]"\n2,short,"[3, 4]"\n')
    script = """
import csv, logging, os, warnings
import numpy, pandas, pyarrow, scipy.sparse, sklearn.base
def state():
    level = logging.getLogger("bitfold").level
    return csv.field_size_limit(), dict(os.environ), level, numpy.geterr(), list(warnings.filters)
before = state()
import bitfold.cli
assert bitfold.io.read_dataset("a.csv").X.tolist() == [[1, 2], [3, 4]]
assert bitfold.cli.main(["info", "a.csv", "--threads", "3"]) == 0
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_json(put):
    days = [f"2024-01-{day:02}" for day in range(1, 25)]
    rows = [
        {"id": day, "meta": {"a": 1}, "embedding": x.tolist()}
        for day, x in zip(days, X, strict=True)
    ]
    check(put("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))), days)
    check(put("a.json", json.dumps(rows)), days)
    check(put("a.json", json.dumps(X.tolist())))
    with pytest.raises(ValueError, match="--input-format jsonl"):
        read_dataset(put("a.json", "\n".join(map(json.dumps, rows))))
    check("a.json", days, format="jsonl")
    big = read_dataset(put("a.jsonl", f'{{"id": {2**64 - 1}, "v": [1, 2]}}'))
    assert big.ids.tolist() == [str(2**64 - 1)]


def test_safetensors():
    save_file({"emb": X.astype(np.float16), "ids": np.arange(5, 29)}, "a.safetensors")
    check("a.safetensors", range(5, 29))
    header = json.dumps({"t": {"dtype": "BF16", "shape": X.shape, "data_offsets": [0, 960]}})
    halves = X.astype("<f4").view("<u2")[:, 1::2].tobytes()
    Path("b.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode() + halves)
    check("b.safetensors")
    os.truncate("b.safetensors", 500)
    with pytest.raises(ValueError, match="damaged"):
        read_dataset("b.safetensors")


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("names", [NAMES, np.array(NAMES, object)])
def test_matlab(form, names, remarks):
    scipy.io.savemat("a.mat", {"fea": form(X), "gnd": np.arange(24) % 3, "ids": names})
    check("a.mat", NAMES)
    assert "left out: 'gnd'" in remarks.text
    assert check("a.mat", NAMES, label_column="gnd").y.tolist() == [0, 1, 2] * 8
    scipy.io.savemat("a.mat", {"a": X + 1, "b": X})
    with pytest.raises(ValueError, match="--features"):
        read_dataset("a.mat")
    check("a.mat", features="b")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(zero_based):
    dump_svmlight_file(X, [1, -1] * 12, "a.txt", zero_based=zero_based)
    with pytest.raises(ValueError, match="--input-format libsvm"):
        read_dataset("a.txt")
    data = check("a.txt", format="libsvm")
    assert (data.y.tolist(), data.first_feature) == ([1, 0] * 12, 1 - zero_based)
    Path("a.svm.bz2").write_bytes(bz2.compress(Path("a.txt").read_bytes()))
    check("a.svm.bz2")


def test_libsvm_shards_of_unequal_width_with_several_labels(put):
    data = read_dataset([put("a.svm", "1,2 1:5\n"), put("b.svm", "2 3:7\n")])
    assert (data.X.toarray().tolist(), data.y.tolist()) == (
        [[5, 0, 0], [0, 0, 7]],
        [[1, 1], [0, 1]],
    )


def test_the_arrays_of_an_npz_file_are_read_or_named(remarks):
    np.savez("a.npz", embeddings=X, labels=["a", "b"] * 12, texts=np.array([{}] * 24))
    assert check("a.npz").y.tolist() == [0, 1] * 12
    assert "labels: 'labels'; left out: 'texts'" in remarks.text
    assert read_dataset("a.npz", with_labels=False).y is None
    np.savez("a.npz", vectors=X, labels=["a", "b"])
    assert check("a.npz").y is None and "left out: 'labels'\n" in remarks.text


@pytest.mark.parametrize("labels", [[-1, 1], [-1.0, 1.0], ["-1", "+1"]])
def test_labels_that_are_signs_are_two_classes(labels):
    frame(label=labels * 12).to_csv("a.csv", index=False)
    np.savez("a.npz", X=X, y=labels * 12)
    for data in map(check, ("a.csv", "a.npz")):
        assert (data.y.tolist(), data.classes.tolist()) == ([0, 1] * 12, ["-1", "1"])


SHARDS = {
    "npy": lambda name, rows: np.save(name, X[rows].astype("f2" if rows.start < 8 else "f8")),
    "npz": lambda name, rows: sp.save_npz(name, sp.csr_array(X[rows])),
    "csv": lambda name, rows: frame()[rows].to_csv(name, index=False),
}


@pytest.mark.parametrize("ending", SHARDS)
def test_shards_are_read_in_the_order_of_their_numbers(ending):
    for part in range(12):
        SHARDS[ending](f"emb_{part}.{ending}", slice(2 * part, 2 * part + 2))
    check(f"emb_*.{ending}")
    check(".", format=ending)


def test_the_ids_and_labels_of_shards_are_read_as_one(put):
    names = [put("a.csv", "id,label,x\n7,dog,0.5\n"), put("b.csv", "x,label,id\n1.5,cat,007\n")]
    data = read_dataset(names)
    assert (data.X.tolist(), data.ids.tolist()) == ([[0.5], [1.5]], ["7", "007"])
    assert data.y.tolist() == [1, 0]
    for text, message in [
        ("id,label,x\n7,cat,1.5\n", r"line 2 of b\.csv: id 7 is also on line 2 of a\.csv"),
        ("id,label,z\n8,cat,1.5\n", r"b\.csv: column 'x' is missing"),
        ("id,label,x,z\n8,cat,1.5,2.5\n", r"b\.csv: there is a column 'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_dataset(["a.csv", put("b.csv", text)])
    np.savez("a.npz", X=X[:2], ids=[5, 6], y=["b", "b"], edges=[[0, 1]])
    np.savez("b.npz", X=X[2:4], ids=["x", "y"], y=["a", "b"], edges=[[1, 0]])
    data = read_dataset(["a.npz", "b.npz"])
    assert (data.ids.tolist(), data.y.tolist()) == (["5", "6", "x", "y"], [1, 1, 0, 1])
    assert dict(data.graph.todok()) == {(0, 1): 1, (3, 2): 1}
    np.save("c.npy", X[:, :3])
    with pytest.raises(ValueError, match=r"c\.npy: the rows have 3 values"):
        read_dataset(["a.npz", "c.npy"])


def test_shards_are_not_joined_in_memory():
    shard = np.ones((1000, 250), np.float32)
    for part in range(16):
        np.savez(f"{part}.npz", shard * part)
    tracemalloc.start()
    data = read_dataset("*.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * shard.nbytes
    assert_allclose(data.X[::1000, -1], range(16))


@pytest.mark.parametrize("stem", ["A B", "a[1]", "a:b", "~", "50%20#?", "é", "s3:", "caf\udce9"])
def test_odd_names(stem):
    frame().to_parquet("a.parquet")
    np.save("a.npy", X)
    save_file({"x": X}, "a.safetensors")
    Path("a.csv.gz").write_bytes(gzip.compress(frame().to_csv(index=False).encode()))
    for ending in ("parquet", "npy", "csv.gz", "safetensors"):
        try:
            check(Path(f"a.{ending}").rename(f"{stem}.{ending.upper()}"))
        except OSError:
            pytest.skip("the file system does not take this name")


def test_an_unknown_ending_needs_a_format(put):
    with pytest.raises(ValueError, match="--input-format"):
        read_dataset(put("cora.content", lines(NAMES, "\t")))
    check("cora.content", NAMES, format="TSV")
    os.mkfifo("pipe.csv")
    with pytest.raises(ValueError, match="pipe"):
        read_dataset("pipe.csv")


def test_a_repeating_id_names_the_option():
    pd.DataFrame({"doc_id": 1, "chunk_id": NAMES, "v": list(X)}).to_parquet("a.parquet")
    with pytest.raises(ValueError, match=r"column 'doc_id'.* --id-column"):
        read_dataset("a.parquet")
    check("a.parquet", NAMES, id_column="chunk_id")


def test_one_vector_is_one_row():
    np.save("a.npy", X[0])
    assert_array_equal(read_dataset("a.npy").X, X[:1])


def test_flags_take_only_true_or_false():
    with pytest.raises(TypeError, match="header must be True or False"):
        TableOptions(header="no")
    with pytest.raises(TypeError, match="with_labels must be True or False"):
        read_dataset("a.npy", with_labels="no")


def test_padding_in_a_file_of_many_blocks_and_inside_quotes(put):
    values = np.random.default_rng(0).integers(-999, 999, (30_000, 4)) / 8
    np.savetxt("a.txt", values, "%11.3f", header="four columns")
    assert_array_equal(read_dataset("a.txt").X, values)
    data = read_dataset(put("b.txt", '"a  b"   0.5  1\n"c d"   1.5  2\n'))
    assert data.ids.tolist() == ["a  b", "c d"]


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
@pytest.mark.parametrize("header", [True, False])
def test_true_and_false_are_numbers(put, spell, header):
    table = frame().assign(f0=X[:, 1] > 0, f5=X[:, 5] > 0)
    text = spell(table.to_csv(index=False, header=header))
    assert_array_equal(read_dataset(put("a.csv", text)).X, table.to_numpy(float))
    with pytest.raises(ValueError, match="line 4, column 'a': 'maybe' is not a number"):
        read_dataset(put("a.csv", "a,b\nTrue,1\nFalse,1\nmaybe,1\nTrue,1\n"))


@pytest.mark.parametrize("names", [range(1, 21), range(2001, 2021), range(400, 440, 2)])
def test_columns_named_by_a_series_are_no_row(names):
    table = pd.DataFrame(X, NAMES, names)
    table.to_csv("a.csv")
    check("a.csv", NAMES)
    table.to_csv("a.csv", index_label="country")
    table.to_csv("b.csv", index=False)
    for name, ids in (("a.csv", NAMES), ("b.csv", None)):
        with pytest.raises(ValueError, match="--header or --no-header"):
            read_dataset(name)
        check(name, ids, header=True)
    counts = np.arange(1, 13).reshape(3, 4)
    np.savetxt("a.csv", counts, "%d", ",")
    assert_array_equal(read_dataset("a.csv", TableOptions(id_column="none")).X, counts)


def test_row_numbers_from_several_saves_are_no_features():
    frame().reset_index().reset_index().to_csv("a.csv")
    frame().to_csv("b.csv")
    for _ in range(2):
        pd.read_csv("b.csv").to_csv("b.csv")
    for name in ("a.csv", "b.csv"):
        check(name, range(24))
    pd.DataFrame(X[:, 1]).to_csv("a.csv")
    assert_array_equal(read_dataset("a.csv").X, X[:, 1:2])


@pytest.mark.parametrize("mark", "\t, ")
def test_row_names_as_r_writes_them(mark):
    table = frame().set_axis(NAMES)
    table.to_csv("a.txt", sep=mark, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    assert check("a.txt", NAMES).columns == tuple(table.columns)


@pytest.mark.parametrize("mark", ";|")
def test_numbers_joined_in_a_cell_are_the_vector(mark):
    table = pd.DataFrame({"vector": [mark.join(map(str, row)) for row in X], "a": 1, "b": 2})
    table.to_csv("a.csv", index=False)
    table.to_parquet("a.parquet")
    check("a.csv")
    check("a.parquet")


def test_tags_that_are_all_empty_label_nothing(put):
    rows = ({"id": name, "v": row, "tags": []} for name, row in zip(NAMES, X.tolist(), strict=True))
    assert not check(put("a.jsonl", "\n".join(map(json.dumps, rows))), NAMES).y.any()


def test_a_refusal_names_all_that_is_needed():
    frame(id=NAMES, city="a", state="b", note="c").to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="city, and likewise --ignore state --ignore note"):
        read_dataset("a.csv")
    frame().to_json("a.json")
    with pytest.raises(ValueError, match="orient='records'"):
        read_dataset("a.json")
