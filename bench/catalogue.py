"""The known transforms in C++, beside FFTW, ducc0, SciPy, FFHT and the dense product."""

import statistics
from collections.abc import Callable
from functools import partial

import ducc0
import fht_cpu
import numpy as np
import scipy.fft

from native import Rows, aligned_rows, batch, native_timer
from timing import Race, Row, Timer, print_table, python_timer, race, rounded

SIZES = [64, 128, 256, 512, 1024, 2048, 4096]
TRIGONOMETRIC = ["dct2", "dct3", "dct4", "dst2", "dst3", "dst4", "hartley"]


def by_scipy(name: str, x: Rows) -> Rows:
    """In the type of `x`, so that long doubles give the oracle."""
    y: Rows
    if name == "hartley":
        spectrum = scipy.fft.fft(x, norm="ortho")
        y = spectrum.real - spectrum.imag
    else:
        y = getattr(scipy.fft, name[:3])(x, int(name[3]), norm="ortho")
    return y


def by_ducc(name: str, x: Rows, y: Rows) -> Callable[[], object]:
    if name == "hartley":
        return partial(ducc0.fft.separable_fht, x, axes=[1], out=y, nthreads=1)
    return partial(getattr(ducc0.fft, name[:3]), x, int(name[3]), axes=[1], out=y, nthreads=1)


def trigonometric_race(name: str, x: Rows, y: Rows) -> Race:
    """The peers are spared the orthonormal scaling that ours applies."""
    timers: dict[str, Timer] = {
        "ours": native_timer("forward", name, x, y),
        "FFTW": native_timer("fftw", name, x, y),
        "ducc0": python_timer(by_ducc(name, x, y)),
        # ducc0 advises padding for rows that lie a multiple of 4096 bytes apart.
        "ducc0, padded": python_timer(by_ducc(name, *map(ducc0.misc.make_noncritical, (x, y)))),
    }
    if name != "hartley":
        timers["SciPy"] = python_timer(partial(getattr(scipy.fft, name[:3]), x, int(name[3])))
    if x.shape[1] <= 256:  # Beyond, it is far behind.
        matrix = aligned_rows(x.shape[1], x.shape[1], x.dtype.name)
        timers["dense"] = python_timer(lambda: np.matmul(x, matrix, out=y))
    return race(timers)


def error_over_scipys(name: str, x: Rows, y: Rows) -> float:
    native_timer("forward", name, x, y)(1)
    exact = by_scipy(name, x.astype(np.longdouble))
    return float(np.linalg.norm(y - exact) / np.linalg.norm(by_scipy(name, x) - exact))


def dct() -> None:
    rows = []
    for size in SIZES:
        x, y = batch(size)
        result = trigonometric_race("dct2", x, y)
        peers = {peer: result.ratio(peer) for peer in result.seconds if peer != "ours"}
        rows.append({"N": size, "ns a row": rounded(1e9 * result.median("ours") / len(x)), **peers})
    print_table("DCT-II: each peer's time over ours", rows)


def trigonometric(dtype: str = "float32") -> None:
    rows = []
    for name in TRIGONOMETRIC:
        row: dict[str, object] = {"N": name}
        ratios, errors = [], []
        for size in SIZES:
            x, y = batch(size, dtype)
            result = trigonometric_race(name, x, y)
            row[str(size)] = result.ratio(result.fastest_peer())
            ratios.append(statistics.median(result.ratios(result.fastest_peer())))
            errors.append(error_over_scipys(name, x, y))
        row["mean"] = rounded(statistics.geometric_mean(ratios))
        rows.append({**row, "error": rounded(max(errors))})
    print_table(
        f"The fastest peer's time over ours, and our worst error over SciPy's: {dtype}", rows
    )


def fourier() -> None:
    def row(name: str) -> Row:
        cells = {}
        for size in SIZES:
            x, y = batch(2 * size if name == "dft" else size)
            roomy = aligned_rows(len(x), x.shape[1] + 2)
            ours, fftw = native_timer("forward", name, x, y), native_timer("fftw", name, x, roomy)
            cells[str(size)] = race({"ours": ours, "FFTW": fftw}).ratio("FFTW")
        return {"N": name, **cells}

    print_table("FFTW's time over ours", map(row, ["rfft", "dft"]))


def hadamard() -> None:
    def row(size: int) -> Row:
        x, y = batch(size)
        timers = {
            "ours": native_timer("forward", "hadamard", x, x),
            "FFHT": python_timer(lambda: fht_cpu.fht(y, num_threads=1)),
        }
        if size <= SIZES[-1]:
            timers["learned"] = native_timer("forward", "butterfly", x, x)
        result = race(timers)
        cells = {"N": size, "over our Hadamard": result.ratio("FFHT")}
        if "learned" in timers:
            cells["over a learned butterfly"] = result.ratio("FFHT", "learned")
        return cells

    print_table("FFHT's time, in place", map(row, [*SIZES, 2**14, 2**16, 2**18, 2**20]))


def one_row() -> None:
    def row(size: int) -> Row:
        x, y = batch(size, rows=1)
        many, results = batch(size, rows=max(8, 2**16 // size))
        timers = {
            "ours": native_timer("forward", "dct2", x, y),
            "FFTW": native_timer("fftw", "dct2", x, y),
            "alone": native_timer("forward", "butterfly", x, y),
            "batch": native_timer("forward", "butterfly", many, results),
        }
        result = race(timers)
        return {
            "N": size,
            "DCT, ns": rounded(1e9 * result.median("ours")),
            "FFTW over ours": result.ratio("FFTW"),
            "butterfly, over its time in a batch": result.ratio("alone", "batch", len(many)),
        }

    print_table("One row", map(row, [2**8, 2**10, 2**12, 2**14, 2**16, 2**18, 2**20]))
