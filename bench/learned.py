"""Learned and discovered transforms in C++: their passes, widths, memory and threads."""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import scipy.fft

import orthonet as on
from native import aligned_rows, batch, native_timer
from timing import Row, print_table, python_timer, race, rounded


def butterfly() -> None:
    def row(size: int, rows: int = 128) -> Row:
        x, y = batch(size, rows=rows)
        matrix = aligned_rows(size, size)
        kinds = {"ours": "forward", "inverse": "inverse", "both passes": "both"}
        kinds["both, new weights"] = "step"
        timers = {name: native_timer(kind, "butterfly", x, y) for name, kind in kinds.items()}
        result = race(
            {**timers, "dense product": python_timer(lambda: np.matmul(x, matrix, out=y))}
        )
        return {
            "N": size,
            "rows": rows,
            "ns a row": rounded(1e9 * result.median("ours") / rows),
            **{name: result.ratio(name) for name in result.seconds if name != "ours"},
        }

    shapes = [(8, 256), (64, 256), (256, 7), (256, 256), (1024, 7), (1024, 64), (4096, 64)]
    print_table(
        "A learned butterfly: times over that of its forward pass", (row(*s) for s in shapes)
    )


def training_megabytes(rows: int) -> float:
    """What both passes add to the peak memory of a fresh process."""
    x, y = batch(1024, rows=rows)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    native_timer("both", "butterfly", x, y)(1)
    unit = 1 if sys.platform == "darwin" else 1024
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit / 1e6


def memory() -> None:
    def row(rows: int) -> Row:
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            used = pool.submit(training_megabytes, rows).result()
        stored = rows * 1024 * 10 * 4 / 1e6
        return {"rows": rows, "MB used": rounded(used), "MB to store each stage": rounded(stored)}

    print_table("The memory of both passes at N = 1024", map(row, [256, 4096, 65536]))


def widths() -> None:
    cells: dict[str, object] = {"N": "time an element"}
    for size in [12, 100, 384, 768, 1000, 3000, 13696]:
        whole = 1 << size.bit_length()
        rows = max(16, 2**16 // whole)
        timers = {
            n: native_timer("forward", "butterfly", *batch(n, rows=rows)) for n in (size, whole)
        }
        result = race({"ours": timers[size], "whole": timers[whole]})
        cells[str(size)] = result.ratio("ours", "whole", whole / size)
    print_table("A butterfly of any width, over that of the next power of two", [cells])


def streaming() -> None:
    def cell(size: int) -> str:
        x, y = batch(size, rows=2**26 // size)
        copy = python_timer(lambda: np.copyto(y, x))
        timers = {"ours": native_timer("forward", "butterfly", x, y), "memcpy": copy}
        return race(timers, rounds=5).ratio("ours", "memcpy")

    cells = {str(size): cell(size) for size in (8, 64, 256, 1024)}
    print_table("A butterfly on 256 MB of rows", [{"N": "over memcpy", **cells}])


def threads() -> None:
    def row(kind: str, name: str, size: int, rows: int) -> Row:
        x, y = batch(size, rows=rows)
        result = race({str(count): native_timer(kind, name, x, y, count) for count in (1, 2)})
        return {"work": f"{name}, {kind}", "N": size, "rows": rows, "gain": result.ratio("1", "2")}

    cases = [
        ("forward", "dct2", 64, 1),
        ("forward", "dct2", 256, 7),
        ("forward", "dct2", 256, 256),
        ("forward", "dct2", 1024, 256),
        ("forward", "butterfly", 4096, 256),
        ("both", "butterfly", 1024, 1024),
    ]
    print_table("Two threads over one", (row(*case) for case in cases))


def discovered() -> None:
    def row(title: str, transform: on.Transform, picture: tuple[int, int] | None = None) -> Row:
        x, y = batch(transform.size, rows=256)
        matrix = aligned_rows(transform.size, transform.size)
        with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
            transform.save(file.name)
            timers = {"ours": native_timer("forward", file.name, x, y)}
            load = race({"load": python_timer(lambda: on.load(file.name))}, rounds=3)
        timers["dense product"] = python_timer(lambda: np.matmul(x, matrix, out=y))
        if picture:
            pictures = x.reshape(-1, *picture)
            timers["SciPy's dctn"] = python_timer(lambda: scipy.fft.dctn(pictures, axes=(1, 2)))
        result = race(timers)
        return {
            "transform": title,
            "load, ms": rounded(1e3 * load.median("load")),
            "ns a row": rounded(1e9 * result.median("ours") / len(x)),
            **{name: result.ratio(name) for name in timers if name != "ours"},
        }

    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2000, 40)) @ rng.standard_normal((40, 600))
    table = [
        row("dct2, 8x8", on.Transform.known("dct2", (8, 8)), (8, 8)),
        row("dct2, 32x32", on.Transform.known("dct2", (32, 32)), (32, 32)),
        row("random, 768", on.Transform.random(768)),
        row("decorrelate, 600", on.decorrelate(rows + rng.standard_normal(rows.shape))),
    ]
    print_table("Other wirings: each peer's time over ours", table)


def planning() -> None:
    def row(name: str) -> Row:
        cells = {}
        for size in (2**8, 2**12, 2**16):
            timer = native_timer("plan", name, *batch(size, rows=1))
            cells[str(size)] = rounded(1e3 * race({name: timer}, rounds=3).median(name))
        return {"N": name, **cells}

    print_table("Milliseconds from a name to the first result", map(row, ["dct2", "butterfly"]))
