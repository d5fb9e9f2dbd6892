"""The speed comparisons as tables and a chart."""

from dataclasses import dataclass
from importlib.metadata import version

from bench.harness import Timing, areas, hardware
from bench.pages import REPORTS, read_block, table, table_line, write_block

PAGE = REPORTS / "speed.md"
HEADER = ("Work", "bitfold", "Fastest peer", "Its time", "Ratio", "Target", "Two threads")
MISSED = ", missed"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


@dataclass(frozen=True)
class Row:
    area: str
    name: str
    target: float
    timing: Timing

    @property
    def met(self) -> bool:
        return self.timing.theirs / self.timing.ours >= self.target

    def cells(self) -> tuple[str, ...]:
        t = self.timing
        return (
            self.name,
            duration(t.ours),
            t.peer,
            duration(t.theirs),
            f"{t.theirs / t.ours:.2f}",
            f"{self.target:g}{'' if self.met else MISSED}",
            f"{t.ours / t.two_threads:.2f}" if t.two_threads else "",
        )

    def markdown(self) -> str:
        return table_line(self.cells())


def machine() -> str:
    peers = ("faiss-cpu", "scikit-learn", "scipy", "numpy", "pynndescent", "rabitqlib", "hnswlib")
    return f"{hardware()}; {', '.join(f'{name} {version(name)}' for name in peers)}."


def summary(rows: list[Row]) -> str:
    tally = f"{sum(row.met for row in rows)} of {len(rows)} targets met."
    return "\n\n".join([table(HEADER, map(Row.cells, rows)), machine(), tally])


def write_docs(rows: list[Row]) -> None:
    """Replace the tables of the areas that ran, and draw the chart from all the page's tables."""
    for area in {row.area for row in rows}:
        measured = table(HEADER, (row.cells() for row in rows if row.area == area))
        write_block(PAGE, area, f"{measured}\n\n{machine()}")
    lines = [line for area in areas() for line in read_block(PAGE, area).splitlines()[2:]]
    draw_chart([line[2:].split(" | ") for line in lines if line.startswith("|")])


def draw_chart(lines: list[list[str]]) -> None:
    """One bar for each work whose target is more than keeping up."""
    from matplotlib.figure import Figure

    bars = [(c[0], float(c[4]), float(c[5].removesuffix(MISSED))) for c in lines]
    names, ratios, targets = zip(*(bar for bar in bars if bar[2] > 1), strict=True)
    figure = Figure(figsize=(9, 1.2 + 0.19 * len(names)), layout="constrained")
    axes = figure.subplots()
    places = range(len(names))
    colours = ["tab:blue" if r >= t else "tab:orange" for r, t in zip(ratios, targets, strict=True)]
    drawn = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(drawn, [f"{ratio:.3g}" for ratio in ratios], padding=6, fontsize=7)
    axes.plot(targets, places, "k|", label="target (orange bars miss it)")
    axes.set(xscale="log", ylim=(len(names), -1), xlabel="times faster than the fastest peer")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50], map(str, ticks))
    axes.set_yticks(places, names, fontsize=8)
    axes.set_xlim(min(1, *ratios) / 1.6, 1.6 * max(ratios))
    figure.legend(loc="outside upper right", fontsize=8)
    figure.savefig(REPORTS / "figures" / "speed.png", dpi=90)
