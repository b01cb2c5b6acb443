"""Draws each family's speed from the output of `weft bench --json`."""

import argparse
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from results import Family, mean_ratio, read

TITLES = {
    "small-batched": "Batches of small matrices",
    "f32-fast": "f32 with precision=fast",
    "ragged": "16 bits, odd sizes",
    "f32": "f32, full accuracy",
    "grouped": "Mixtures of experts",
    "complex": "c32",
    "tall": "Tall and thin",
    "vector": "Vectors and gemv",
    "8-bit": "fp8 and int8",
    "decode": "Up to 128 rows",
    "fused": "16 bits, fused epilogue",
    "dense": "16 bits, large and aligned",
    "at-limit": "f64, c64, tf32, aligned batches",
}
MEAN, ROW, SWEEP = "#8ab6e0", "#123c69", "#d9660b"


def draw(families: dict[str, Family], title: str) -> Figure:
    means = {name: mean for name, family in families.items() if (mean := mean_ratio(family.listed))}
    if not means:
        raise SystemExit("no listed row has a time for the vendor")
    names = sorted(means, key=means.__getitem__)
    figure = Figure(figsize=(8.5, 1.5 + 0.32 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        range(len(names)), [means[name] - 1 for name in names], 0.7, 1, color=MEAN, label="Geometric mean"
    )
    rows = [(row.ratio, y) for y, name in enumerate(names) for row in families[name].listed if row.ratio]
    axes.plot(*zip(*rows, strict=True), "o", color=ROW, markersize=3, label="Each listed problem")
    sweeps = [(mean, y) for y, name in enumerate(names) if (mean := mean_ratio(families[name].swept))]
    if sweeps:
        axes.plot(*zip(*sweeps, strict=True), "|", color=SWEEP, ms=15, mew=2, label="Mean of random problems")

    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    ticks = [tick for tick in (0.2, 0.5, 1, 1.5, 2, 3, 5, 10, 20, 50) if tick <= axes.get_xlim()[1]]
    axes.set_xticks([tick for tick in ticks if tick >= axes.get_xlim()[0]])
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(names)), [f"{TITLES.get(name, name)}   {means[name]:.2f}x" for name in names])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", alpha=0.25)
    axes.set(title=title, axisbelow=True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.legend(loc="lower right", framealpha=1)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    parser.add_argument("--title", default="The vendor's time over weft's")
    parser.add_argument("--all", action="store_true", help="also draw families that have no title here")
    options = parser.parse_args()
    families = {
        name: family for name, family in read(options.results).items() if options.all or name in TITLES
    }
    # Text stays text, and the same results give the same file.
    matplotlib.rcParams.update({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "weft"})
    draw(families, options.title).savefig(options.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
