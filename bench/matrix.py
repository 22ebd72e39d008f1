"""Times every feature beside its fastest peer: `make bench`, or `make bench ONLY="dct numpy"`.

Float32 and one thread, unless a table says otherwise. A ratio is the median over rounds in which
the rivals take turns, with half the distance between its quartiles.
"""

import argparse
import importlib
import os
import subprocess
import sys
from importlib.metadata import version

from threadpoolctl import threadpool_info, threadpool_limits

import native
import orthonet as on

# A part's module is imported only if it runs, so that only its own peers must be installed.
PARTS = {
    "dct": ("catalogue", "dct"),
    "trigonometric": ("catalogue", "trigonometric"),
    "float64": ("catalogue", "trigonometric", "float64"),
    "avx2": ("matrix", "with_avx2"),
    "fourier": ("catalogue", "fourier"),
    "hadamard": ("catalogue", "hadamard"),
    "one-row": ("catalogue", "one_row"),
    **{
        name: ("learned", name)
        for name in (
            "butterfly",
            "memory",
            "widths",
            "streaming",
            "threads",
            "discovered",
            "planning",
        )
    },
    **{name: ("front_ends", name) for name in ("numpy", "estimators", "program")},
    "torch": ("pytorch", "layers"),
}


def with_avx2() -> None:
    """OpenBLAS is held to AVX2 as well. The other peers have no such switch."""
    limits = {"ORTHONET_SIMD": "avx2", "OPENBLAS_CORETYPE": "Haswell"}
    subprocess.run([sys.executable, __file__, "trigonometric"], env=os.environ | limits, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part named {unknown[0]}")
    on.set_num_threads(1)
    openblas = next(pool for pool in threadpool_info() if pool["internal_api"] == "openblas")
    blas = "OpenBLAS {version} on {architecture}".format_map(openblas)
    peers = ", ".join(f"{name} {version(name)}" for name in ("ducc0", "scipy", "scikit-learn"))
    print(
        f"\nOurs on {native.target()}; {peers}, {blas}.",
        flush=True,
    )
    for part in parts:
        module, function, *arguments = PARTS[part]
        measure = getattr(importlib.import_module(module), function)
        with threadpool_limits(1):
            measure(*arguments)


if __name__ == "__main__":
    main()
