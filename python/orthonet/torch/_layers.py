from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from .. import _core
from .._arrays import Array, Report, as_flat
from .._learning import factorize
from .._transform import Transform
from .._wiring import Wiring
from ._network import Network

Device = torch.device | str | int | None


class _Rotations(nn.Module):
    """Angles on a wiring. If the sizes do not imply that wiring, the state dict carries it."""

    wiring: Tensor | None

    def __init__(self, start: Transform, device: Device, dtype: torch.dtype | None) -> None:
        super().__init__()
        self.angles = nn.Parameter(torch.empty(len(start.weights), device=device, dtype=dtype))
        self.register_buffer("wiring", None)
        self._connect(start._core.wiring)

    def _connect(self, wiring: _core.Wiring) -> None:
        self._network = Network(wiring)

    def _adopt(self, wiring: _core.Wiring) -> None:
        ours = self._network.num_outputs, self._network.num_inputs
        if (shape := (len(wiring.outputs()), len(wiring.inputs()))) != ours:
            raise ValueError(f"the wiring's matrix has the shape {shape}, but the layer's {ours}")
        self._connect(wiring)
        self.wiring = self._network.code.to(self.angles.device, copy=True)
        if len(self.angles) != wiring.num_trainable:
            self.angles.data = self.angles.new_empty(wiring.num_trainable)
            self.angles.grad = None

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if (code := state.get(prefix + "wiring")) is not None:
            self._adopt(_core.parse(code.numpy(force=True).tobytes()).wiring)
        super()._load_from_state_dict(state, prefix, *rest)

    def _transform(self, **gains: Array) -> Transform:
        wiring = Wiring._wrap(self._network.wiring)
        return Transform(wiring, _to_numpy(self.angles), neuron="rotation", **gains)

    def _identity_rows(self) -> Tensor:
        size = self._network.num_inputs
        return torch.eye(size, device=self.angles.device, dtype=self.angles.dtype)


