"""The four ways to learn a transform. Each releases the GIL and stops at Ctrl-C.

`progress=True` draws a bar; a function is called with a `Progress` instead.
"""

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import FLOAT64, as_count, as_numbers, as_rows, interleaved, is_dask
from ._moments import Moments
from ._progress import NativeCallback, Watcher, watching
from ._transform import Transform
from ._wiring import Wiring


def fit(
    x: ArrayLike,
    y: ArrayLike,
    wiring: str | Wiring = "auto",
    neuron: str = "auto",
    optimizer: str = "lbfgs",
    *,
    inverse: bool = False,
    held_out: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    progress: Watcher = False,
) -> Transform:
    """Learn the transform that takes each row of `x` to that row of `y`.

    There may be fewer rows than columns, and each output may have a scale of its own. The result's
    `report` gives the "held_out_error", and says whether it is a "poor_fit".

    Args:
        wiring: "auto" searches. Otherwise "butterfly", one of `Transform.known_names()`, or yours.
        neuron: "auto", "rotation", "tangent", "scaled" or "general".
        optimizer: "lbfgs" or "cg".
        inverse: Learn the map from `y` back to `x`, on the wiring's transpose.
        held_out: The share of the rows that is kept out of training; a fifth by default.
    """
    x, y = as_numbers(x, "x"), as_numbers(y, "y")
    is_complex = "c" in (x.dtype.kind, y.dtype.kind)
    if is_complex:
        if x.dtype.kind != "c":  # Real rows alone would leave the imaginary inputs untrained.
            x, y = (np.concatenate([rows, 1j * rows]) for rows in (x, y))
        x, y = interleaved(x), interleaved(y)
    x, y = as_rows(x, "x", FLOAT64), as_rows(y, "y", FLOAT64)
    if isinstance(wiring, str) and wiring != "auto":
        wiring = Wiring.named(wiring, x.shape[1] // _core.wires_per_point(wiring))
    with watching(progress) as callback:
        core = _core.fit(
            x,
            y,
            wiring=None if isinstance(wiring, str) else wiring._core,
            neuron=None if neuron == "auto" else neuron,
            optimizer=optimizer,
            inverse=bool(inverse),
            held_out=held_out,
            max_iterations=max_iterations,
            seed=seed,
            progress=callback,
        )
    return Transform._wrap(core, is_complex)


def factorize(
    matrix: ArrayLike,
    *,
    butterflies: int | None = None,
    stages: int | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    progress: Watcher = False,
) -> Transform:
    """Find a fast network whose `to_dense()` is near `matrix`, whatever its order, signs and gains.

    A matrix with no fast form is a result, not an error: the `report` gives the relative "error",
    and "fast_form" says whether that is within `tolerance`, 5% by default. The budget is
    `butterflies` or `stages`, and 2 N log2 N butterflies with neither.
    """
    matrix = as_numbers(matrix, "the matrix")
    is_complex = matrix.dtype.kind == "c"
    if is_complex:
        matrix = np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]])
    with watching(progress) as callback:
        core = _core.factorize(
            as_rows(matrix, "the matrix", FLOAT64),
            butterflies=butterflies,
            stages=stages,
            tolerance=tolerance,
            max_iterations=max_iterations,
            seed=seed,
            progress=callback,
        )
    return Transform._wrap(core, is_complex)


def diagonalize(
    matrix: ArrayLike,
    *,
    butterflies: int | None = None,
    stages: int | None = None,
    keep: int | None = None,
    shape: tuple[int, int] | None = None,
    max_iterations: int | None = None,
    progress: Watcher = False,
) -> Transform:
    """Find a fast orthogonal Q that leaves little off the diagonal of `Q @ matrix @ Q.T`.

    `matrix` is symmetric, and may be sparse. The diagonal ascends, so a graph's Laplacian gives a
    fast graph Fourier transform. The budget is as in `factorize`; `keep` and `shape` are as in
    `decorrelate`.
    """
    with watching(progress) as callback:
        core = _core.diagonalize(
            as_rows(matrix, "the matrix", FLOAT64),
            butterflies=butterflies,
            stages=stages,
            keep=keep,
            shape=shape,
            max_iterations=max_iterations,
            progress=callback,
        )
    return Transform._wrap(core)


def decorrelate(
    x: ArrayLike | Moments,
    stages: int | None = None,
    *,
    keep: int | None = None,
    shape: tuple[int, int] | None = None,
    noise_floor: float | None = None,
    dct_margin: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    progress: Watcher = False,
) -> Transform:
    """A fast PCA: an orthogonal transform with nearly uncorrelated outputs, by falling variance.

    It does not subtract the mean. Its `report` gives the coding gain beside PCA's and the DCT's.

    Args:
        x: Rows, their `Moments`, or a Dask array, whose rows stay where they are.
        stages: The budget; 2 ceil(log2 N) by default.
        keep: Keep only this many outputs, and only the butterflies that they need.
        shape: The height and width, if each row is a picture.
        noise_floor: The share of the mean variance that is added to each in the coding gain.
        dct_margin: The lead over the DCT, in dB, that a learned network needs; up to 0.5.
        seed: Chooses the rows that are set aside to judge the candidates.
    """
    with watching(progress) as callback:
        core = _core.decorrelate(
            gather_moments(x, seed, callback),
            stages=stages,
            keep=keep,
            shape=shape,
            noise_floor=noise_floor,
            dct_margin=dct_margin,
            max_iterations=max_iterations,
            progress=callback,
        )
    return Transform._wrap(core)


def gather_moments(
    x: ArrayLike | Moments, seed: int, callback: NativeCallback | None
) -> _core.Moments | _core.SplitMoments:
    """Where the rows are at hand, some are set aside."""
    if isinstance(x, Moments):
        return x._core
    if is_dask(x):
        return Moments.of(x)._core
    rows = as_rows(x, "x")
    split = _core.SplitMoments(rows.shape[1], as_count(seed, "the seed"))
    split.update(rows, callback)
    return split
