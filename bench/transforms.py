"""Times the transforms beside FFTW, ducc0, SciPy and the dense product, on one thread."""

import argparse
import ctypes
import resource
import sys
import weakref
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import ducc0
import numpy as np
import scipy.fft
from numpy.typing import NDArray
from threadpoolctl import threadpool_info, threadpool_limits
from timing import Timer, print_table, python_timer, race

Rows = NDArray[np.floating[Any]]

SIZES = [64, 128, 256, 512, 1024, 2048, 4096]
BATCH_BYTES = 512 * 1024


def aligned_rows(rows: int, size: int, dtype: str) -> Rows:
    """Random rows that start on a cache line, which every library here prefers."""
    length = rows * size * np.dtype(dtype).itemsize
    memory = np.empty(length + 64, np.uint8)
    start = -memory.ctypes.data % 64
    values: Rows = memory[start : start + length].view(dtype).reshape(rows, size)
    np.random.default_rng(size).standard_normal(dtype=values.dtype, out=values)
    return values


def batch(size: int, dtype: str, rows: int | None = None) -> tuple[Rows, Rows]:
    rows = rows or BATCH_BYTES // (size * np.dtype(dtype).itemsize)
    return aligned_rows(rows, size, dtype), aligned_rows(rows, size, dtype)


class Native:
    """The cases of native_cases.cpp."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        pointer, count, text = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
        for name, result, arguments in [
            ("case_create", pointer, [text, text, pointer, pointer, count, count, count]),
            ("case_seconds", ctypes.c_double, [pointer, count]),
            ("case_destroy", None, [pointer]),
            ("configure", text, [count]),
        ]:
            function = getattr(self.library, name)
            function.restype, function.argtypes = result, arguments
        self.target: str = self.library.configure(1).decode()

    def timer(self, kind: str, name: str, x: Rows, y: Rows) -> Timer:
        """It reads `x` and writes `y`, which must outlive it."""
        case = self.library.case_create(
            kind.encode(), name.encode(), x.ctypes.data, y.ctypes.data, *x.shape, x.itemsize
        )
        timer = partial(self.library.case_seconds, case)
        weakref.finalize(timer, self.library.case_destroy, case)
        return timer


def dct_row(native: Native, size: int, dtype: str) -> dict[str, object]:
    x, y = batch(size, dtype)
    # ducc0 advises these for rows that lie a multiple of 4096 bytes apart.
    padded_x, padded_y = ducc0.misc.make_noncritical(x), ducc0.misc.make_noncritical(y)
    timers = {
        "ours": native.timer("forward", "dct2", x, y),
        "FFTW": native.timer("fftw", "dct2", x, y),
        # The peers are spared the orthonormal scaling that ours applies.
        "ducc0": python_timer(lambda: ducc0.fft.dct(x, 2, axes=[1], out=y, nthreads=1)),
        "ducc0, padded": python_timer(
            lambda: ducc0.fft.dct(padded_x, 2, axes=[1], out=padded_y, nthreads=1)
        ),
        "SciPy": python_timer(lambda: scipy.fft.dct(x)),
    }
    timers["ours"](1)
    exact = scipy.fft.dct(x.astype(np.longdouble), norm="ortho")
    errors = [
        np.linalg.norm(rows - exact) / np.linalg.norm(exact)
        for rows in (y, scipy.fft.dct(x, norm="ortho"))
    ]
    result = race(timers)
    return {
        "N": size,
        "ns a row": f"{1e9 * result.median('ours') / len(x):.0f}",
        **{peer: result.ratio(peer, "ours") for peer in timers if peer != "ours"},
        "our error": f"{errors[0]:.1e}",
        "SciPy's": f"{errors[1]:.1e}",
    }


def butterfly_row(native: Native, size: int, dtype: str) -> dict[str, object]:
    x, y = batch(size, dtype, rows=min(128, 2 * BATCH_BYTES // (size * np.dtype(dtype).itemsize)))
    matrix = aligned_rows(size, size, dtype)
    result = race(
        {
            "dense": python_timer(lambda: np.matmul(x, matrix, out=y)),
            **{kind: native.timer(kind, "butterfly", x, y) for kind in ("forward", "both", "step")},
        }
    )
    return {
        "N": size,
        "rows": len(x),
        "ns a row": f"{1e9 * result.median('forward') / len(x):.0f}",
        "dense product": result.ratio("dense", "forward"),
        "forward + backward": result.ratio("both", "forward"),
        "with new weights": result.ratio("step", "forward"),
    }


def training_megabytes(path: str, rows: int, dtype: str) -> float:
    """What both passes add to the peak memory of a fresh process."""
    native = Native(path)
    x, y = batch(1024, dtype, rows)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    native.timer("both", "butterfly", x, y)(1)
    unit = 1 if sys.platform == "darwin" else 1024
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit / 1e6


def memory_row(path: str, rows: int, dtype: str) -> dict[str, object]:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        used = pool.submit(training_megabytes, path, rows, dtype).result()
    stored = rows * 1024 * 10 * np.dtype(dtype).itemsize / 1e6
    return {"rows": rows, "MB used": f"{used:.1f}", "MB to store each stage": f"{stored:.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the built native_cases module")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    options = parser.parse_args()
    dtype: str = options.dtype
    native = Native(options.library)
    threadpool_limits(1)
    blas = threadpool_info()[0]
    print(
        f"{dtype}, one thread. Ours: {native.target}. "
        f"ducc0 {ducc0.__version__}, SciPy {scipy.__version__}, "
        f"{blas['internal_api']} {blas['version']} ({blas.get('architecture')})."
    )
    print("A ratio is that column's time over our forward time: the median, and the quartiles.")
    memory = [memory_row(options.library, rows, dtype) for rows in (256, 4096, 65536)]
    print_table("DCT-II", [dct_row(native, size, dtype) for size in SIZES])
    print_table("A learned butterfly", [butterfly_row(native, size, dtype) for size in SIZES])
    print_table("Memory of forward + backward at N = 1024", memory)


if __name__ == "__main__":
    main()
