"""Time bitfold beside its peers, check that the answers agree, and print the ratios."""

import argparse
import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from unittest import mock

import bitfold
from bench import speed_report
from bench.datasets import MissingData
from bench.harness import areas, cases_of, measure
from bench.speed_report import Row


def run_area(area: str, pattern: str, budget: float) -> list[Row]:
    rows = []
    for case in cases_of(area):
        if not re.search(pattern, f"{area}: {case.name}"):
            continue
        try:
            rows.append(Row(area, case.name, case.target, measure(case, budget)))
        except MissingData as reason:
            print(f"skipped {case.name}: {reason}", file=sys.stderr)
        else:
            print(rows[-1].markdown(), file=sys.stderr, flush=True)
    return rows


def environments() -> list[dict[str, str]]:
    """The settings to try. OPENBLAS_CORETYPE helps some peers, and slows others."""
    given = dict(os.environ)
    if bitfold.simd() == "avx2":
        given |= {"FAISS_SIMD_LEVEL": "AVX2", "FAISS_OPT_LEVEL": "avx2"}
    plain = {k: v for k, v in given.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return [given] if plain == given else [given, plain]


def run_apart(area: str, pattern: str, budget: float, environment: dict[str, str]) -> list[Row]:
    """Libraries read their settings as they load, so each area gets a new process."""
    spawn = multiprocessing.get_context("spawn")
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        ProcessPoolExecutor(1, spawn) as pool,
    ):
        return pool.submit(run_area, area, pattern, budget).result()


def best_of(runs: tuple[Row, ...]) -> Row:
    """Our best run beside the peers' best."""
    ours = min(runs, key=lambda row: row.timing.ours)
    theirs = min((row.timing for row in runs), key=lambda timing: timing.theirs)
    return replace(ours, timing=replace(ours.timing, peer=theirs.peer, theirs=theirs.theirs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(areas())}; by default all")
    parser.add_argument("-k", default="", help="only cases whose 'area: name' match this regex")
    parser.add_argument("--budget", type=float, default=1.0, help="seconds of repeats for a call")
    parser.add_argument("--write", action="store_true", help="update bench/reports/speed.md")
    options = parser.parse_args()
    if options.write and options.k:
        parser.error("--write replaces whole areas, so it does not go with -k")
    rows = []
    for area in options.areas or areas():
        runs = [run_apart(area, options.k, options.budget, env) for env in environments()]
        rows += map(best_of, zip(*runs, strict=True))
    print(speed_report.summary(rows))
    if options.write:
        speed_report.write_docs(rows)


if __name__ == "__main__":
    main()
