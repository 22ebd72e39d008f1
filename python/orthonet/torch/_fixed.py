"""The catalogue's transforms as differentiable functions."""

from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._axes import apply_real
from ._cuda import Kernels
from ._routing import computed_in, network_kernels_take
from ._stages import Stages, run_stages

_TRANSPOSES = {"dct2": "dct3", "dct3": "dct2", "dct4": "dct4", "hadamard": "hadamard"}


def dct(x: Tensor, dim: int = -1, *, type: int = 2) -> Tensor:
    """The orthonormal DCT of type 2, 3 or 4 along `dim`, whose length is a power of two."""
    return _transform(x, _dct_name(type), dim)


def idct(x: Tensor, dim: int = -1, *, type: int = 2) -> Tensor:
    """The inverse of `dct` of that type."""
    return _transform(x, _TRANSPOSES[_dct_name(type)], dim)


def hadamard_transform(x: Tensor, dim: int = -1) -> Tensor:
    """`x @ scipy.linalg.hadamard(n) / sqrt(n)` along `dim`. It is its own inverse."""
    return _transform(x, "hadamard", dim)


def _dct_name(type: int) -> str:
    if type not in (2, 3, 4):
        raise ValueError(f"the DCT's type must be 2, 3 or 4, not {type}")
    return f"dct{type}"


def _transform(x: Tensor, name: str, dim: int) -> Tensor:
    size = x.size(dim)
    dim %= x.dim()
    if x.is_complex():
        return torch.view_as_complex(_transform(torch.view_as_real(x.resolve_conj()), name, dim))
    if not x.is_floating_point():
        x = x.to(torch.get_default_dtype())
    if network_kernels_take(x):
        y: Tensor = known(x, name, dim)
        return y.to(x.dtype)
    angles, *tables = _angles_and_tables(name, int(size), x.device, computed_in(x))
    return run_stages(x.movedim(dim, -1), angles, tuple(tables)).movedim(-1, dim).contiguous()


@lru_cache(maxsize=32)
def _stages(name: str, size: int) -> Stages:
    return Stages(_core.Transform.known(name, 1, size))


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _angles_and_tables(
    name: str, size: int, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, ...]:
    stages = _stages(name, size)
    angles = torch.from_numpy(stages.transform.weights()).to(dtype).to(device)
    return angles, *stages.tables(device, dtype)


@torch.library.custom_op("orthonet::known", mutates_args=(), device_types="cpu")
def known(x: Tensor, name: str, dim: int) -> Tensor:
    y = x.new_empty(x.shape, dtype=computed_in(x))
    transform = _stages(name, x.shape[dim]).transform
    apply_real(transform, x.to(y.dtype).numpy(force=True), y.numpy(), dim, torch.get_num_threads())
    return y.to(x.dtype)


@cache  # For good: a CUDA graph may go on using their tables.
def _cuda_kernels(name: str, size: int, device: torch.device) -> Kernels:
    return Kernels(_stages(name, size).transform, device)


@known.register_kernel("cuda")
def _(x: Tensor, name: str, dim: int) -> Tensor:
    y = _cuda_kernels(name, x.shape[dim], x.device).forward(x.movedim(dim, -1))
    return y.movedim(-1, dim).contiguous()


@known.register_fake
def _(x: Tensor, name: str, dim: int) -> Tensor:
    return x.new_empty(x.shape)


def _save(ctx: Any, inputs: tuple[Tensor, str, int], output: Tensor) -> None:
    _, ctx.transform, ctx.dim = inputs


def _backward(ctx: Any, y_gradient: Tensor) -> tuple[Tensor, None, None]:
    return _transform(y_gradient, _TRANSPOSES[ctx.transform], ctx.dim), None, None


known.register_autograd(_backward, setup_context=_save)
known.register_autocast("cpu", torch.float32)


@torch.library.register_vmap(known)  # type: ignore[untyped-decorator]
def _(info: Any, dims: tuple[int, ...], x: Tensor, name: str, dim: int) -> tuple[Tensor, int]:
    return known(x.movedim(dims[0], 0), name, dim + 1), 0
