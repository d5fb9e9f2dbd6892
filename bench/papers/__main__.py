"""Rerun the experiments of both papers, and regenerate bench/reports/papers.md with its figures."""

import argparse
from collections.abc import Sequence

from bench.datasets import MissingData
from bench.papers import baselines, hsd, isomh
from bench.papers.report import Report
from bench.papers.runner import Runner, add_options

EXPERIMENTS = {
    "hsd-lengths": (hsd.measure_lengths, hsd.show_lengths),
    "hsd-edges": (hsd.measure_edges, hsd.show_edges),
    "hsd-sensitivity": (hsd.measure_sensitivity, hsd.show_sensitivity),
    "hsd-tuning": (hsd.measure_tuning, hsd.show_tuning),
    "isomh-curves": (isomh.measure_curves, isomh.show_curves),
    "isomh-pictures": (isomh.measure_pictures, isomh.show_pictures),
    "baselines": (baselines.measure, baselines.show),
    "hsd-times": (hsd.measure_times, hsd.show_times),
    "isomh-times": (isomh.measure_times, isomh.show_times),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.papers", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=EXPERIMENTS,
        default=list(EXPERIMENTS),
        metavar="NAME",
        help=f"some of: {', '.join(EXPERIMENTS)}",
    )
    add_options(parser)
    options = parser.parse_args(arguments)
    runner, report = Runner(options), Report("papers.md", options.output, options.quick)
    try:
        for name in options.only:
            measure, show = EXPERIMENTS[name]
            if options.methods is None:
                rows = measure(runner)
                report.csv(name, rows)
                show(rows, report)
            elif not name.endswith("times"):
                measure(runner)
    except MissingData as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
