"""A network of rotations stage by stage, in PyTorch's own operations."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._arrays import Array
from ._cuda import Kernels

Tables = tuple[Tensor, Tensor, Tensor, Tensor]


def run_stages(x: Tensor, angles: Tensor, tables: Tables) -> Tensor:
    """Each stage makes every wire `own * itself + cross * its partner`."""
    sources, stages, outputs, constants = tables
    angles = angles.to(constants.dtype)
    entries = torch.cat([angles.cos(), angles.sin(), -angles.sin(), constants])
    own, cross = entries[stages[1:3]] * entries[stages[3]]
    wires = torch.nn.functional.pad(x.to(constants.dtype), (0, 1)).index_select(-1, sources)
    for stage in range(stages.shape[1]):
        wires = own[stage] * wires + cross[stage] * wires.index_select(-1, stages[0, stage])
    return wires.index_select(-1, outputs).to(x.dtype)


class Stages:
    """A wiring as the tables of `run_stages`, made when they are first wanted."""

    def __init__(self, transform: _core.Transform) -> None:
        self.transform = transform
        self._placed: dict[tuple[torch.device, torch.dtype], Tables] = {}
        self._kernels: dict[torch.device, Kernels] = {}

    def cuda_kernels(self, device: torch.device) -> Kernels:
        return self._kernels.setdefault(device, Kernels(self.transform, device))

    def tables(self, device: torch.device, dtype: torch.dtype) -> Tables:
        if (device, dtype) in self._placed:
            return self._placed[device, dtype]
        with torch.inference_mode(False):
            *indices, constants = (torch.from_numpy(array) for array in self._arrays)
            sources, stages, outputs = (index.to(device) for index in indices)
            tables = sources, stages, outputs, constants.to(dtype).to(device)
        # A tracer's or torch.func's stand-ins must not outlive their call.
        if type(sources) is Tensor and not torch._C._are_functorch_transforms_active():
            self._placed[device, dtype] = tables
        return tables

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        wiring = self.transform.wiring
        count, inputs = wiring.num_trainable, wiring.inputs()
        sources = np.full(wiring.num_wires, len(inputs))  # The padding's zero.
        sources[inputs] = np.arange(len(inputs))

        # After the cosines, the sines and their negatives come 0, 1, the blocks and the scales.
        zero, one, first_block = 3 * count, 3 * count + 1, 3 * count + 2
        constants = [np.array([0.0, 1.0]), wiring.fixed_blocks().ravel()]
        stages = np.empty((4, wiring.num_stages, wiring.num_wires), np.int64)
        partners, own, cross, scales = stages
        partners[:], own[:], cross[:], scales[:] = np.arange(wiring.num_wires), one, zero, one
        angles_before = 0
        for stage in range(wiring.num_stages):
            first, second, block = wiring.butterflies(stage).T
            trains = block < 0
            angle = angles_before + np.cumsum(trains) - 1
            angles_before += trains.sum()
            a, b, c, d = np.where(
                trains,
                angle + count * np.array([[0], [1], [2], [0]]),
                first_block + 4 * block + np.arange(4)[:, None],
            )
            partners[stage, first], own[stage, first], cross[stage, first] = second, a, b
            partners[stage, second], own[stage, second], cross[stage, second] = first, d, c
            if len(factors := wiring.scales(stage)):
                scales[stage] = zero + sum(map(len, constants)) + np.arange(len(factors))
                constants.append(factors)
        return sources, stages, wiring.outputs().astype(np.int64), np.concatenate(constants)
