"""The PyTorch layer beside torch-structured, eager PyTorch and dense layers."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn

from orthonet.torch import OrthogonalTransform
from timing import Row, Timer, print_table, python_timer, race, rounded

ROWS = 256


class EagerButterfly(nn.Module):
    """The same rotations, a stage at a time, with nothing to gather."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.angles = nn.Parameter(torch.rand(size.bit_length() - 1, size // 2))

    def forward(self, x: Tensor) -> Tensor:
        wires = x.T.contiguous()  # The rows go innermost, so that every stage is vectorised.
        for stage, angles in enumerate(self.angles):
            cos, sin = (f(angles).view(-1, 1 << stage, 1) for f in (torch.cos, torch.sin))
            a, b = wires.view(-1, 2, 1 << stage, len(x)).unbind(1)
            wires = torch.stack([cos * a + sin * b, cos * b - sin * a], 1)
        return wires.view(-1, len(x)).T


def both_passes(layer: nn.Module, size: int) -> Timer:
    """The weights change before each call, as they do in training; that is not timed."""
    x, gradient = torch.randn(ROWS, size, requires_grad=True), torch.randn(ROWS, size)
    weights = list(layer.parameters())
    once = python_timer(lambda: torch.autograd.grad(layer(x), [x, *weights], gradient))

    def timer(calls: int) -> float:
        seconds = 0.0
        for _ in range(calls):
            weights[0].data.view(-1)[0] += 1e-3
            seconds += once(1)
        return seconds

    return timer


def layers() -> None:
    with warnings.catch_warnings(action="ignore"):
        import torch_structured

    torch.set_num_threads(1)
    peers: dict[str, Callable[[int], nn.Module]] = {
        "torch-structured": lambda n: torch_structured.Butterfly(n, n, bias=False),
        "eager butterfly": EagerButterfly,
        "nn.Linear": lambda n: nn.Linear(n, n, bias=False),
    }

    def row(size: int) -> Row:
        ours = both_passes(OrthogonalTransform(size, "random"), size)
        cells = {}
        for name, make in peers.items():
            result = race({"ours": steady(ours), name: steady(both_passes(make(size), size))}, 5)
            cells[name] = result.ratio(name)
        # Of its three maps, Cayley's is the fastest. It takes seconds at the largest size.
        linear = nn.Linear(size, size, bias=False)
        dense = nn.utils.parametrizations.orthogonal(
            linear, orthogonal_map="cayley", use_trivialization=False
        )
        cells["orthogonal"] = rounded(both_passes(dense, size)(1) / result.median("ours"))
        return {"N": size, "µs": rounded(1e6 * result.median("ours")), **cells}

    print(
        f"\nPyTorch {torch.__version__}; torch-structured runs on {torch_structured._ops._BACKEND}."
    )
    print_table(
        f"Both passes on {ROWS} rows: each peer's time over ours", map(row, [256, 1024, 4096])
    )


def steady(timer: Timer) -> Timer:
    """A rival's turn empties the caches, so each turn starts with a call that does not count."""

    def warmed(calls: int) -> float:
        timer(1)
        return timer(calls)

    return warmed
