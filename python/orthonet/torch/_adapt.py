"""Orthogonal fine-tuning: a trainable rotation in front of each frozen linear layer."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn

from ._layers import OrthogonalTransform
from ._routing import computed_in

Model = TypeVar("Model", bound=nn.Module)


class AdaptedLinear(nn.Module):
    """`base(rotation(x))`. It keeps the lengths of the weight's rows, and their angles."""

    def __init__(self, base: nn.Linear, depth: int | None = None) -> None:
        super().__init__()
        self.base = base
        self.in_features, self.out_features = base.in_features, base.out_features
        # In half precision, small updates of the angles would be rounded away.
        self.rotation = OrthogonalTransform(
            base.in_features, depth=depth, device=base.weight.device, dtype=computed_in(base.weight)
        )
        self.train(base.training)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.base(self.rotation(x))
        return y

    # Some modules, such as nn.MultiheadAttention, read these instead of calling the layer.
    @property
    def weight(self) -> Tensor:
        return self.rotation.inverse(self.base.weight)

    @property
    def bias(self) -> Tensor | None:
        return self.base.bias


def adapt(model: Model, target_modules: str | Iterable[str], *, depth: int | None = None) -> Model:
    """Freeze `model`, and give each named `nn.Linear` a trainable rotation of its inputs.

    It changes the model in place and returns it. Until training, the outputs are as before.

    Args:
        target_modules: Whole names, or their endings after a dot, such as `["q_proj", "v_proj"]`.
        depth: The stages of each rotation, as in `OrthogonalTransform`.
    """
    targets = [target_modules] if isinstance(target_modules, str) else list(target_modules)
    if not targets:
        raise ValueError("target_modules is empty")
    modules = dict(model.named_modules(remove_duplicate=False))
    chosen: dict[str, nn.Linear] = {}
    for target in targets:
        names = [name for name in modules if name == target or name.endswith(f".{target}")]
        if not names:
            raise ValueError(f"the model has no module named {target!r}")
        for name in names:
            if not isinstance(module := modules[name], nn.Linear):
                raise TypeError(f"{name} is a {type(module).__name__}, not an nn.Linear")
            chosen[name] = module

    adapters = {linear: AdaptedLinear(linear, depth) for linear in set(chosen.values())}
    model.requires_grad_(False)
    for name, linear in chosen.items():
        model.set_submodule(name, adapters[linear])
    for adapter in _adapters(model).values():
        adapter.rotation.requires_grad_(True)
    return model


def merge(model: Model) -> Model:
    """Fold each rotation into its layer's weight, leaving the model's own modules. In place."""
    adapters = _adapters(model)
    with torch.no_grad():
        for adapter in set(adapters.values()):
            # A new parameter, since the old one may be tied to another module's.
            trains = adapter.base.weight.requires_grad
            adapter.base.weight = nn.Parameter(adapter.weight, requires_grad=trains)
    for name, adapter in adapters.items():
        model.set_submodule(name, adapter.base)
    return model


def adapter_state_dict(model: nn.Module) -> dict[str, Tensor]:
    """The angles alone, by the names of their layers: all that fine-tuning changes."""
    return {name: each.rotation.angles.detach().clone() for name, each in _adapters(model).items()}


def load_adapter_state_dict(model: nn.Module, angles: Mapping[str, Tensor]) -> None:
    """Into a model that `adapt` was given the same arguments for."""
    adapters = _adapters(model)
    if differing := sorted(adapters.keys() ^ angles.keys()):
        raise ValueError(f"the model and the saved angles differ in the layers {differing}")
    for name, adapter in adapters.items():
        if (count := len(adapter.rotation.angles)) != angles[name].numel():
            raise ValueError(f"{name} has {count} angles, but {angles[name].numel()} were saved")
    for name, adapter in adapters.items():
        adapter.rotation.load_state_dict({"angles": angles[name]})


def _adapters(model: nn.Module) -> dict[str, AdaptedLinear]:
    modules = model.named_modules(remove_duplicate=False)
    return {name: module for name, module in modules if isinstance(module, AdaptedLinear)}
