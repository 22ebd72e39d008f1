"""The cases of native_cases.cpp, and the arrays that they work on."""

import ctypes
import weakref
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from timing import Timer

Rows = NDArray[np.floating[Any]]

BUILD = Path(__file__).parents[1] / "build" / "release"
BATCH_BYTES = 256 * 1024
"""With its output, such a batch fits in the second-level cache."""


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(BUILD / "bench" / "native_cases.so")
    pointer, count, text = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
    for name, result, arguments in [
        ("case_create", pointer, [text, text, pointer, pointer, count, count, count]),
        ("case_seconds", ctypes.c_double, [pointer, count]),
        ("case_destroy", None, [pointer]),
        ("configure", text, [count]),
    ]:
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def target() -> str:
    """The instruction set of our kernels."""
    return str(library().configure(1).decode())


def native_timer(kind: str, name: str, x: Rows, y: Rows, threads: int = 1) -> Timer:
    """It reads `x` and writes `y`."""
    case = library().case_create(
        kind.encode(), name.encode(), x.ctypes.data, y.ctypes.data, *x.shape, x.itemsize
    )

    def timer(calls: int, _kept: object = (x, y)) -> float:
        library().configure(threads)
        return float(library().case_seconds(case, calls))

    weakref.finalize(timer, partial(library().case_destroy, case))
    return timer


def aligned_rows(rows: int, size: int, dtype: str = "float32") -> Rows:
    """Random rows that start on a cache line, which every library here prefers."""
    length = rows * size * np.dtype(dtype).itemsize
    memory = np.empty(length + 64, np.uint8)
    start = -memory.ctypes.data % 64
    values: Rows = memory[start : start + length].view(dtype).reshape(rows, size)
    np.random.default_rng(size).standard_normal(dtype=values.dtype, out=values)
    return values


def batch(size: int, dtype: str = "float32", rows: int | None = None) -> tuple[Rows, Rows]:
    """Inputs, and room for their outputs."""
    rows = rows or max(1, BATCH_BYTES // (size * np.dtype(dtype).itemsize))
    return aligned_rows(rows, size, dtype), aligned_rows(rows, size, dtype)
