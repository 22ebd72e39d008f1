"""What users call: NumPy arrays, scikit-learn's estimators and the program."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import ducc0
import numpy as np
import pandas as pd
import scipy.fft
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier

import orthonet as on
from native import BUILD, batch, native_timer
from orthonet.sklearn import FastPCA, OrthoClassifier
from timing import Row, print_table, python_timer, race, rounded


def numpy() -> None:
    def row(size: int, rows: int | None) -> Row:
        # As NumPy allocates them, not on a cache line.
        x, y = (np.array(array) for array in batch(size, rows=rows))
        transform = on.Transform.known("dct2", size)
        timers = {
            "ours": python_timer(lambda: transform(x)),
            "C++": native_timer("forward", "dct2", *batch(size, rows=rows)),
            "SciPy": python_timer(lambda: scipy.fft.dct(x)),
            "ducc0": python_timer(lambda: ducc0.fft.dct(x, 2, axes=[1], out=y, nthreads=1)),
        }
        result = race(timers)
        others = {name: result.ratio(name) for name in timers if name != "ours"}
        return {"N": size, "rows": len(x), "µs": rounded(1e6 * result.median("ours")), **others}

    shapes = [(256, 1), (256, 7), (64, None), (256, None), (1024, None), (4096, None), (8, 10**6)]
    print_table("`t(x)` for the DCT-II: times over ours", (row(*shape) for shape in shapes))


def estimators() -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((10_000, 20), np.float32)
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    wide = rng.standard_normal((2000, 512), np.float32).cumsum(axis=1)
    with warnings.catch_warnings(action="ignore"):
        ours = OrthoClassifier(max_iter=2, random_state=0).fit(x, labels)
        default = MLPClassifier(max_iter=2).fit(x, labels)
        alike = OrthoClassifier((100,), n_networks=1, max_iter=2).fit(x, labels)
    pca, exact = FastPCA().fit(wide), PCA().fit(wide)
    rivals = {
        "predict, default sizes": (ours.predict, default.predict, x),
        "predict, MLP's size": (alike.predict, default.predict, x),
        "FastPCA.transform, N = 512": (pca.transform, exact.transform, wide),
    }
    table = []
    for title, (own, peer, rows) in rivals.items():
        row = {"rows": title}
        for count in (1, 256, 2000):
            calls = {"ours": partial(own, rows[:count]), "peer": partial(peer, rows[:count])}
            row[str(count)] = race({k: python_timer(c) for k, c in calls.items()}).ratio("peer")
        table.append(row)
    print_table("scikit-learn's time over ours", table)


def run(command: Sequence[object]) -> tuple[float, float]:
    """The seconds and the peak megabytes of a process."""
    # A child's peak starts at its parent's size, so a small program measures it.
    start = time.perf_counter()
    words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000


def program() -> None:
    orthonet = [BUILD / "orthonet", "--threads", 1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, large, small = folder / "t.safetensors", folder / "large.csv", folder / "small.csv"
        # With one output, `apply` spends its time on reading.
        on.Transform.known("dct2", 64).truncated(1).save(model)
        np.savetxt(small, np.random.default_rng(0).standard_normal((33_000, 64)), "%.6f", ",")
        large.write_bytes(10 * small.read_bytes())
        np.savetxt(folder / "tiny.csv", np.eye(64), "%g", ",")

        def apply(file: str) -> list[object]:
            return [*orthonet, "apply", model, folder / file, "-o", folder / "out.npy"]

        read = {
            "ours": python_timer(lambda: run(apply("large.csv"))),
            "peer": python_timer(lambda: pd.read_csv(large, header=None)),
        }
        start = {
            "ours": python_timer(lambda: run(apply("tiny.csv"))),
            "peer": python_timer(lambda: run([sys.executable, "-c", "import scipy.fft"])),
        }
        # pandas reads on every processor that it may use.
        processors = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(processors)])
        reading = race(read, 5)
        os.sched_setaffinity(0, processors)
        megabytes = os.path.getsize(large) / 1e6
        table = [
            {
                "work": f"Read {megabytes:.0f} MB, beside pandas",
                "peer over ours": reading.ratio("peer"),
            },
            {
                "work": "A small apply, beside importing scipy.fft",
                "peer over ours": race(start, 5).ratio("peer"),
            },
        ]
        print_table("The program, as a whole process", table)

        def growth(title: str, *words: object) -> Row:
            runs = [
                min(
                    run([*orthonet, *(file if w == "ROWS" else w for w in words)]) for _ in range(2)
                )
                for file in (small, large)
            ]
            (seconds, peak), (more_seconds, more_peak) = runs
            return {
                "command": title,
                "time": rounded(more_seconds / seconds),
                "MB before": rounded(peak),
                "MB after": rounded(more_peak),
            }

        out, net = folder / "out.safetensors", folder / "net.safetensors"
        growths = [
            growth("apply", "apply", model, "ROWS", "-o", folder / "out.csv"),
            growth("decorrelate", "decorrelate", "ROWS", "-o", out),
            growth("fit", "fit", "ROWS", "ROWS", "--wiring", "butterfly", "-o", out),
            growth("train, 1 epoch", "train", "ROWS", "--target", 1, "--epochs", 1, "-o", net),
            growth("predict", "predict", net, "ROWS"),
        ]
        print_table("Ten times the rows: 33,000, then 330,000", growths)
