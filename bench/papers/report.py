"""Writes CSV files, figures, and the tables that stand between markers in a report."""

import csv
import shutil
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from bench.pages import REPORTS, write_block
from bench.papers.runner import Rows


class Report:
    def __init__(self, page: str, output: Path, quick: bool) -> None:
        self.output, self.quick = output, quick
        self.page = (output if quick else REPORTS) / page
        (self.page.parent / "figures").mkdir(parents=True, exist_ok=True)
        output.mkdir(parents=True, exist_ok=True)
        if quick:
            shutil.copy(REPORTS / page, self.page)

    def csv(self, name: str, rows: Rows) -> None:
        """Numbers and text only. Curves go to a second file, with a line for each radius."""
        scalars = [{k: v for k, v in row.items() if np.isscalar(v)} for row in rows]
        with (self.output / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(k for row in scalars for k in row)))
            writer.writeheader()
            writer.writerows(scalars)
        points = [
            {key: row[key] for key in ("setting", "method", "bits", "seed")}
            | {"radius": radius, "precision": precision, "recall": recall}
            for row in rows
            for precision, recall, radius in zip(*row.get("pooled_curve", ()), strict=True)
        ]
        if points:
            self.csv(f"{name}-curves", points)

    def text(self, name: str, *blocks: str) -> None:
        """Print the blocks, and put them between ``<!-- name -->`` and ``<!-- end -->``."""
        body = "\n\n".join(blocks)
        print(f"{name}\n\n{body}\n", flush=True)
        write_block(self.page, name, body)

    def times(self, name: str, table: str) -> None:
        """A table of times, with the hardware unless they are the quick mode's."""
        if self.quick:
            return self.text(name, table)
        from bench.harness import hardware  # It needs the bench extra, which the tests do not.

        return self.text(name, table, f"One thread of {hardware()}.")

    def figure(self, name: str, figure: Figure) -> None:
        """A palette makes the file a third of the size."""
        picture = BytesIO()
        figure.savefig(picture, dpi=80)
        small = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
        small.save(self.page.parent / "figures" / f"{name}.png", optimize=True)


def where(rows: Rows, **wanted: Any) -> Rows:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def distinct(rows: Rows, key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def mean(rows: Rows, score: str = "precision_at_k", **wanted: Any) -> float:
    return float(np.mean([row[score] for row in where(rows, **wanted)]))


def panels(n_down: int, n_across: int) -> tuple[Figure, Any]:
    figure = Figure((4.2 * n_across, 3.5 * n_down), layout="constrained")
    return figure, figure.subplots(n_down, n_across, squeeze=False)
