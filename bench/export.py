"""Measures the exported C: its speed beside a plain dense product, and its size on a Cortex-M4.

    python bench/export.py --build build/release

It needs NumPy, gcc, clang and arm-none-eabi-gcc, and the target orthonet_cli.
"""

import argparse
import ctypes
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from timing import Timer, print_table, race

ARITHMETICS = ["float", "q15", "q31", "lossless"]
CORTEX_M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffp-contract=fast"
HOST_BUILDS = ["gcc -O2", "clang-19 -O2", "gcc -O3 -march=native -ffast-math"]

# Both loop orders of a plain product. The second lets a compiler use SIMD as the sums stand.
RIVALS = """
#include <time.h>
#include "t.h"
#define N T_INPUTS
float matrix[N][N], transpose[N][N], input[N], output[N];

void by_rows(const float *restrict x, float *restrict y) {
  for (int j = 0; j < N; ++j) {
    float sum = 0;
    for (int i = 0; i < N; ++i) sum += matrix[j][i] * x[i];
    y[j] = sum;
  }
}

void by_columns(const float *restrict x, float *restrict y) {
  for (int j = 0; j < N; ++j) y[j] = 0;
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) y[j] += transpose[i][j] * x[i];
}

double seconds(void (*volatile function)(const float *, float *), int calls) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  while (calls-- > 0) function(input, output);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}
"""


def run(line: str, folder: Path) -> str:
    return subprocess.check_output(line.split(), cwd=folder, text=True)


def orthonet(line: str, folder: Path) -> dict[str, Any]:
    return dict(json.loads(run(f"./orthonet {line} --json", folder)))


def learn(size: int, folder: Path) -> None:
    """From sources of falling strength behind a random rotation, which no textbook entry fits."""
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(size, size))).Q
    np.save(folder / "rows.npy", rng.normal(size=(8000, size)) / np.arange(1, size + 1) @ mixing)
    report = orthonet("decorrelate rows.npy -o t.safetensors", folder)
    print(f"\nN = {size}: {report['butterflies']} butterflies in {report['stages']} stages")


def timers(build: str, folder: Path) -> dict[str, Timer]:
    """Compiles the rivals, and checks that they all compute the matrix."""
    name = f"{HOST_BUILDS.index(build)}.so"
    run(f"{build} -fPIC -fno-semantic-interposition -c t.c rivals.c", folder)
    run(f"gcc -shared -Wl,-Bsymbolic t.o rivals.o -o {name}", folder)
    library = ctypes.CDLL(str(folder / name))
    library.seconds.restype = ctypes.c_double
    matrix = np.load(folder / "t.npy")
    x = np.random.default_rng(1).normal(size=len(matrix))

    def array(symbol: str, size: int) -> Any:
        return np.ctypeslib.as_array((ctypes.c_float * size).in_dll(library, symbol))

    for symbol, values in {"matrix": matrix, "transpose": matrix.T, "input": x}.items():
        array(symbol, values.size)[:] = values.ravel()
    found: dict[str, Timer] = {}
    for function in ("t_forward", "by_rows", "by_columns"):
        found[function] = partial(library.seconds, getattr(library, function))
        found[function](1)
        np.testing.assert_allclose(array("output", len(x)), matrix @ x, atol=1e-5)
    return found


def speed(folder: Path) -> None:
    (folder / "rivals.c").write_text(RIVALS)
    orthonet("export t.safetensors -o t.npy", folder)
    orthonet("export t.safetensors -o t.c", folder)
    rows = []
    for build in HOST_BUILDS:
        result = race(timers(build, folder))
        rows.append(
            {
                "compiler": build,
                "exported, ns": round(1e9 * result.median("t_forward")),
                "by rows": result.ratio("by_rows", "t_forward"),
                "by columns": result.ratio("by_columns", "t_forward"),
            }
        )
    print_table("One call, and how many times as long the dense product takes", rows)


def footprint(size: int, folder: Path) -> None:
    rows = []
    for arithmetic in ARITHMETICS:
        report = orthonet(f"export t.safetensors -o t.c --arithmetic {arithmetic}", folder)
        run(f"arm-none-eabi-gcc -std=c99 -O2 {CORTEX_M4} -fstack-usage -c t.c", folder)
        lines = run("arm-none-eabi-size -A t.o", folder).splitlines()
        sections = {words[0]: words[1] for words in map(str.split, lines) if len(words) > 1}
        frames = [int(line.split()[-2]) for line in (folder / "t.su").read_text().splitlines()]
        rows.append(
            {
                "arithmetic": arithmetic,
                "code": sections[".text"],
                "tables": sections.get(".rodata", 0),
                "stack": max(frames),
                "multiplications": report["multiplications"],
                "SNR, dB": f"{report['snr_db']:.1f}" if "snr_db" in report else "",
            }
        )
    print_table(f"Bytes on a Cortex-M4, both directions; the matrix takes {4 * size * size}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the exported C.")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "orthonet").symlink_to(options.build.resolve() / "orthonet")
        learn(16, folder)
        footprint(16, folder)
        learn(256, folder)
        footprint(256, folder)
        speed(folder)


if __name__ == "__main__":
    main()
