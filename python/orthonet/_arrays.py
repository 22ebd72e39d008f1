"""Brings users' arrays into the forms that the native module takes, copying only if it must."""

import operator
from collections.abc import Sequence
from os import PathLike
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Path: TypeAlias = str | PathLike[str]
Report: TypeAlias = dict[str, Any]
Size: TypeAlias = int | Sequence[int]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_COMPUTED_AS: dict[str, np.dtype[Any]] = {
    **dict.fromkeys("ef", FLOAT32),
    **dict.fromkeys("dg?" + np.typecodes["AllInteger"], FLOAT64),
    "F": np.dtype(np.complex64),
    **dict.fromkeys("DG", np.dtype(np.complex128)),
}


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An aligned array of single or double precision, real or complex."""
    if type(values) is np.ndarray:
        array = values
    elif isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise ValueError(f"{name} has masked entries; fill them first")
    else:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    dtype = _COMPUTED_AS.get(array.dtype.char)
    if dtype is None:
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return array if array.dtype == dtype and array.flags.aligned else array.astype(dtype)


def as_real(values: ArrayLike, name: str) -> Array:
    array = as_numbers(values, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, not {array.dtype}")
    return array


def as_flat(values: ArrayLike | None, name: str) -> Array:
    """Contiguous doubles; None gives none."""
    return np.ascontiguousarray(as_real(() if values is None else values, name), FLOAT64).ravel()


def as_rows(values: ArrayLike, name: str, dtype: np.dtype[Any] | None = None) -> Array:
    """A real matrix whose rows are contiguous and in order."""
    array = as_real(values, name)
    if array.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, not the shape {array.shape}")
    row_step, column_step = array.strides
    if column_step == array.itemsize and row_step >= array.shape[1] * array.itemsize:
        return np.asarray(array, dtype)
    return np.ascontiguousarray(array, dtype)


def as_count(value: SupportsIndex, name: str) -> int:
    count = operator.index(value)
    if not 0 <= count < 2**64:
        raise ValueError(f"{name} cannot be {count}")
    return count


def as_grid(size: Size) -> tuple[int, int]:
    """The rows and columns of a size or a shape."""
    sides = [as_count(side, "the size") for side in np.atleast_1d(size)]
    if len(sides) not in (1, 2):
        raise ValueError(f"a size is one number or two, not {size}")
    return (1, sides[0]) if len(sides) == 1 else (sides[0], sides[1])


def interleaved(values: Array) -> Array:
    """The real and imaginary parts in turn along the last axis: a view, if that is contiguous."""
    if values.dtype.kind != "c":
        values = values.astype(np.result_type(values, np.complex64), order="C")
    elif values.shape[-1] != 1 and values.strides[-1] != values.itemsize:
        values = values.copy()
    return values.view(values.real.dtype)


def is_dask(values: object) -> bool:
    return hasattr(values, "__dask_graph__") and hasattr(values, "rechunk")
