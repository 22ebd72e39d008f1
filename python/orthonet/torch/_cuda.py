"""The fused CUDA kernels, on PyTorch's memory and streams."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from .. import _core

_STORAGES = {
    torch.float32: _core.CudaStorage.float32,
    torch.float16: _core.CudaStorage.float16,
    torch.bfloat16: _core.CudaStorage.bfloat16,
}

_enabled = False


def use_cuda_kernels(enabled: bool = True) -> None:
    """Send float32, float16 and bfloat16 CUDA tensors through the fused kernels, in all threads.

    They have never run on a GPU, so they are off until this is called: run `make gpu-check` first.
    """
    global _enabled
    if enabled and not _core.has_cuda_kernels():
        raise RuntimeError(
            "this build of orthonet has no CUDA kernels; install it from source with nvcc on PATH"
        )
    _enabled = enabled


def cuda_kernels_take(x: Tensor) -> bool:
    return _enabled and x.is_cuda and x.dtype in _STORAGES


class Kernels:
    """A network's plans for one device. On the CPU they are emulated, which only tests want."""

    def __init__(self, transform: _core.Transform, device: torch.device) -> None:
        self._transform = transform
        self._device = device

    def forward(self, x: Tensor, weights: Tensor | None = None) -> Tensor:
        """Along the last dimension, with the transform's own weights unless others are given."""
        y = x.new_empty((*x.shape[:-1], self._transform.num_outputs))
        plan = self._forward
        plan.run(self._own_weights if weights is None else weights, _as_matrix(x), _as_matrix(y))
        return y

    def backward(
        self, y_gradient: Tensor, x: Tensor, weights: Tensor, wants_x: bool
    ) -> tuple[Tensor, Tensor]:
        """The gradients by `x`, which is empty unless wanted, and by the weights."""
        x_gradient = x.new_empty(x.shape if wants_x else (0,))
        weight_gradient = weights.new_empty(weights.numel(), dtype=torch.float32)
        matrices = _as_matrix(x), _as_matrix(y_gradient), x_gradient.view(-1, x.shape[-1])
        self._backward.run(weights, *matrices, weight_gradient)
        return x_gradient, weight_gradient.view(weights.shape).to(weights.dtype)

    @cached_property
    def _forward(self) -> "_Plan":
        return _Plan(_core.CudaForwardPlan, self._transform, self._device)

    @cached_property
    def _backward(self) -> "_Plan":
        return _Plan(_core.CudaBackwardPlan, self._transform, self._device)

    @cached_property
    def _own_weights(self) -> Tensor:
        return _upload(torch.from_numpy(self._transform.weights()).float(), self._device)


class _Plan:
    """A native plan, with its tables on the device."""

    def __init__(
        self, kind: type[_core.CudaPlan], transform: _core.Transform, device: torch.device
    ) -> None:
        _require_enabled()
        self._index = device.index if device.type == "cuda" else _core.CUDA_EMULATOR
        with torch.cuda.device(self._index):
            if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
                raise RuntimeError("run the forward and backward passes once before capturing them")
            self._native: Any = kind(transform, self._index)
        self._tables = _upload(torch.from_numpy(self._native.tables()), device)

    def run(self, weights: Tensor, *arrays: Tensor) -> None:
        """Queues the kernels on the current stream. The first array has the input's rows."""
        _require_enabled()
        tables = self._tables
        for tensor in (weights, *arrays):
            if tensor.device != tables.device:
                raise ValueError(f"got tensors on both {tables.device} and {tensor.device}")
        weights = weights.float().contiguous().view(-1)
        workspace = tables.new_empty(self._native.workspace_bytes(len(arrays[0])))
        handle = 0
        if tables.is_cuda:
            stream = torch.cuda.current_stream(tables.device)
            tables.record_stream(stream)
            handle = stream.cuda_stream
        context = tables.data_ptr(), _describe(weights), _describe(workspace), handle
        with torch.cuda.device(self._index):
            self._native.run(context, *map(_describe, arrays))


def _require_enabled() -> None:
    """An exported program reaches the operators without asking `cuda_kernels_take`."""
    if not _enabled:
        raise RuntimeError("call orthonet.torch.use_cuda_kernels() to run this operator on a GPU")


def _upload(values: Tensor, device: torch.device) -> Tensor:
    # While torch.compile warms up a CUDA graph, all that this thread allocates belongs to it.
    with ThreadPoolExecutor(1) as other:
        return other.submit(lambda: values.to(device, copy=True)).result()


def _as_matrix(x: Tensor) -> Tensor:
    matrix = x.reshape(-1, x.shape[-1])
    return matrix if matrix.stride(1) == 1 else matrix.contiguous()


def _describe(array: Tensor) -> tuple[object, ...]:
    """A vector as a span, or a matrix as rows."""
    if array.dim() == 1:
        return array.data_ptr(), len(array)
    if array.dtype not in _STORAGES:
        raise TypeError(f"the CUDA kernels take float32, float16 or bfloat16, not {array.dtype}")
    return array.data_ptr(), *array.shape, array.stride(0), _STORAGES[array.dtype]
