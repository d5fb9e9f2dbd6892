"""What `build` chooses, and that `search` then gives true neighbours."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import bitfold

pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
Y = np.arange(6000) % 12
X = (rng.normal(size=(12, 48))[Y] + 0.3 * rng.normal(size=(6000, 48))).astype(np.float32)
TAUGHT = ("PropagationHash", 256, "blend")


def recall(rows, distances):
    hits = np.array([int(row["id"]) for row in rows]).reshape(-1, 10)
    tenth = np.sort(distances)[:, 9:10]
    return (np.take_along_axis(distances, hits, 1) <= tenth).mean()


@pytest.mark.parametrize(
    ("options", "expected", "source"),
    [
        ("x.csv", ("LSH", 256, "euclidean"), None),
        ("x.csv --bits 32", ("LSH", 32, "euclidean"), None),
        ("x.csv --rerank cosine", ("LSH", 256, "cosine"), None),
        ("labelled.npz", ("LSH", 256, "euclidean"), None),
        ("x.csv --graph links.npy", TAUGHT, "links"),
        ("x.csv --labels y.npy", TAUGHT, "labels"),
        ("x.csv --label-column category", TAUGHT, "labels"),
        ("x.csv --train-on labels", TAUGHT, "labels"),
        ("linked.npz", TAUGHT, "links"),
        ("linked.npz --method hsd", ("HSD", *TAUGHT[1:]), "links"),
        ("linked.npz --rerank cosine", (*TAUGHT[:2], "cosine"), "links"),
        ("linked.npz --method itq", ("ITQ", 64, None), None),
        ("x.csv --method hsd", ("HSD", 64, None), None),
        ("x.csv --param n_iterations=5", ("ITQ", 64, None), None),
        ("x.csv --rerank none", ("ITQ", 64, None), None),
        ("x.csv --rerank projection", ("ITQ", 64, "projection"), None),
        ("linked.npz --rerank none", ("PropagationHash", 64, None), "links"),
    ],
)
def test_what_build_chooses(run, options, expected, source):
    some, y, edges = X[:60, :6], Y[:60], np.c_[0:48, 12:60]
    pd.DataFrame(some).assign(category=y).to_csv("x.csv", index=False)
    np.savez("labelled.npz", X=some, y=y)
    np.savez("linked.npz", X=some, y=y, edges=edges)
    np.save("links.npy", edges)
    np.save("y.npy", y)
    run(f"build {options} -o index")
    index = bitfold.load("index")
    assert (type(index.hasher).__name__, index.n_bits, index.rerank) == expected
    assert f"features and {source}" in run.err if source else "features and" not in run.err
    assert ("do not rank" in run.err) == (source is not None and index.rerank == "cosine")


def test_no_options_give_true_neighbours(run):
    np.save("x.npy", X[100:])
    np.save("q.npy", X[:100])
    run("build x.npy -o index")
    distances = cdist(X[:100], X[100:])
    assert recall(run("search index q.npy"), distances) >= 0.95
    assert recall(run("search index q.npy --recall 1"), distances) == 1


def test_points_along_a_line(run):
    np.save("x.npy", np.outer(np.arange(500), [1.0, 2.0, 3.0]))
    run("build x.npy -o index")
    assert {int(row["id"]) for row in run("search index --id 249 -k 4")} == {247, 248, 250, 251}


def test_a_column_named_category_does_not_change_the_search(run):
    pd.DataFrame({"category": Y[100:] % 5, "v": list(X[100:])}).to_parquet("x.parquet")
    np.save("q.npy", X[:100])
    run("build x.parquet --rerank cosine -o index")
    assert recall(run("search index q.npy"), cdist(X[:100], X[100:], "cosine")) >= 0.95


def test_the_options_of_kept_vectors_are_saved(run, refuse):
    np.save("x.npy", X[:50])
    run("build x.npy --recall 0.99 --dtype float16 --quick-build -o index")
    run("info index --json")
    assert json.loads(run.out)["recall"] == 0.99 and json.loads(run.out)["quick_build"]
    assert "--quick-build needs" in refuse("build x.npy --quick-build --method itq -o other")
    assert (bitfold.load("index").get(range(50)) == X[:50].astype(np.float16)).all()
    assert "int8" in refuse("build x.npy --dtype int8 -o other")
    assert "--rerank" in refuse("build x.npy --dtype float16 --method itq -o other")


def test_an_index_with_no_hasher(run, refuse):
    index = bitfold.VectorIndex(rerank="cosine")
    index.add(X[:50])
    bitfold.save(index, "index")
    np.save("q.npy", X[7])
    run("add index q.npy")
    assert [row["id"] for row in run("search index q.npy -k 2")] == ["7", "50"]
    assert [row["right"] for row in run("duplicates index")] == ["50"]
    assert {"property": "features", "value": "48"} in run("info index")
    for line in ("encode index q.npy", "duplicates index -d 3", "search index q.npy --codes"):
        assert "hasher" in refuse(line)
