"""The operators for a network of trainable rotations."""

import hashlib
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from .. import _core
from ._cuda import Kernels
from ._routing import computed_in, network_kernels_take, require_floating, rows_of
from ._stages import Stages, Tables, run_stages

Plan = _core.FloatPlan | _core.DoublePlan

# By the digest of the wiring, so that layers of one size share them.
_stages: WeakValueDictionary[str, Stages] = WeakValueDictionary()
# By the memory of a layer's wiring, so that each keeps its compiled angles between the passes.
_plans: WeakKeyDictionary[torch.UntypedStorage, dict[torch.dtype, Plan]] = WeakKeyDictionary()
_kept: WeakKeyDictionary[torch.UntypedStorage, Stages] = WeakKeyDictionary()


class Network:
    """A wiring of rotations, without its angles.

    An operator takes only tensors and plain values, so the wiring reaches it as the bytes of a
    model file. An exported program therefore carries it, and runs in any process.
    """

    def __init__(self, wiring: _core.Wiring) -> None:
        self.__setstate__(_core.Transform.untrained(wiring, "rotation").serialize())

    def __getstate__(self) -> bytes:
        return self.code.numpy().tobytes()

    def __setstate__(self, state: bytes) -> None:
        self.code = torch.from_numpy(np.frombuffer(state, np.uint8).copy())
        self.digest, self.stages = _stages_of(state)
        self.num_inputs = self.stages.transform.num_inputs
        self.num_outputs = self.stages.transform.num_outputs

    @property
    def wiring(self) -> _core.Wiring:
        return self.stages.transform.wiring

    def __call__(self, x: Tensor, angles: Tensor) -> Tensor:
        require_floating(x, "the input")
        if x.dim() == 0 or x.shape[-1] != self.num_inputs:
            raise ValueError(
                f"the last dimension must be {self.num_inputs}, but the shape is {tuple(x.shape)}"
            )
        if network_kernels_take(x, angles):
            y: Tensor = rotate(x, angles, self.code, self.num_outputs)
            return y.to(x.dtype)
        return run_stages(x, angles, _tables(self.digest, x.device, computed_in(x)))


def _stages_of(code: bytes) -> tuple[str, Stages]:
    digest = hashlib.sha256(code).hexdigest()
    stages = _stages.get(digest) or _stages.setdefault(digest, Stages(_core.parse(code)))
    return digest, stages


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _tables(digest: str, device: torch.device, dtype: torch.dtype) -> Tables:
    return _stages[digest].tables(device, dtype)


def _plan(code: Tensor, dtype: torch.dtype) -> Plan:
    plans = _plans.setdefault(code.untyped_storage(), {})
    if dtype not in plans:
        wiring = _stages_of(code.numpy().tobytes())[1].transform.wiring
        plans[dtype] = (_core.DoublePlan if dtype == torch.float64 else _core.FloatPlan)(wiring)
    return plans[dtype]


def _cuda_kernels(code: Tensor, device: torch.device) -> Kernels:
    if (key := code.untyped_storage()) not in _kept:
        _kept[key] = _stages_of(code.numpy(force=True).tobytes())[1]
    return _kept[key].cuda_kernels(device)


@torch.library.custom_op("orthonet::rotate", mutates_args=(), device_types="cpu")
def rotate(x: Tensor, angles: Tensor, code: Tensor, num_outputs: int) -> Tensor:
    dtype = computed_in(x)
    y = x.new_empty((*x.shape[:-1], num_outputs), dtype=dtype)
    _plan(code, dtype).forward(
        angles.double().numpy(force=True),
        rows_of(x, dtype),
        y.numpy().reshape(-1, num_outputs),
        torch.get_num_threads(),
    )
    return y.to(x.dtype)


@rotate.register_kernel("cuda")
def _(x: Tensor, angles: Tensor, code: Tensor, num_outputs: int) -> Tensor:
    return _cuda_kernels(code, x.device).forward(x, angles)


@rotate.register_fake
def _(x: Tensor, angles: Tensor, code: Tensor, num_outputs: int) -> Tensor:
    return x.new_empty((*x.shape[:-1], num_outputs))


@torch.library.custom_op("orthonet::rotate_backward", mutates_args=(), device_types="cpu")
def rotate_backward(
    y_gradient: Tensor, x: Tensor, angles: Tensor, code: Tensor, wants_x: bool
) -> tuple[Tensor, Tensor]:
    dtype = computed_in(x)
    x_gradient = x.new_empty(x.shape if wants_x else (0,), dtype=dtype)
    angle_gradient = angles.new_empty(angles.shape, dtype=torch.float64)
    _plan(code, dtype).backward(
        angles.double().numpy(force=True),
        rows_of(x, dtype),
        rows_of(y_gradient, dtype),
        x_gradient.numpy().reshape(-1, x.shape[-1]),
        angle_gradient.numpy(),
        torch.get_num_threads(),
    )
    return x_gradient.to(x.dtype), angle_gradient.to(angles.dtype)


@rotate_backward.register_kernel("cuda")
def _(
    y_gradient: Tensor, x: Tensor, angles: Tensor, code: Tensor, wants_x: bool
) -> tuple[Tensor, Tensor]:
    return _cuda_kernels(code, x.device).backward(y_gradient, x, angles, wants_x)


@rotate_backward.register_fake
def _(
    y_gradient: Tensor, x: Tensor, angles: Tensor, code: Tensor, wants_x: bool
) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape if wants_x else (0,)), angles.new_empty(angles.shape)


def _save(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor, int], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])


def _backward(ctx: Any, y_gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, angles, code = ctx.saved_tensors
    wants_x = ctx.needs_input_grad[0]
    # With gradients enabled, it may be differentiated again.
    if torch.is_grad_enabled() or not network_kernels_take(y_gradient):
        tables = _stages_of(code.numpy().tobytes())[1].tables(x.device, computed_in(x))
        pull_back = torch.func.vjp(lambda x, angles: run_stages(x, angles, tables), x, angles)[1]
        x_gradient, angle_gradient = pull_back(y_gradient)
    else:
        x_gradient, angle_gradient = rotate_backward(y_gradient, x, angles, code, wants_x)
    return x_gradient if wants_x else None, angle_gradient, None, None


rotate.register_autograd(_backward, setup_context=_save)
rotate.register_autocast("cpu", torch.float32)


@torch.library.register_vmap(rotate)  # type: ignore[untyped-decorator]
def _(
    info: Any, dims: tuple[int | None, ...], x: Tensor, angles: Tensor, code: Tensor, outputs: int
) -> tuple[Tensor, int]:
    rows = x.expand(info.batch_size, *x.shape) if dims[0] is None else x.movedim(dims[0], 0)
    if dims[1] is None:
        return rotate(rows, angles, code, outputs), 0
    pairs = zip(rows, angles.unbind(dims[1]), strict=True)
    return torch.stack([rotate(*pair, code, outputs) for pair in pairs]), 0
