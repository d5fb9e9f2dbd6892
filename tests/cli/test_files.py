"""The options that name files and their parts, and the commands that change an index."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

import bitfold

pd = pytest.importorskip("pandas")

X = np.random.default_rng(0).normal(size=(60, 5)).round(3)
NAMES = [f"p{i}" for i in range(60)]
TOPICS = ["x", "y", "z"] * 20
ORDER = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1)


@pytest.fixture(autouse=True)
def files(in_a_new_folder):
    np.save("x.npy", X)
    Path("ids.txt").write_text("\n".join(NAMES))


def ids_of(rows):
    return [row["id"] for row in rows]


def test_build_says_what_it_took_and_left_out(run):
    table = {"id": NAMES, "category": [None, *TOPICS[1:]], "stars": 5, "v": list(X)}
    pd.DataFrame(table).to_parquet("a.parquet")
    pd.DataFrame({"from": NAMES, "to": NAMES[::-1], "count": 2, "year": 1}).to_csv("links.csv")
    run("build a.parquet --graph links.csv -o index")
    assert run.err.splitlines()[:2] == [
        "bitfold: a.parquet: 60 rows; ids: column 'id'; features: column 'v'; left out: column "
        "'category' (labels, which --train-on labels would use), column 'stars'",
        "bitfold: links.csv: 60 links from column 'from' to column 'to'; weights: column 'count'; "
        "left out: column 'year'",
    ]


def test_a_file_of_ids_and_a_query_of_one_vector(run, refuse):
    run("build x.npy --ids ids.txt -o index")
    np.save("q.npy", X[9])
    assert ids_of(run("search index q.npy -k 3")) == [NAMES[row] for row in ORDER[9, :3]]
    assert "60 ids for 1 rows" in refuse("add index q.npy --ids ids.txt")
    Path("new.txt").write_text("new")
    run("add index q.npy --ids new.txt")
    assert ids_of(run("search index --id p9 -k 1")) == ["new"]


@pytest.mark.parametrize("vectors", ["x.npy", "x.csv"])
def test_columns_are_looked_for_in_the_side_files(run, refuse, vectors):
    pd.DataFrame(X).add_prefix("f").to_csv("x.csv", index=False)
    pd.DataFrame({"year": 1, "name": NAMES, "topic": TOPICS}).to_csv("meta.csv", index=False)
    line = f"build {vectors} -o index --ids meta.csv --id-column name --labels meta.csv"
    assert "no column 'topics'" in refuse(f"{line} --label-column topics")
    run(f"{line} --label-column topic")
    assert "features and labels" in run.err and bitfold.load("index").ids.tolist() == NAMES


def test_shards_as_a_shell_lists_them(run, refuse):
    for part in range(12):
        np.save(f"emb_{part}.npy", X[5 * part : 5 * part + 5])
    listed = " ".join(sorted(map(str, Path().glob("emb_*"))))
    for names, rows in (
        (listed, range(60)),
        ("emb_*.npy", range(60)),
        ("emb_1.npy emb_0.npy", [5, 6, 7, 8, 9, 0, 1, 2, 3, 4]),
    ):
        run(f"build {names} -o index --force")
        assert_array_equal(bitfold.load("index").get(range(len(rows))), X[rows])
    assert "also an input" in refuse("build emb_*.npy -o emb_3.npy --force")


def test_the_format_is_for_the_files_that_need_one(run, refuse):
    table = pd.DataFrame(X, 100 + np.arange(60)).assign(topic=TOPICS)
    table.to_csv("cora.content", sep="\t", header=False)
    Path("cora.cites").write_text("100\t101\n102\t999\n")
    line = "build cora.content --graph cora.cites --id-column 1 --label-column 7 -o index -f"
    assert "--input-format" in refuse(line)
    assert "--skip-unknown" in refuse(f"{line} --input-format tsv")
    run(f"{line} --input-format tsv --skip-unknown")
    assert "skipped 1 of 2 links" in run.err
    Path("x.cites").write_text("0 1\n")
    run("build x.npy --graph x.cites --input-format tsv -o index -f")
    dump_svmlight_file(X, np.zeros(60), "x.txt")
    run("build x.txt --graph x.cites --input-format libsvm --input-format x.cites=tsv -o index -f")


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_queries_are_numbered_as_the_index_is(run, refuse, first):
    dump_svmlight_file(X, np.zeros(60), "x.svm", zero_based=not first)
    run("build x.svm -o index")
    Path("q.svm").write_text(f"0 {first + 2}:2\n")
    (hit,) = run("search index q.svm -k 1")
    true = np.linalg.norm(X - [0, 0, 2, 0, 0], axis=1)
    assert (int(hit["id"]), float(hit["distance"])) == (true.argmin(), pytest.approx(true.min()))
    Path("q.svm").write_text(f"0 {first + 5}:2\n")
    assert "not among the 5" in refuse("search index q.svm")


def test_allow(run, refuse):
    run("build x.npy --ids ids.txt -o index")
    Path("some.txt").write_text("\n".join(["nobody", *NAMES[::7]]))
    expected = [NAMES[row] for row in ORDER[3] if row % 7 == 0]
    assert ids_of(run("search index --id p3 -k 20 --allow some.txt")) == expected
    assert "skipped 1 ids" in run.err
    assert set(ids_of(run("search index x.npy --allow some.txt"))) == set(expected)
    within = run("search index --id p3 p7 --max-distance 256 --allow some.txt")
    assert set(ids_of(within)) == set(expected) and len(within) == 2 * len(expected) - 1
    Path("some.txt").write_text("3")
    assert "none of these ids" in refuse("search index --all --allow some.txt")


def test_remove(run, refuse):
    pd.DataFrame(X).add_prefix("f").assign(id=["=x", *NAMES[1:]]).to_csv("x.csv", index=False)
    run("build x.csv -o index")
    columns = bitfold.storage.read_metadata("index")
    run("remove index p1 '=x p1")
    run("remove index --id p2")
    Path("gone.csv").write_text("id,why\np3,old\np2,old\n")
    before = Path("index").read_bytes()
    assert "no item has the id 'p2'" in refuse("remove index --ids gone.csv")
    assert "--ids" in refuse("remove index gone.csv") and "--ids" in refuse("remove index")
    assert Path("index").read_bytes() == before
    run("remove index --ids gone.csv --skip-unknown")
    assert "removed 1 items, and skipped 1 unknown" in run.err
    assert bitfold.load("index").ids.tolist() == NAMES[4:]
    assert bitfold.storage.read_metadata("index") == columns != {}


def test_the_lock_is_one_that_nfs_and_smb_allow(run, monkeypatch):
    run("build x.npy -o index")
    flock, locked = fcntl.flock, []

    def on_a_server(file, operation):
        if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "NFS locks only what is open for writing")
        # On SMB, the index could not be opened again while it was locked.
        locked.append(os.path.samestat(os.fstat(file.fileno()), os.stat("index")))
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", on_a_server)
    for line in ("add index x.npy", "remove index 0", "build x.npy -o index --force"):
        run(line)
    assert locked == [False] * 3
    assert sorted(os.listdir()) == ["ids.txt", "index", "x.npy"]


def test_later_files_keep_the_roles_that_build_was_given(run):
    table = pd.DataFrame({"url": [f"u{i}" for i in range(60)], "name": NAMES, "topic": TOPICS})
    pd.concat([table, pd.DataFrame(X).add_prefix("f")], axis=1).to_csv("a.csv", index=False)
    table.assign(title=(-X).tolist(), body=X.tolist()).to_parquet("a.parquet")
    for name, options in [
        ("a.csv", "--ignore url --ignore topic"),
        ("a.parquet", "--features body --label-column topic --rerank euclidean"),
    ]:
        run(f"build {name} --id-column name {options} -o index --force")
        run(f"add index {name} --replace")
        for queries, names in [
            (name, NAMES),
            (f"{name} --id-column url", table.url),
            ("x.npy", map(str, range(60))),
        ]:
            rows = run(f"search index {queries} -k 1")
            assert [(r["query"], r["id"]) for r in rows] == list(zip(names, NAMES, strict=True))


def test_later_files_of_hashes_keep_their_column(run, refuse):
    Path("a.csv").write_text("path,phash,dhash\na,ffff0000,0000000a\nb,ffff0001,fffffffa\n")
    run("build a.csv --codes hex --features dhash -o index")
    assert [row["distance"] for row in run("search index a.csv -k 2")] == ["0", "28"] * 2
    assert "no column 'other'" in refuse("search index a.csv --features other")


@pytest.mark.parametrize("hasher", [None, bitfold.LSH(16, random_state=0)])
def test_an_index_made_from_a_frame_knows_its_columns(run, hasher):
    table = pd.DataFrame(X).add_prefix("f")
    bitfold.save(bitfold.VectorIndex(hasher, "euclidean").fit(table), "index")
    table.iloc[:, ::-1].to_csv("a.csv", index=False)
    assert [int(row["id"]) for row in run("search index a.csv -k 3")] == list(ORDER[:, :3].flat)


@pytest.mark.parametrize("rerank", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("hasher", [bitfold.LSH(16), bitfold.PropagationHash(16, random_state=0)])
def test_the_hits_need_no_hasher(hasher, rerank):
    rows = np.random.default_rng(0).normal(size=(1500, 8))
    index = bitfold.VectorIndex(hasher, rerank).fit(rows)
    index.remove([3, 700])
    bitfold.save(index, "index")
    bare = bitfold.storage.load_without_codes("index")
    assert bare.hasher is None
    assert_array_equal(bare.search(rows[:50], 5), index.search(rows[:50], 5))
    assert_array_equal(bare.pairs(min_similarity=0.95), index.pairs(min_similarity=0.95))


def test_searching_a_default_index_does_not_import_scikit_learn(run):
    run("build x.npy -o index")
    lines = ["search index x.npy", "search index --all", "duplicates index"]
    program = (
        "import sys; from bitfold.cli import main\n"
        f"sys.exit(any(main(line.split()) for line in {lines}) or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
