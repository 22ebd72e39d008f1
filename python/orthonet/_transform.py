from __future__ import annotations

import math
import os
import re
from typing import Any, overload

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Array, Path, Report, Size, as_count, as_flat, as_grid, as_numbers, is_dask
from ._axes import apply_complex, apply_real, apply_to_parts, resized
from ._wiring import Wiring


class Transform:
    """A fast linear map: `t(x) == x @ t.to_dense().T`, and `t @ x == t.to_dense() @ x`.

    Most come from `known`, `random`, `fit`, `factorize`, `diagonalize`, `decorrelate` or `load`.
    The constructor puts your own `weights` on a wiring; without them, each trainable block is the
    identity. A transform never changes, and may be used from many threads at once.
    """

    # Makes `array @ transform` call __rmatmul__, rather than build the dense matrix.
    __array_ufunc__ = None

    def __init__(
        self,
        wiring: Wiring,
        weights: ArrayLike | None = None,
        *,
        neuron: str = "rotation",
        input_gains: ArrayLike | None = None,
        output_gains: ArrayLike | None = None,
    ) -> None:
        if weights is None:
            weights = _core.Transform.untrained(wiring._core, neuron).weights()
        gains = as_flat(input_gains, "input_gains"), as_flat(output_gains, "output_gains")
        self._adopt(_core.Transform.make(wiring._core, neuron, as_flat(weights, "weights"), *gains))

    def _adopt(self, core: _core.Transform) -> None:
        self._core = core
        self._is_complex: bool = core.report().get("complex", False)
        self._wires_per_point = 2 if self._is_complex else 1
        self._inputs = core.num_inputs // self._wires_per_point
        self._outputs = core.num_outputs // self._wires_per_point
        self._inverse: Transform | None = None
        self._adjoint: Transform | None = None
        self._transpose: Transform | None = None

    @classmethod
    def _wrap(cls, core: _core.Transform, is_complex: bool = False) -> Transform:
        transform = cls.__new__(cls)
        transform._adopt(core.as_complex() if is_complex else core)
        return transform

    @classmethod
    def known(cls, name: str, size: Size) -> Transform:
        """One of `known_names()`, orthonormal as with SciPy's `norm="ortho"`.

        `size` is a power of two, or a shape such as `(8, 8)` for both axes of an image.
        """
        return cls._wrap(_core.Transform.known(name, *as_grid(size)))

    @staticmethod
    def known_names() -> list[str]:
        return _core.known_names()

    @classmethod
    def random(cls, size: int, seed: int = 0) -> Transform:
        """A seeded rotation of any size, which spreads a vector as a dense random one would."""
        size, seed = as_count(size, "the size"), as_count(seed, "the seed")
        return cls._wrap(_core.Transform.random(size, seed, 0))

    def __call__(
        self, x: ArrayLike, out: Array | None = None, *, axis: int | tuple[int, ...] = -1
    ) -> Array:
        """Transform `x` along `axis`, or along several axes taken as one, such as an image's two.

        Single precision stays single, and all else is computed in double. `out` may overlap `x`.
        A Dask array gives a Dask array.
        """
        if isinstance(axis, tuple):
            return self._apply_to_axes(as_numbers(x, "x"), out, axis)
        if type(x) is not np.ndarray and out is None and is_dask(x):
            blocks: Array = self._apply_to_blocks(x, axis)
            return blocks
        x = as_numbers(x, "x")
        if not -x.ndim <= axis < x.ndim:
            raise AxisError(axis, x.ndim)
        axis %= x.ndim
        shape = x.shape
        if shape[axis] != self._inputs:
            raise ValueError(
                f"the transform takes {self._inputs} inputs, but axis {axis} of x, "
                f"whose shape is {shape}, has {shape[axis]}"
            )
        if self._outputs != self._inputs:
            shape = resized(shape, axis, self._outputs)
        dtype = np.result_type(x, np.complex64) if self._is_complex else x.dtype

        if out is None:
            y = np.empty(shape, dtype, "F" if x.flags.fnc else "C")
        else:
            _require_output(out, shape, dtype)
            y = out if out.dtype == dtype and out.flags.aligned else np.empty(shape, dtype)
            if x is not y and np.may_share_memory(x, y):
                x = x.copy()
        if self._is_complex:
            apply_complex(self._core, x, y, axis)
        elif dtype.kind == "c":
            apply_to_parts(self._core, x, y, axis)
        else:
            apply_real(self._core, x, y, axis)
        if out is None or out is y:
            return y
        out[...] = y
        return out

    def _apply_to_axes(self, x: Array, out: Array | None, axes: tuple[int, ...]) -> Array:
        last = range(-len(axes), 0)
        moved = np.moveaxis(x, axes, last)
        rest, sides = moved.shape[: -len(axes)], moved.shape[-len(axes) :]
        grid = re.search(r" (\d+)x(\d+)$", self._core.wiring.name)
        if grid and len(sides) == 2 and sides != (int(grid[1]), int(grid[2])):
            raise ValueError(f"the transform is for{grid[0]}, but those axes of x are {sides}")
        y = self(moved.reshape(*rest, math.prod(sides)))
        if self._outputs == self._inputs:
            y = np.moveaxis(y.reshape(moved.shape), last, axes)
        if out is None:
            return y
        _require_output(out, y.shape, y.dtype)
        out[...] = y
        return out

    def _apply_to_blocks(self, x: Any, axis: int) -> Any:
        empty = self(np.empty((0, x.shape[axis]), x.dtype))
        axis %= x.ndim
        chunks = (*x.chunks[:axis], (self._outputs,), *x.chunks[axis + 1 :])
        return x.rechunk({axis: -1}).map_blocks(self, axis=axis, chunks=chunks, dtype=empty.dtype)

    @overload
    def inverse(self) -> Transform: ...
    @overload
    def inverse(
        self, y: ArrayLike, out: Array | None = None, *, axis: int | tuple[int, ...] = -1
    ) -> Array: ...
    def inverse(
        self,
        y: ArrayLike | None = None,
        out: Array | None = None,
        *,
        axis: int | tuple[int, ...] = -1,
    ) -> Array | Transform:
        """Undo the transform of `y` or, given nothing, return the inverse as a transform.

        An orthogonal transform that keeps only some outputs takes the others as zeros. If there is
        no inverse, the ValueError names the block or the gain at fault.
        """
        if self._inverse is None:
            self._inverse = self._wrap(self._core.inverse(), self._is_complex)
        return self._inverse if y is None else self._inverse(y, out, axis=axis)

    @property
    def H(self) -> Transform:
        """The conjugate transpose."""
        if self._adjoint is None:
            self._adjoint = self._wrap(self._core.transposed(), self._is_complex)
        return self._adjoint

    @property
    def T(self) -> Transform:
        """The transpose."""
        if self._transpose is None:
            self._transpose = self.H._conjugated() if self._is_complex else self.H
        return self._transpose

    def _conjugated(self) -> Transform:
        gains = [np.resize([1, -1], len(g)) * g for g in (self.input_gains, self.output_gains)]
        core = _core.Transform.make(self._core.wiring, self.neuron, self.weights, *gains)
        return self._wrap(core, True)

    def truncated(self, count: int) -> Transform:
        """The first `count` outputs, without the butterflies that they do not need."""
        wires = as_count(count, "the count") * self._wires_per_point
        return self._wrap(self._core.truncated(wires), self._is_complex)

    @overload
    def __matmul__(self, other: Transform) -> Transform: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    def __matmul__(self, other: Transform | ArrayLike) -> Transform | Array:
        if not isinstance(other, Transform):
            return self(other, axis=-1 if np.ndim(other) == 1 else -2)
        if self._is_complex != other._is_complex:
            raise TypeError("a complex and a real transform do not compose; apply them in turn")
        return self._wrap(other._core.then(self._core), self._is_complex)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return self.T(other)

    def to_dense(self) -> Array:
        """The matrix, with a row for each output and a column for each input.

        A learned complex transform is a real network on the parts. It is complex-linear only as far
        as its fit is exact, and this is its matrix for real inputs.
        """
        matrix = self._core.to_dense()
        return matrix[::2, ::2] + 1j * matrix[1::2, ::2] if self._is_complex else matrix

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a transform holds no matrix, so there is none to share")
        return np.asarray(self.to_dense(), dtype)

    # With `shape` and `dtype`, these are what scipy.sparse.linalg.aslinearoperator looks for.
    def matvec(self, x: ArrayLike) -> Array:
        return self(x, axis=0)

    def rmatvec(self, y: ArrayLike) -> Array:
        return self.H(y, axis=0)

    matmat, rmatmat = matvec, rmatvec

    @property
    def shape(self) -> tuple[int, int]:
        """Of the matrix: outputs, then inputs."""
        return self._outputs, self._inputs

    @property
    def size(self) -> int:
        """The number of inputs."""
        return self._inputs

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the matrix."""
        return np.dtype(np.complex128 if self._is_complex else np.float64)

    @property
    def wiring(self) -> Wiring:
        return Wiring._wrap(self._core.wiring)

    @property
    def neuron(self) -> str:
        return self._core.neuron

    @property
    def weights(self) -> Array:
        """Those of each trainable butterfly in turn, read-only."""
        return _read_only(self._core.weights())

    @property
    def input_gains(self) -> Array:
        return _gains_or_ones(self._core.input_gains(), self._core.num_inputs)

    @property
    def output_gains(self) -> Array:
        return _gains_or_ones(self._core.output_gains(), self._core.num_outputs)

    @property
    def num_butterflies(self) -> int:
        return self._core.wiring.num_butterflies

    @property
    def is_orthogonal(self) -> bool:
        """Whether the structure shows the matrix to have orthonormal rows or columns."""
        return self._core.is_orthogonal()

    @property
    def report(self) -> Report:
        """What the job that made this transform found, such as its error and its verdict."""
        return self._core.report()

    def to_svg(self) -> str:
        """The flow graph, as an SVG document."""
        return self._core.to_svg()

    def save(self, path: Path) -> None:
        """Write the .safetensors file that `load` and the orthonet program read."""
        self._core.save(os.fspath(path))

    def export(
        self, path: Path, *, name: str = "", arithmetic: str = "float", unroll: bool | None = None
    ) -> Report:
        """Write C99 to `path`, which ends in ".c", and its header beside it. Return the costs.

        Args:
            name: Starts the C names, as in `name_forward`; by default the file's.
            arithmetic: "float", "q15", "q31", or "lossless" for integers that invert exactly.
            unroll: Write out each butterfly, rather than loop over a table; by default if few.
        """
        return _core.export_c(self._core, os.fspath(path), name, arithmetic, unroll)

    def __getstate__(self) -> bytes:
        return self._core.serialize()

    def __setstate__(self, state: bytes) -> None:
        self._adopt(_core.parse(state))

    def __repr__(self) -> str:
        wiring = self._core.wiring
        facts = [
            f"{self._inputs} -> {self._outputs}" + (" complex" if self._is_complex else ""),
            f"{wiring.num_butterflies} butterflies in {wiring.num_stages} stages",
            f"{len(self.weights)} {self.neuron} weights",
            *(["orthogonal"] if self.is_orthogonal else []),
        ]
        verdict = self.report.get("verdict")
        return f"<Transform {wiring.name}: {', '.join(facts)}{f'. {verdict}' if verdict else ''}>"


def _require_output(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {shape}")
    if out.dtype != dtype and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"out holds {out.dtype}, but the result is {dtype}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def _read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values


def _gains_or_ones(gains: Array, count: int) -> Array:
    return _read_only(gains if len(gains) else np.ones(count))