class OrthogonalTransform(_Rotations):
    """A trainable n x n rotation in O(n log n), exactly orthogonal whatever its `angles` become.

    Args:
        size: n, which may be any number. The layer acts on the last dimension.
        init: "identity", "random" (drawn from PyTorch's generator), or an orthogonal `Transform`,
            whose wiring the layer then has.
        depth: The number of stages; by default just enough to mix every input into every output.
    """

    def __init__(
        self,
        size: int,
        init: str | Transform = "identity",
        *,
        depth: int | None = None,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        if isinstance(init, Transform):
            if depth is not None:
                raise ValueError("a Transform has a depth of its own")
            init = _without_gains(_require_orthogonal(init, size))
        elif init not in ("identity", "random"):
            raise ValueError(f"init must be 'identity', 'random' or a Transform, not {init!r}")
        start = init if isinstance(init, Transform) else Transform(Wiring.butterfly(size, depth))
        super().__init__(start, device, dtype)
        self.size = size
        self.init = init
        if isinstance(init, Transform):
            self._adopt(init._core.wiring)
        self.reset_parameters()

    @classmethod
    def from_transform(
        cls, transform: Transform, *, device: Device = None, dtype: torch.dtype | None = None
    ) -> OrthogonalTransform:
        return cls(transform.size, transform, device=device, dtype=dtype)

    def _connect(self, wiring: _core.Wiring) -> None:
        super()._connect(wiring)
        self._transpose = Network(wiring.transposed())

    def reset_parameters(self) -> None:
        if isinstance(self.init, Transform):
            _assign(self.angles, self.init.weights)
        elif self.init == "random":
            _assign(self.angles, _random(self.size, self._network.wiring.num_stages).weights())
        else:
            nn.init.zeros_(self.angles)

    def forward(self, x: Tensor) -> Tensor:
        return self._network(x, self.angles)

    def inverse(self, y: Tensor) -> Tensor:
        return self._transpose(y, self.angles.flip(0))

    def to_dense(self) -> Tensor:
        """The differentiable matrix Q for which `self(x) == x @ Q.T`."""
        return self.forward(self._identity_rows()).T

    def to_transform(self) -> Transform:
        """A copy that NumPy, the orthonet program and the export to C take."""
        return self._transform()

    def extra_repr(self) -> str:
        return f"{self.size}, stages={self._network.wiring.num_stages}"


class ButterflyLinear(_Rotations):
    """Takes the place of `nn.Linear`, with O(n log n) weights for n = max(in, out).

    It scales each input, rotates, scales each output and adds a bias. Its outputs start with the
    variance of `nn.Linear`'s. `depth` is as in `OrthogonalTransform`; more stages express more.
    """

    bias: nn.Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
        *,
        depth: int | None = None,
    ) -> None:
        if min(in_features, out_features) < 1:
            raise ValueError(f"a layer cannot have {in_features} inputs and {out_features} outputs")
        wiring = Wiring.butterfly(max(in_features, out_features), depth)
        start = Transform(Wiring._wrap(wiring._core.narrowed(in_features))).truncated(out_features)
        super().__init__(start, device, dtype)
        self.in_features = in_features
        self.out_features = out_features
        self.depth = wiring.num_stages
        self.input_gain = nn.Parameter(self.angles.new_empty(in_features))
        self.output_gain = nn.Parameter(self.angles.new_empty(out_features))
        self.register_parameter(
            "bias", nn.Parameter(self.angles.new_empty(out_features)) if bias else None
        )
        self.report: Report = {}
        self.reset_parameters()

    @classmethod
    def from_linear(cls, linear: nn.Linear, **options: Any) -> ButterflyLinear:
        """The layer nearest to a trained one that `orthonet.factorize` finds, given `options`.

        Its `report["error"]` is the relative error of the weight. Most trained weights have no
        fast form, so expect that to be large, and to train further.
        """
        found = factorize(_to_numpy(linear.weight), **options)
        weight, bias = linear.weight, linear.bias
        layer = cls(weight.shape[1], weight.shape[0], bias is not None, weight.device, weight.dtype)
        layer._adopt(found._core.wiring)
        layer.report = found.report
        _assign(layer.angles, found.weights)
        _assign(layer.input_gain, found.input_gains)
        _assign(layer.output_gain, found.output_gains)
        if layer.bias is not None:
            _assign(layer.bias, _to_numpy(bias))
        return layer

    def reset_parameters(self) -> None:
        width = max(self.in_features, self.out_features)
        if self.wiring is None:
            rotation, ones = _random(width, self.depth), as_flat(None, "gains")
            wiring = rotation.wiring.narrowed(self.in_features)
            narrowed = _core.Transform.make(wiring, "rotation", rotation.weights(), ones, ones)
            _assign(self.angles, narrowed.truncated(self.out_features).weights())
        else:
            nn.init.uniform_(self.angles, -math.pi, math.pi)
        nn.init.ones_(self.input_gain)
        nn.init.constant_(self.output_gain, math.sqrt(width / self.in_features / 3))
        if self.bias is not None:
            nn.init.uniform_(self.bias, -(self.in_features**-0.5), self.in_features**-0.5)

    def _product(self, x: Tensor) -> Tensor:
        return self._network(x * self.input_gain, self.angles) * self.output_gain

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-1:] != (self.in_features,):  # The gains would broadcast a single column.
            raise ValueError(
                f"the last dimension must be {self.in_features}, but the shape is {tuple(x.shape)}"
            )
        y = self._product(x)
        return (y if self.bias is None else y + self.bias).to(x.dtype)

    @property
    def weight(self) -> Tensor:
        """The differentiable dense matrix, as `nn.Linear` has it. It is built on every access."""
        return self._product(self._identity_rows()).T

    def to_transform(self) -> Transform:
        """A copy without the bias."""
        gains = {"input_gains": self.input_gain, "output_gains": self.output_gain}
        return self._transform(**{name: _to_numpy(gain) for name, gain in gains.items()})

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, stages={self._network.wiring.num_stages}"
        )


def _to_numpy(values: Tensor) -> Array:
    return values.detach().cpu().double().numpy()


def _assign(parameter: Tensor, values: Array) -> None:
    with torch.no_grad():
        parameter.copy_(torch.from_numpy(values.copy()).to(parameter.dtype))


def _random(size: int, depth: int) -> _core.Transform:
    return _core.Transform.random(size, int(torch.randint(2**62, (), device="cpu")), depth)


def _require_orthogonal(transform: Transform, size: int) -> Transform:
    if transform.dtype.kind == "c" or transform.size != size:
        raise ValueError(f"init must take {size} real inputs, but is {transform!r}")
    # Other angles show up a wiring whose fixed parts are orthogonal only together with these.
    moved = Transform(
        transform.wiring,
        transform.weights + 1,
        neuron=transform.neuron,
        input_gains=transform.input_gains,
        output_gains=transform.output_gains,
    )
    if transform.neuron != "rotation" or not (transform.is_orthogonal and moved.is_orthogonal):
        raise ValueError(f"init must be an orthogonal network of rotations, but is {transform!r}")
    return transform


def _without_gains(transform: Transform) -> Transform:
    """Composing turns the gains, which here are signs, into fixed scales of the wiring."""
    outputs, inputs = transform.shape
    return Transform(Wiring(outputs, [])) @ transform @ Transform(Wiring(inputs, []))
