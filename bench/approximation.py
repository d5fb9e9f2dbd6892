"""What landmarks, approximate neighbours and sampling cost IsoMH and DiffusionHash on all of MNIST.

Run as ``python -m bench.approximation``. It takes a few minutes, and rewrites the table in
bench/reports/quality.md.
"""

import argparse
import sys

import numpy as np

from bench.datasets import data_file
from bench.pages import REPORTS, table, write_block
from bitfold import DiffusionHash, IsoMH, evaluate

SCORES = {"precision_at_k": "Precision at 100", "mean_average_precision": "mAP"}
# Every row as a landmark would take 19 GB, so four times the default stands in for that.
HASHERS = {
    "IsoMH(exact=True, n_landmarks=4096)": IsoMH(exact=True, n_landmarks=4096),
    "IsoMH()": IsoMH(),
    "IsoMH(max_samples=35_000)": IsoMH(max_samples=35_000),
    "DiffusionHash(exact=True)": DiffusionHash(exact=True),
    "DiffusionHash()": DiffusionHash(),
    "DiffusionHash(max_samples=35_000)": DiffusionHash(max_samples=35_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="the number of splits")
    seeds = range(parser.parse_args().seeds)
    with np.load(data_file("mnist.npz")) as arrays:
        X, y = arrays["X"], arrays["y"]
    lines = []
    for name, hasher in HASHERS.items():
        rows = evaluate({name: hasher}, X, y, seeds=seeds, exact=False, verbose=sys.stderr.isatty())
        lines.append(
            [f"`{name}`", *(f"{np.mean([row[key] for row in rows]):.3f}" for key in SCORES)]
        )
    text = table(["Hasher", *SCORES.values()], lines)
    text = f"All of MNIST, 32 bits, the mean of {len(seeds)} splits.\n\n{text}"
    print(text)
    write_block(REPORTS / "quality.md", "approximation", text)


if __name__ == "__main__":
    main()
