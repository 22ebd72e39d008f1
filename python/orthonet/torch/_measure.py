"""The orthogonality measure as a differentiable scalar."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed
from torch import Tensor

from .. import _core
from ._routing import computed_in, kernels_take, require_floating, rows_of


def orthogonality(
    features: Tensor,
    form: str = "covariance",
    *,
    group: torch.distributed.ProcessGroup | None = None,
) -> Tensor:
    """sum K_ii^2 / sum K_ij^2 for the features' covariance K: 1 if they are orthogonal.

    The last dimension holds the features, and all others are rows. Subtract a multiple of it from
    a loss. It is 0 if every feature is constant, and is float32 for half-precision features.

    Args:
        form: "covariance" is the paper's. One dominant variance also takes it near 1, which
            "correlation" does not allow.
        group: Measure the rows of all its ranks together, such as `torch.distributed.group.WORLD`.
            Once DDP has averaged them, the gradients are those of one process with all the rows.
    """
    require_floating(features, "features")
    if form not in ("covariance", "correlation"):
        raise ValueError(f"form must be 'covariance' or 'correlation', not {form!r}")
    if features.dim() < 2:
        raise ValueError(f"features need rows and columns, not the shape {tuple(features.shape)}")
    if group is None and kernels_take(features):
        measure: Tensor = measure_and_gradient(features, form)[0]
        return measure
    return _by_operations(features, form, group)


class _SumOverRanks(torch.autograd.Function):
    """Every rank's loss depends on each term, so the gradients are summed as well."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, group: torch.distributed.ProcessGroup) -> Tensor:
        ctx.group = group
        total = values.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _total(gradients[0], ctx.group), None


def _total(values: Tensor, group: torch.distributed.ProcessGroup | None) -> Tensor:
    return values if group is None else _SumOverRanks.apply(values, group)


def _by_operations(
    features: Tensor, form: str, group: torch.distributed.ProcessGroup | None
) -> Tensor:
    rows = features.reshape(-1, features.shape[-1]).to(computed_in(features))
    count = _total(rows.new_full((), rows.shape[0]), group)
    for _ in range(2):  # The second pass leaves a constant feature at exactly zero.
        rows = rows - _total(rows.sum(0), group) / count
    with torch.autocast(rows.device.type if rows.device.type != "meta" else "cpu", enabled=False):
        scatter = _total(rows.T @ rows, group)
    # The ratio ignores a common scale, which is taken out so that the squares stay in range.
    spreads = scatter.diagonal()
    if form == "covariance":
        spreads = spreads.max().detach().expand_as(spreads)
    scales = torch.where(spreads > 0, spreads, 1).rsqrt()
    squares = (scales[:, None] * scatter * scales).square()
    return squares.diagonal().sum() / squares.sum().clamp(min=0.5)  # It is 0, or at least 1.


@torch.library.custom_op("orthonet::orthogonality", mutates_args=(), device_types="cpu")
def measure_and_gradient(features: Tensor, form: str) -> tuple[Tensor, Tensor]:
    gradient = features.new_empty(features.shape, dtype=computed_in(features))
    # A loss scaler expects an overflow to reach it as NaN, not as an exception.
    if not features.isfinite().all():
        return gradient.new_full((), torch.nan), gradient.fill_(torch.nan)
    rows = rows_of(features, gradient.dtype)
    written = gradient.numpy().reshape(rows.shape)
    measure = _core.orthogonality_gradient(rows, written, form, torch.get_num_threads())
    return gradient.new_full((), measure), gradient


@measure_and_gradient.register_fake
def _(features: Tensor, form: str) -> tuple[Tensor, Tensor]:
    gradient = features.new_empty(features.shape, dtype=computed_in(features))
    return gradient.new_empty(()), gradient


def _save(ctx: Any, inputs: tuple[Tensor, str], output: tuple[Tensor, Tensor]) -> None:
    ctx.form = inputs[1]
    ctx.mark_non_differentiable(output[1])
    ctx.save_for_backward(inputs[0], output[1])


def _backward(ctx: Any, factor: Tensor, _: Tensor) -> tuple[Tensor, None]:
    features, gradient = ctx.saved_tensors
    if torch.is_grad_enabled():  # It may be differentiated again.
        gradient = torch.func.grad(_by_operations)(features, ctx.form, None)
    return (factor * gradient).to(features.dtype), None


measure_and_gradient.register_autograd(_backward, setup_context=_save)
measure_and_gradient.register_autocast("cpu", torch.float32)


@torch.library.register_vmap(measure_and_gradient)  # type: ignore[untyped-decorator]
def _(
    info: Any, dims: tuple[int, ...], features: Tensor, form: str
) -> tuple[tuple[Tensor, ...], tuple[int, int]]:
    results = [measure_and_gradient(each, form) for each in features.unbind(dims[0])]
    return tuple(torch.stack(part) for part in zip(*results, strict=True)), (0, 0)
