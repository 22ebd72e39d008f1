"""What the operators share: when the kernels may run, and in which type."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from .._arrays import Array
from ._cuda import cuda_kernels_take


def kernels_take(*tensors: Tensor) -> bool:
    return all(t.is_cpu for t in tensors) and _operators_take(*tensors)


def network_kernels_take(x: Tensor, *weights: Tensor) -> bool:
    """Networks have kernels for CUDA too."""
    return kernels_take(x, *weights) or (cuda_kernels_take(x) and _operators_take(x, *weights))


def _operators_take(*tensors: Tensor) -> bool:
    """A custom operator has no forward derivative, and ONNX has no counterpart of it."""
    return (
        all(unpack_dual(t).tangent is None for t in tensors)
        and not torch._C._are_functorch_transforms_active()
        and not torch.onnx.is_in_onnx_export()
    )


def computed_in(x: Tensor) -> torch.dtype:
    return torch.float64 if x.dtype == torch.float64 else torch.float32


def rows_of(x: Tensor, dtype: torch.dtype) -> Array:
    """A contiguous matrix, with every leading dimension as rows."""
    return x.to(dtype).contiguous().numpy(force=True).reshape(-1, x.shape[-1])


def require_floating(x: Tensor, name: str) -> None:
    if not torch.is_tensor(x):
        raise TypeError(f"{name} must be a tensor, not {type(x).__name__}")
    if not x.is_floating_point():
        raise TypeError(f"{name} must hold real floating-point numbers, not {x.dtype}")
