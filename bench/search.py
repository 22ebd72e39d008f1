"""Measures factorize, decorrelate and diagonalize beside their peers.

    python bench/search.py --build build/release --data DIR [PART ...]

It needs the packages in requirements-search.txt, and the targets orthonet_cli and time_apply.
orthonet's learning times are those of the whole program, with its reading and writing of files.
Every error and gain is computed here, from the matrix of the transform.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from PIL import Image
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_info, threadpool_limits

Array = NDArray[Any]

CATALOGUE = ["dct2", "dct3", "dct4", "dst2", "dst3", "dst4"]
CATALOGUE += ["hartley", "rfft", "dft", "hadamard", "haar"]


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def relative_error(values: Array, reference: Array) -> float:
    return float(np.linalg.norm(values - reference) / np.linalg.norm(reference))


@dataclass
class Program:
    """Runs orthonet, which keeps its latest transform in `folder`."""

    build: Path
    folder: Path
    threads: int

    @property
    def model(self) -> Path:
        return self.folder / "t.safetensors"

    def run(self, *arguments: object) -> str:
        line = [self.build / "orthonet", *arguments, "--threads", self.threads]
        return subprocess.check_output([str(word) for word in line], text=True)

    def saved(self, array: Array) -> Path:
        np.save(self.folder / "input.npy", array)
        return self.folder / "input.npy"

    def learn(self, command: str, array: Array, *options: object) -> dict[str, Any]:
        path = self.saved(array)
        start = time.perf_counter()
        text = self.run(command, path, "-o", self.model, "--json", *options)
        return {"seconds": time.perf_counter() - start, **json.loads(text)}

    def apply(self, rows: Array) -> Array:
        self.run("apply", self.model, self.saved(rows), "-o", self.folder / "out.npy")
        return np.asarray(np.load(self.folder / "out.npy"))

    def matrix(self) -> Array:
        self.run("export", self.model, "-o", self.folder / "out.npy")
        return np.asarray(np.load(self.folder / "out.npy"))

    def apply_seconds(self, rows: Array) -> float:
        line = [self.build / "bench/time_apply", self.model, self.saved(rows), self.threads]
        return float(subprocess.check_output([str(word) for word in line]))


def random_butterfly(size: int, rng: np.random.Generator) -> Array:
    matrix: Array = np.eye(size)
    for stage in range(size.bit_length() - 1):
        first, second = np.moveaxis(matrix.reshape(-1, 2, 2**stage, size), 1, 0)
        angles = rng.uniform(0, 2 * np.pi, (*first.shape[:2], 1))
        cos, sin = np.cos(angles), np.sin(angles)
        matrix = np.stack([cos * first + sin * second, cos * second - sin * first], axis=1)
    return matrix.reshape(size, size)


def textbook(name: str, rows: Array) -> Array:
    """A transform of the catalogue, by SciPy or by its definition."""
    if name.startswith(("dct", "dst")):
        return np.asarray(getattr(scipy.fft, name[:3])(rows, type=int(name[3]), norm="ortho"))
    if name == "dft":
        return np.asarray(scipy.fft.fft(rows.view(complex), norm="ortho").view(float))
    if rows.shape[1] == 1:
        return rows
    if name == "hadamard":
        first, second = (textbook(name, half) for half in np.hsplit(rows, 2))
        return np.asarray(np.hstack([first + second, first - second]) / np.sqrt(2))
    if name == "haar":
        even, odd = rows[:, ::2] / np.sqrt(2), rows[:, 1::2] / np.sqrt(2)
        return np.hstack([textbook(name, even + odd), even - odd])
    spectrum = scipy.fft.fft(rows, norm="ortho")
    if name == "hartley":
        return np.asarray(spectrum.real - spectrum.imag)
    half = rows.shape[1] // 2
    pairs = np.sqrt(2) * spectrum[:, 1:half].copy().view(float)
    return np.hstack([spectrum[:, :1].real, pairs, spectrum[:, half : half + 1].real])


@lru_cache(maxsize=1)
def known_matrix(name: str, size: int) -> Array:
    return textbook(name, np.eye(size)).T.copy()


def catalogue(program: Program, options: argparse.Namespace) -> None:
    print("worst of N = 2 to 4096  as made  learned on its wiring")
    rng = np.random.default_rng(0)
    for name in CATALOGUE:
        made, learned = [], []
        for points in (2**bits for bits in range(1, 13)):
            rows = rng.normal(size=(48, 2 * points if name == "dft" else points))
            targets = textbook(name, rows)
            program.run("make", name, "--size", points, "-o", program.model)
            made.append(relative_error(program.apply(rows), targets))
            np.save(program.folder / "targets.npy", targets[:40])
            program.learn("fit", rows[:40], program.folder / "targets.npy", "--wiring", name)
            learned.append(relative_error(program.apply(rows[40:]), targets[40:]))
        print(f"{name:22}{max(made):9.1e}{max(learned):23.1e}", flush=True)


def example(kind: str, size: int, rng: np.random.Generator) -> Array:
    name = kind.removeprefix("shuffled ")
    if name == "butterfly":
        matrix = random_butterfly(size, rng)
    elif name == "dense":
        matrix = np.linalg.qr(rng.normal(size=(size, size))).Q
    else:
        matrix = known_matrix(name, size)
    return matrix if name == kind else matrix[rng.permutation(size)][:, rng.permutation(size)]


def factorize(program: Program, options: argparse.Namespace) -> None:
    print("matrix                  N  noise  worst error  butterflies  fast  slowest")
    for size in options.sizes:
        for kind in options.kinds:
            for noise in (0,) if kind == "dense" else (0, 0.01):
                seeds = options.seeds
                reports, errors = [], []
                for seed in range(seeds):
                    rng = np.random.default_rng(seed)
                    clean = example(kind, size, rng)
                    given = clean + noise / np.sqrt(size) * rng.normal(size=clean.shape)
                    reports.append(program.learn("factorize", given, "--seed", seed))
                    errors.append(relative_error(program.matrix(), clean))
                print(
                    f"{kind:20}{size:5}{noise:7.0%}{max(errors):13.1e}"
                    f"{max(r['butterflies'] for r in reports):13}"
                    f"{sum(r['fast_form'] for r in reports):3}/{seeds:<2}"
                    f"{max(r['seconds'] for r in reports):7.2f} s",
                    flush=True,
                )


def mnist(data: Path, part: str) -> Array:
    pixels = gzip.decompress((data / f"mnist/{part}-images-idx3-ubyte.gz").read_bytes())[16:]
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784).astype(np.float32)


def coding_gain(outputs: Array, floor: float) -> float:
    variances = outputs.var(axis=0, dtype=np.float64)
    variances += floor * variances.mean()
    return float(10 * (np.log10(variances.mean()) - np.log10(variances).mean()))


def compare_gains(
    program: Program, name: str, seen: Array, unseen: Array, shape: tuple[int, ...], floor: float
) -> None:
    report = program.learn("decorrelate", seen)
    axes = range(1, len(shape) + 1)
    outputs = (
        program.apply(unseen),
        scipy.fft.dctn(unseen.reshape(-1, *shape), axes=axes, norm="ortho").reshape(unseen.shape),
        unseen @ np.linalg.eigh(np.cov(seen.T)).eigenvectors,
    )
    gains = "".join(f"{coding_gain(rows, floor):9.2f}" for rows in outputs)
    print(f"{name:16}{gains}  {report['wiring']}", flush=True)


def gains(program: Program, options: argparse.Namespace) -> None:
    print("dB, unseen rows  orthonet      DCT      PCA  wiring")
    data = options.data
    compare_gains(program, "MNIST", mnist(data, "train"), mnist(data, "t10k"), (28, 28), 1e-3)
    signal = np.loadtxt(data / "signals/ecg_mitbih208.csv", skiprows=1)
    for size in (16, 23, 37, 50, 61, 64, 100, 101, 128, 250, 256, 360, 500, 1000):
        rows = signal[: len(signal) // size * size].reshape(-1, size)
        seen, unseen = np.array_split(rows, 2)
        compare_gains(program, f"ECG {size}", seen, unseen, (size,), 1e-3)
    for name in ("camera", "brick"):
        picture = np.asarray(Image.open(data / f"signals/{name}.png"), dtype=np.float64)
        for side in (5, 8, 12, 16, 17, 28):
            patches = np.lib.stride_tricks.sliding_window_view(picture, (side, side))
            seen, unseen = np.array_split(patches[::side, ::side].reshape(-1, side * side), 2)
            compare_gains(program, f"{name} {side}x{side}", seen, unseen, (side, side), 0)


def compare_times(what: str, ours: float, theirs: float, peer: str) -> None:
    print(f"{what}: {ours:.3g} s; {peer}: {theirs:.3g} s; {theirs / ours:.1f}x", flush=True)


def speed(program: Program, options: argparse.Namespace) -> None:
    print("BLAS kernels:", *(pool.get("architecture", "") for pool in threadpool_info()))
    train = mnist(options.data, "train")
    pca = PCA(svd_solver="full")
    for rows in (train.astype(np.float64), train):
        ours = min(program.learn("decorrelate", rows)["seconds"] for _ in range(2))
        compare_times(f"learn, {rows.dtype}", ours, seconds(partial(pca.fit, rows)), "PCA.fit")
    basis = np.ascontiguousarray(pca.components_.T)
    for count in (256, 2000, 10000):
        rows, out = train[:count], np.empty_like(train[:count])
        rivals = partial(np.matmul, rows, basis, out=out), partial(np.negative, rows, out=out)
        # In turns, so that a noisy moment does not fall on one of them alone.
        turns = [
            [program.apply_seconds(rows), *(seconds(job, 5) for job in rivals)] for _ in range(7)
        ]
        ours, dense, one_pass = np.min(turns, axis=0)
        compare_times(f"apply to {count} rows", ours, dense, "dense product")
        print(f"  one pass over the same memory: {one_pass:.3g} s")


def graph(program: Program, options: argparse.Namespace) -> None:
    with warnings.catch_warnings(action="ignore"):  # It lists its optional packages.
        from pyfaust.fact import eigtj

    edges = np.loadtxt(options.data / "signals/minnesota_edges.csv", delimiter=",", skiprows=1)
    u, v = edges[:, :2].astype(int).T
    size = max(u.max(), v.max()) + 1
    adjacency = np.zeros((size, size))
    adjacency[u, v] = adjacency[v, u] = edges[:, 2]
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency
    rotations = int(2 * size * np.log2(size))

    def error(eigenvalues: Array) -> float:
        return float(np.sqrt(1 - np.sum(eigenvalues**2) / np.sum(laplacian**2)))

    report = program.learn("diagonalize", laplacian, "--butterflies", rotations)
    basis = program.matrix()
    ours = error(np.sum(basis @ laplacian * basis, axis=1))
    # One rotation to a factor is both its fastest and its most accurate setting.
    start = time.perf_counter()
    eigenvalues, _ = eigtj(laplacian, nGivens=rotations, nGivens_per_fac=1, enable_large_Faust=True)
    compare_times("diagonalize", report["seconds"], time.perf_counter() - start, "eigtj")
    print(f"error at {rotations} rotations: {ours:.4f}; eigtj: {error(eigenvalues):.4f}")


def main() -> None:
    parts = {part.__name__: part for part in (catalogue, factorize, gains, speed, graph)}
    parser = argparse.ArgumentParser(description="Measure the searches beside their peers.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2**bits for bits in range(4, 11)])
    parser.add_argument("--seeds", type=int, default=10)
    kinds = [*CATALOGUE, "shuffled hadamard", "shuffled butterfly", "shuffled dct2", "dense"]
    parser.add_argument("--kinds", nargs="+", default=kinds)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(options.threads):
        for name in options.parts or parts:
            parts[name](Program(options.build, Path(folder), options.threads), options)


if __name__ == "__main__":
    main()
