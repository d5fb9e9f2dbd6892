"""Time and peak memory at growing sizes, each in a fresh process, checked against the limits.

    python -m bench.scale            # everything; rewrites the tables in bench/reports/scale.md
    python -m bench.scale search     # some of: fit, text, mapped, search, metrics
    python -m bench.scale --shrink 100   # a hundredth of the rows; judges and writes nothing

Memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import bitfold
from bench import synthetic
from bench.harness import hardware
from bench.pages import REPORTS, table_line, write_block

MB = 10**6
METHODS = ("HSD", "IsoMH", "DiffusionHash", "PropagationHash")
MAX_FIT_BYTES = 3000 * MB  # for up to a million rows, and for each further million
MAX_ISOMH_BYTES = 1000 * MB  # for 200,000 dense rows
MAX_GROWTH = 15  # a fit's time, over that for a tenth of the rows
MAX_INDEX_RATIO = 1.1
MAX_FLAT_BYTES = 20 * MB  # what memory "that does not grow" may gain from ten times the rows
N_QUERIES = 100

#: A table's row, and whether it is within its limit (None if it has none).
Row = tuple[dict[str, str], bool | None]


@dataclass
class Usage:
    seconds: float = 0
    peak_bytes: int = 0


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


@contextmanager
def measuring(mapped: bool = False) -> Iterator[Usage]:
    """Measure a block's time, and the most memory that it adds to the process's.

    The kernel's high-water mark counts a mapped file's pages, which it may drop at will. So for
    `mapped` work, the memory that no file backs is sampled instead, every millisecond.
    """
    usage, done = Usage(), threading.Event()
    samples = [_resident("RssAnon" if mapped else "VmRSS")]

    def sample() -> None:
        while mapped and not done.wait(0.001):
            samples.append(_resident("RssAnon"))

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    start = time.perf_counter()
    yield usage
    usage.seconds = time.perf_counter() - start
    done.set()
    sampler.join()
    usage.peak_bytes = max(*samples, _resident("RssAnon" if mapped else "VmHWM")) - samples[0]


def in_fresh_process(job: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *args).result()


def write_data(folder: Path, n_rows: int, n_words: int | None) -> None:
    """Write features, links and held-out queries: embeddings, or text with `n_words` words."""
    rng = np.random.default_rng(0)
    y = synthetic.classes(n_rows + N_QUERIES, rng)
    X = synthetic.documents(y, n_words, rng) if n_words else synthetic.embeddings(y, rng)
    for name, matrix in (("X", X[:n_rows]), ("queries", X[n_rows:])):
        if n_words:
            sparse.save_npz(folder / f"{name}.npz", matrix, compressed=False)
        else:
            np.save(folder / f"{name}.npy", matrix)
    np.save(folder / "y.npy", y)
    sparse.save_npz(folder / "links.npz", synthetic.links(y[:n_rows], rng), compressed=False)


def fit_job(folder: Path, method: str, suffix: str) -> tuple[Usage, Usage, float]:
    load = np.load if suffix == ".npy" else sparse.load_npz
    X, queries, y = (
        load(folder / f"X{suffix}"),
        load(folder / f"queries{suffix}"),
        np.load(folder / "y.npy"),
    )
    hasher = getattr(bitfold, method)(n_bits=64, random_state=0)
    graph = sparse.load_npz(folder / "links.npz") if hasher.uses_structure else None
    with measuring() as whole:
        with measuring() as fit:
            hasher.fit(X, graph=graph)
        codes = hasher.transform(X)
    base, n_rows = getattr(hasher, "codes_", codes), len(codes)
    labels = y[n_rows:], y[:n_rows]
    return fit, whole, bitfold.metrics.precision_at_k(hasher.transform(queries), base, *labels)


def encode_job(folder: Path, method: str, n_rows: int) -> Usage:
    X, hasher = np.load(folder / "X.npy", mmap_mode="r"), bitfold.load(folder / method)
    with measuring(mapped=True) as usage:
        codes = hasher.transform(X[:n_rows])
    usage.peak_bytes = max(usage.peak_bytes - codes.nbytes, 0)
    return usage


def search_job(folder: Path, n_codes: int) -> tuple[Usage, float, float]:
    codes = np.random.default_rng(0).integers(2**63, size=n_codes).view(np.uint8).reshape(-1, 8)
    index, queries = bitfold.HammingIndex(64), codes[-N_QUERIES:].copy()
    with measuring() as usage:
        for batch_of_codes in np.array_split(codes, 20):
            index.add(batch_of_codes)
        with measuring() as batch:
            hits = index.search(queries, 10)
    with measuring() as single:
        for query in queries[:10]:
            index.search(query[None], 10)
    if not np.array_equal(hits.ids[:, 0], np.arange(n_codes - N_QUERIES, n_codes)):
        raise AssertionError("a code did not find itself")
    bitfold.save(index, folder / "index")
    return usage, batch.seconds / N_QUERIES, single.seconds / 10


def open_job(folder: Path) -> Usage:
    load = bitfold.load
    with measuring() as usage:
        index = load(folder / "index", mmap=True)
    del index
    return usage


def metrics_job(n_codes: int) -> Usage:
    rng = np.random.default_rng(0)
    codes, y = rng.integers(256, size=(n_codes, 8), dtype=np.uint8), rng.integers(10, size=n_codes)
    summarize = bitfold.metrics.summarize
    with measuring(mapped=True) as usage:
        summarize(codes[:N_QUERIES], codes, y[:N_QUERIES], y)
    return usage


def fit_table(n_words: int | None, folder: Path, shrink: int) -> Iterator[Row]:
    """Dense rows, or text with `n_words` words."""
    seconds: dict[str, float] = {}
    for size in (2_000, 20_000, 200_000, 2_000_000):
        n_rows = max(size // shrink, 200)
        in_fresh_process(write_data, folder, n_rows, n_words and n_words // shrink)
        for method in METHODS:
            fit, whole, precision = in_fresh_process(
                fit_job, folder, method, ".npz" if n_words else ".npy"
            )
            growth, seconds[method] = fit.seconds / seconds.get(method, np.nan), fit.seconds
            row = {
                "Method": method,
                "Rows": f"{n_rows:,}",
                "Fit (s)": f"{fit.seconds:.2f}",
                "Over a tenth's": "" if np.isnan(growth) else f"{growth:.1f}",
                "With encoding (s)": f"{whole.seconds:.2f}",
                "Peak memory (MB)": f"{whole.peak_bytes / MB:,.0f}",
                "Precision at 100": f"{precision:.2f}",
            }
            limit = MAX_FIT_BYTES * max(size / 1e6, 1)
            if (method, size, n_words) == ("IsoMH", 200_000, None):
                limit = MAX_ISOMH_BYTES
            yield row, whole.peak_bytes <= limit and not growth > MAX_GROWTH


def mapped_table(folder: Path, shrink: int) -> Iterator[Row]:
    n_rows = 1_000_000 // shrink
    in_fresh_process(write_data, folder, n_rows, None)
    training = np.load(folder / "X.npy", mmap_mode="r")[:10_000]
    for method in METHODS:
        bitfold.save(
            getattr(bitfold, method)(n_bits=64, random_state=0).fit(training), folder / method
        )
        small, large = (
            in_fresh_process(encode_job, folder, method, n) for n in (n_rows // 10, n_rows)
        )
        row = {
            "Method": method,
            "Rows a second": f"{n_rows / large.seconds:,.0f}",
            f"Memory at {n_rows // 10:,} rows (MB)": f"{small.peak_bytes / MB:.0f}",
            f"At {n_rows:,} (MB)": f"{large.peak_bytes / MB:.0f}",
        }
        yield row, large.peak_bytes <= small.peak_bytes + MAX_FLAT_BYTES


def search_table(folder: Path, shrink: int) -> Iterator[Row]:
    for size in (1_000_000, 10_000_000, 100_000_000):
        usage, in_batch, alone = in_fresh_process(search_job, folder, size // shrink)
        opening = in_fresh_process(open_job, folder)
        ratio = usage.peak_bytes / (8 * (size // shrink))
        row = {
            "Codes": f"{size // shrink:,}",
            "A query in a batch (ms)": f"{1000 * in_batch:.2f}",
            "A query alone (ms)": f"{1000 * alone:.2f}",
            "Peak memory (MB)": f"{usage.peak_bytes / MB:,.0f}",
            "Over the codes' bytes": f"{ratio:.2f}",
            "Opening mapped": f"{1000 * opening.seconds:.0f} ms, {opening.peak_bytes / MB:.0f} MB",
        }
        is_within = ratio <= MAX_INDEX_RATIO and opening.peak_bytes <= MAX_FLAT_BYTES
        yield row, is_within if size == 100_000_000 else None


def metrics_table(folder: Path, shrink: int) -> Iterator[Row]:
    sizes = (1_000_000 // shrink, 10_000_000 // shrink)
    small, large = (in_fresh_process(metrics_job, size) for size in sizes)
    is_flat = large.peak_bytes <= small.peak_bytes + MAX_FLAT_BYTES
    for size, usage, is_within in zip(sizes, (small, large), (None, is_flat), strict=True):
        row = {"Codes": f"{size:,}", "Time (s)": f"{usage.seconds:.2f}"}
        yield row | {"Peak memory (MB)": f"{usage.peak_bytes / MB:.0f}"}, is_within


TABLES = {
    "fit": partial(fit_table, None),
    "text": partial(fit_table, 100_000),
    "mapped": mapped_table,
    "search": search_table,
    "metrics": metrics_table,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=list(TABLES))
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    n_missed = 0
    for name in args.tables:
        lines: list[str] = []
        with tempfile.TemporaryDirectory() as folder:
            for row, is_within in TABLES[name](Path(folder), args.shrink):
                row["Limit"] = (
                    "" if is_within is None or args.shrink > 1 else "met" if is_within else "MISSED"
                )
                n_missed += row["Limit"] == "MISSED"
                heading = [] if lines else [list(row), ["---"] * len(row)]
                for cells in (*heading, row.values()):
                    lines.append(table_line(cells))
                    print(lines[-1], flush=True)
        footer = f"\nMeasured on {hardware()}.\n"
        print(footer)
        if args.shrink == 1:
            write_block(REPORTS / "scale.md", name, "\n".join([*lines, footer]).strip())
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
