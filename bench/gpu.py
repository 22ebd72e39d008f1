"""The CUDA kernels beside a copy of their rows, and beside the stage-by-stage path, compiled."""

import argparse
import time
from collections.abc import Callable

import torch

import orthonet.torch as ot
from orthonet.torch._stages import run_stages
from timing import Timer, print_table, race


def device_timer(device: torch.device, call: Callable[[], object]) -> Timer:
    synchronize = torch.get_device_module(device).synchronize

    def timer(calls: int) -> float:
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        synchronize()
        return time.perf_counter() - start

    return timer


def measure(size: int, elements: int, device: torch.device) -> dict[str, object]:
    layer = ot.OrthogonalTransform(size, "random", device=device)
    x = torch.randn(elements // size, size, device=device, requires_grad=True)
    rows, y_gradient, copy = x.detach(), torch.randn_like(x), torch.empty_like(x)
    half_rows, half_copy = rows.bfloat16(), copy.bfloat16()
    tables = layer._network.stages.tables(device, torch.float32)
    compiled = torch.compile(run_stages, dynamic=False, fullgraph=True)

    def pull_back(y: torch.Tensor) -> object:
        return torch.autograd.grad(y, (x, layer.angles), y_gradient)

    cases: dict[str, Callable[[], object]] = {
        "copy": lambda: copy.copy_(rows),
        "forward": lambda: layer(rows),
        "half copy": lambda: half_copy.copy_(half_rows),
        "half forward": lambda: layer(half_rows),
        "dct": lambda: ot.dct(rows),
        "both": lambda: pull_back(layer(x)),
        "stages": lambda: pull_back(compiled(x, layer.angles, tables)),
    }
    result = race({name: device_timer(device, call) for name, call in cases.items()})
    return {
        "N": size,
        "forward ms": f"{1e3 * result.median('forward'):.3f}",
        "forward / copy": result.ratio("forward", "copy"),
        "bfloat16 / copy": result.ratio("half forward", "half copy"),
        "DCT / copy": result.ratio("dct", "copy"),
        "with backward ms": f"{1e3 * result.median('both'):.3f}",
        "stages / with backward": result.ratio("stages", "both"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", type=torch.device)
    parser.add_argument("--sizes", default=[256 << i for i in range(6)], type=int, nargs="+")
    parser.add_argument("--elements", default=1 << 26, type=int, help="in a batch")
    options = parser.parse_args()
    on_gpu = options.device.type == "cuda"
    ot.use_cuda_kernels(on_gpu)
    name = torch.cuda.get_device_name(options.device) if on_gpu else "the CPU's own kernels"
    print_table(
        f"A random butterfly on {options.elements} numbers: {name}, PyTorch {torch.__version__}",
        [measure(size, options.elements, options.device) for size in options.sizes],
    )


if __name__ == "__main__":
    main()
