"""Pictures of transforms and models, with matplotlib: `pip install 'orthonet[plot]'`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_rows
from ._moments import Moments, orthogonality
from ._transform import Transform

__all__ = ["basis", "correlations", "decision_regions", "energy", "training_curves"]


def _axes(ax: Axes | None) -> Axes:
    return ax or plt.subplots(layout="constrained")[1]


def _literal(text: object) -> str:
    """Users' names must not be read as mathematics, nor be hidden by a leading underscore."""
    return "\N{ZERO WIDTH SPACE}" * str(text).startswith("_") + str(text).replace("$", r"\$")


def basis(
    transform: Transform,
    count: int = 16,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The first `count` rows of the matrix: as curves or, given their `shape`, as pictures."""
    ax = _axes(ax)
    rows = transform.truncated(min(count, transform.shape[0])).to_dense().real
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    rows = rows / np.where(peaks > 0, peaks, 1)
    if shape is None:
        ax.plot((np.arange(len(rows))[:, None] - 0.45 * rows).T, color="C0", linewidth=1)
        ax.set(xlabel="input", ylabel="output", yticks=range(0, len(rows), 1 + len(rows) // 20))
        ax.invert_yaxis()
        return ax
    across = math.ceil(math.sqrt(len(rows)))
    height, width = shape[0] + 1, shape[1] + 1
    sheet = np.full((math.ceil(len(rows) / across) * height - 1, across * width - 1), np.nan)
    for index, row in enumerate(rows):
        top, left = index // across * height, index % across * width
        sheet[top : top + shape[0], left : left + shape[1]] = row.reshape(shape)
    ax.imshow(sheet, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
    ax.set_axis_off()
    return ax


def energy(
    x: ArrayLike | Moments,
    transforms: Transform | Mapping[str, Transform],
    ax: Axes | None = None,
) -> Axes:
    """The share of the variance in each transform's first outputs, against what those cost.

    The cost is the multiplications for one row. Exact PCA, as a dense product, is drawn beside.
    """
    ax = _axes(ax)
    covariance = (x if isinstance(x, Moments) else Moments.of(x)).covariance
    size, total = len(covariance), np.trace(covariance)
    if isinstance(transforms, Transform):
        transforms = {transforms.wiring.name: transforms}
    for name, transform in transforms.items():
        kept = np.cumsum(_core.transformed_diagonal(transform._core, covariance)) / total
        counts = np.unique(np.geomspace(1, len(kept), 24).round().astype(int))
        costs = [2 * transform.truncated(k).num_butterflies + k for k in counts]
        ax.plot(costs, kept[counts - 1], marker=".", label=_literal(name))
    best = np.cumsum(np.linalg.eigvalsh(covariance)[::-1]) / total
    ax.plot(size * np.arange(1, size + 1), best, "k--", label="exact PCA")
    ax.set(xscale="log", xlabel="multiplications for a row", ylabel="share of the variance kept")
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def correlations(features: ArrayLike | Moments, ax: Axes | None = None) -> Axes:
    """The features' correlation matrix, under both forms of the measure. Dead ones are grey."""
    ax = _axes(ax)
    moments = features if isinstance(features, Moments) else Moments.of(features)
    covariance = moments.covariance
    deviations = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
    colours = plt.get_cmap("RdBu_r").with_extremes(bad="0.7")
    image = ax.imshow(covariance / np.outer(deviations, deviations), cmap=colours, vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, label="correlation")
    measure = orthogonality(moments)
    title = f"measure {measure.covariance:.3f}; on correlations {measure.correlation:.3f}"
    ax.set(xlabel="feature", ylabel="feature", title=title)
    return ax


def training_curves(model: Any, ax: Axes | None = None) -> Axes:
    """The losses and the measure after each epoch, of a `Model` or a fitted estimator."""
    ax = _axes(ax)
    history = getattr(model, "model_", model).history
    epochs = np.arange(1, len(history["loss"]) + 1)
    right = ax.twinx()
    lines = [
        axes.plot(epochs, history[key], style, label=key.replace("_", " "))[0]
        for axes, key, style in [
            (ax, "loss", "C0"),
            (ax, "validation_loss", "C1"),
            (right, "measure", "C2--"),
            (right, "correlation_measure", "C2:"),
        ]
        if np.isfinite(history[key]).any()
    ]
    ax.set(xlabel="epoch", ylabel="loss")
    right.set(ylabel="measure", ylim=(0, 1))
    right.legend(handles=lines)
    return ax


def decision_regions(
    classifier: Any, X: Any, y: ArrayLike, ax: Axes | None = None, *, resolution: int = 300
) -> Axes:
    """What a classifier of two numbers predicts everywhere, under the points `X` of labels `y`."""
    points = as_rows(X, "X")
    if points.shape[1] != 2:
        raise ValueError(f"X must have 2 columns, not {points.shape[1]}")
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    sides = np.linspace(low - (high - low) / 20, high + (high - low) / 20, resolution).T
    grid = np.stack(np.meshgrid(*sides), axis=-1)
    predicted = classifier.predict(grid.reshape(-1, 2)).reshape(resolution, resolution)
    ax = draw_regions(grid, predicted, points, np.asarray(y), _axes(ax))
    if hasattr(X, "columns"):
        ax.set(xlabel=_literal(X.columns[0]), ylabel=_literal(X.columns[1]))
    return ax


def draw_regions(grid: Array, predicted: Array, points: Array, labels: Array, ax: Axes) -> Axes:
    """The same from predictions that are at hand, for a `grid` of the shape (rows, columns, 2)."""
    classes = np.union1d(predicted, labels)
    colours = [f"C{index % 10}" for index in range(len(classes))]
    ax.imshow(
        np.searchsorted(classes, predicted),
        extent=(grid[0, 0, 0], grid[-1, -1, 0], grid[0, 0, 1], grid[-1, -1, 1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.25,
    )
    for label, colour in zip(classes, colours, strict=True):
        x, y = points[labels == label].T
        ax.scatter(x, y, s=6, color=colour, label=_literal(label))
    ax.legend(markerscale=2)
    return ax
