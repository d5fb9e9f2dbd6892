"""Hashes that people already have."""

import json
from pathlib import Path

import numpy as np
import pytest

import bitfold

pd = pytest.importorskip("pandas")

HASHES = np.random.default_rng(0).integers(0, 2**64, 50, np.uint64)
HASHES[0], HASHES[31] = 0x00000000_000000E5, HASHES[7] ^ np.uint64(1 << 63 | 1)
VALUES = HASHES.tolist()
PACKED = np.array([list(value.to_bytes(8)) for value in VALUES], np.uint8)
HEX, BITS = [f"{value:016x}" for value in VALUES], [f"{value:064b}" for value in VALUES]
NAMES = [f"img {i}.png" for i in range(50)]
TEXT = [
    ("hex", HEX),
    ("hex", [cell.upper() for cell in HEX]),
    ("hex", list(map(hex, VALUES))),
    ("int", HASHES),
    ("int", HASHES.view(np.int64)),
    ("bits", BITS),
]


def check(run, name, form, ids=range(50)):
    for option in (f"--codes {form}", "--codes"):
        run(f"build {name} -o index --force {option}")
        index = bitfold.load("index")
        assert (index.codes.tolist(), index.ids.tolist()) == (PACKED.tolist(), list(ids))
    assert run("duplicates index") == [
        {"left": str(ids[7]), "right": str(ids[31]), "distance": "2"}
    ]


@pytest.mark.parametrize(("form", "cells"), TEXT)
def test_hashes_in_a_table(run, refuse, form, cells):
    Path("a.txt").write_text("\n".join(map(str, cells)))
    pd.DataFrame({"phash": cells}).to_csv("b.csv", index=False)
    table = pd.DataFrame({"path": NAMES, "phash": cells})
    table.to_csv("c.csv", index=False, header=False)
    table.to_parquet("c.parquet")
    table.to_json("c.jsonl", orient="records", lines=True)
    for name in ("a.txt", "b.csv", "c.csv", "c.parquet", "c.jsonl"):
        check(run, name, form, NAMES if name[0] == "c" else range(50))
        assert "--codes" in refuse(f"build {name} -o other")
    table.assign(width=640, md5="0f" * 16).to_csv("d.csv")
    check(run, "d.csv", form, NAMES)


@pytest.mark.parametrize(
    ("form", "array"),
    [
        ("int", HASHES),
        ("int", HASHES[:, None]),
        ("hex", np.array(HEX)),
        ("bits", np.array(BITS, "S")),
        ("bits", np.unpackbits(PACKED, axis=1).astype(bool)),
        ("packed", PACKED),
        ("packed", (PACKED.astype(int) - 128).astype(np.int8)),
    ],
)
def test_hashes_in_an_array(run, refuse, form, array):
    np.save("a.npy", array)
    check(run, "a.npy", form)
    if array.size == 50:
        assert "--codes" in refuse("build a.npy -o other")


def test_bits_and_bytes_in_columns(run):
    pd.DataFrame(np.unpackbits(PACKED, axis=1), NAMES).to_csv("a.csv")
    check(run, "a.csv", "bits", NAMES)
    np.savetxt("b.csv", PACKED, "%d", ",")
    check(run, "b.csv", "packed")
    pd.DataFrame({"id": NAMES, "fp": map(bytes, PACKED)}).to_parquet("a.parquet")
    check(run, "a.parquet", "packed", NAMES)
    np.save("a.npy", PACKED)
    run("build a.npy -o other")
    assert "--codes packed" in run.err


def test_one_form_is_added_to_and_searched_by_another(run):
    np.save("a.npy", HASHES[:20])
    run("build a.npy --codes -o index")
    Path("b.txt").write_text("\n".join(BITS[20:]))
    run("add index b.txt --codes bits")
    Path("q.txt").write_text(HEX[31])
    for option in ("", "--codes hex"):
        rows = run(f"search index q.txt --max-distance 3 {option}")
        assert [(row["id"], row["distance"]) for row in rows] == [("31", "0"), ("7", "2")]


def test_jaccard(run, refuse):
    Path("a.txt").write_text("111100000\n110000000\n000000011\n")
    run("build a.txt --codes bits --metric jaccard -o index")
    rows = run("search index a.txt --codes bits --metric jaccard -k 3")
    assert [float(row["distance"]) for row in rows[:3]] == [0, 0.5, 1]
    assert "--metric hamming" in refuse("add index a.txt --metric hamming")


@pytest.mark.parametrize("n_bits", [8, 20, 256])
def test_what_encode_writes_reads_back(run, n_bits):
    X = np.random.default_rng(0).normal(size=(50, 4))
    ids = ["=1+1", "007", *NAMES[2:]]
    pd.DataFrame({"id": ids, "v": list(X)}).to_parquet("x.parquet")
    run(f"build x.parquet -o index --bits {n_bits}")
    codes = bitfold.load("index").codes.tolist()
    run("encode index x.parquet -o codes.npy")
    for name, option in (("codes.csv", ""), ("codes.json", "--json")):
        run(f"encode index x.parquet {option}")
        Path(name).write_text(run.out)
    for name in ("codes.npy", "codes.csv", "codes.json"):
        run(f"build {name} --codes --bits {n_bits} -o again --force")
        assert bitfold.load("again").codes.tolist() == codes
        assert {row["distance"] for row in run(f"search index {name} --codes -k 1")} == {"0"}
    assert (
        bitfold.load("again").ids.tolist()
        == ids
        == [row["id"] for row in json.loads(Path(name).read_text())]
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("12345678\n87654321\n", "--codes", "--codes hex or --codes int"),
        ("hash\nffee\nffee\nfe\n", "--codes hex", "line 4, column 'hash': the code is 2 long"),
        ("hash\nffee\nffee\nffgg\n", "--codes hex", "line 4, column 'hash': 'ffgg' is not a code"),
        ("hash\n1.2e+19\n1.3e+19\n", "--codes int --features hash", "'1.2e+19' is not a code"),
        (f"hash\n{2**100}\n", "--codes int", "--bits"),
        ("phash,dhash\nffee,ffee\n", "--codes", "--features"),
        ("ffee\n", "--codes --bits 64", "16 bits, but 64"),
        ("ffee\n", "--codes --rerank cosine", "--rerank is for vectors"),
        ("0.5,1.5\n", "--metric jaccard", "--metric goes with --codes"),
    ],
)
def test_mistakes(refuse, text, options, message):
    Path("a.csv").write_text(text)
    assert message in refuse(f"build a.csv -o index {options}")
