"""Draw Figures 5 to 19 of Münzel's paper from what `orthonet reproduce features` wrote.

    python bench/figures.py FOLDER

The pictures go into FOLDER. It needs pandas, matplotlib and the orthonet package. Every band is a
95% confidence interval of the mean.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from orthonet.plot import draw_regions

LABELS = {
    "accuracy": "accuracy",
    "measure": "the paper's measure",
    "correlation_measure": "the measure on correlations",
    "effective_rank": "effective rank",
    "featurewise_accuracy": "accuracy, feature by feature",
}
SWEEPS = {"features": 6, "dimensions": 8, "classes": 10, "clusters": 12}
RATES = {0.05: 14, 0.1: 16, 0.01: 18}


def band(ax: Axes, rows: Any, x: str, y: str, label: str | None = None) -> None:
    (line,) = ax.plot(rows[x], rows[y], label=label)
    ax.fill_between(rows[x], rows[f"{y}_low"], rows[f"{y}_high"], color=line.get_color(), alpha=0.2)
    ax.set(xlabel=x, ylabel=LABELS.get(y, y))
    ax.grid(alpha=0.3)


def curves(ax: Axes, rows: Any, y: str) -> None:
    for (form, weight), curve in rows.groupby(["form", "w"], sort=False):
        suffix = " on correlations" if form == "correlation" else ""
        band(ax, curve, "epoch", y, f"w = {weight:g}{suffix}")


def legend_below(ax: Axes) -> None:
    handles, labels = ax.get_legend_handles_labels()
    plt.figlegend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def regions(ax: Axes, folder: Path) -> None:
    grid, points = pd.read_csv(folder / "regions.csv"), pd.read_csv(folder / "clusters.csv")
    shape = grid["y"].nunique(), grid["x"].nunique()
    draw_regions(
        grid[["x", "y"]].to_numpy().reshape(*shape, 2),
        grid["class"].to_numpy().reshape(shape),
        points[["x", "y"]].to_numpy(),
        points["class"].to_numpy(),
        ax,
    ).legend([], frameon=False)


def spectrum(ax: Axes, rows: Any) -> None:
    for epoch, curve in rows.groupby("epoch"):
        ax.semilogy(curve["rank"], curve["eigenvalue"], label=f"epoch {epoch}")
    ax.set(xlabel="rank", ylabel="eigenvalue, at w = 0", ylim=(1e-3, None))
    ax.legend(fontsize="small", ncols=2, loc="lower left")


def panels(rows: int, columns: int) -> Any:
    size = 3.8 * columns, 3.2 * rows
    return plt.subplots(rows, columns, figsize=size, layout="constrained")[1]


def save(path: Path) -> None:
    plt.savefig(path, dpi=90)
    plt.close()
    print(path)


def draw_clusters(folder: Path) -> None:
    ax = panels(1, 1)
    regions(ax, folder)
    ax.set_title("Figure 5")
    save(folder / "figure-5.png")

    sweeps = pd.read_csv(folder / "sweeps.csv")
    for column, (name, number) in zip(panels(2, 4).T, SWEEPS.items(), strict=True):
        rows = sweeps[sweeps["parameter"] == name].rename(columns={"value": name})
        for offset, y in enumerate(["measure", "accuracy"]):
            band(column[offset], rows, name, y)
            column[offset].set_title(f"Figure {number + offset}")
    save(folder / "figures-6-13.png")

    runs = pd.read_csv(folder / "curves.csv")
    for column, (rate, number) in zip(panels(2, 3).T, RATES.items(), strict=True):
        for offset, y in enumerate(["accuracy", "measure"]):
            curves(column[offset], runs[runs["learning_rate"] == rate], y)
            column[offset].set_title(f"Figure {number + offset}: learning rate {rate}")
    legend_below(column[0])
    save(folder / "figures-14-19.png")

    left, middle, right = panels(1, 3)
    regions(left, folder)
    left.set_title("Four classes of five clusters")
    middle.set_title("The reward raises the measure")
    right.set_title("and leaves the accuracy")
    curves(middle, runs[runs["learning_rate"] == 0.1], "measure")
    curves(right, runs[runs["learning_rate"] == 0.1], "accuracy")
    right.legend(loc="lower right")
    save(folder / "overview.png")


def draw_mnist(folder: Path) -> None:
    runs = pd.read_csv(folder / "mnist-curves.csv")
    *axes, last = panels(2, 3).flat
    shown = "measure", "correlation_measure", "effective_rank", "accuracy", "featurewise_accuracy"
    for ax, y in zip(axes, shown, strict=True):
        curves(ax, runs[runs["epoch"] > 0] if "accuracy" in y else runs, y)
    spectrum(last, pd.read_csv(folder / "mnist-spectrum.csv").query("w == 0"))
    legend_below(axes[0])
    save(folder / "mnist.png")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    draw_clusters(folder)
    if (folder / "mnist-curves.csv").exists():
        draw_mnist(folder)


if __name__ == "__main__":
    main()
