"""Runs a native transform along any axis of an array."""

import numpy as np

from . import _core
from ._arrays import Array, interleaved


def resized(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def apply_real(core: _core.Transform, x: Array, y: Array, axis: int, threads: int = 0) -> None:
    """`x` and `y` have one real type, and are the same array or do not overlap."""
    if core.apply(x, y, axis, threads):
        return
    rows = np.ascontiguousarray(np.moveaxis(x, axis, -1))
    target = np.moveaxis(y, axis, -1)
    if not core.apply(rows, target, x.ndim - 1, threads):
        result = np.empty(target.shape, y.dtype)
        core.apply(rows, result, x.ndim - 1, threads)
        target[...] = result


def apply_to_parts(core: _core.Transform, x: Array, y: Array, axis: int) -> None:
    """A real transform of complex numbers."""
    apply_real(core, interleaved(x[..., None]), interleaved(y[..., None]), axis)


def apply_complex(core: _core.Transform, x: Array, y: Array, axis: int) -> None:
    """A transform whose wires carry real and imaginary parts in turn."""
    if axis != x.ndim - 1:
        x, y = np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1)
    result = y if y.strides[-1] == y.itemsize else np.empty(y.shape, y.dtype)
    apply_real(core, interleaved(x), interleaved(result), x.ndim - 1)
    if result is not y:
        y[...] = result
