from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .._moments import Moments


@torch.no_grad()
def solve_head(
    model: nn.Module,
    head: nn.Linear,
    batches: Iterable[Sequence[Any]],
    *,
    ridge: float | None = None,
) -> nn.Linear:
    """Set `head` to the least-squares map from its inputs to the targets, in one pass.

    Args:
        model: Runs on each batch, in evaluation mode. If `head` is not one of its modules, the
            model's outputs are the head's inputs.
        batches: Pairs of inputs and targets, as from a `DataLoader`. Inputs that are a mapping are
            passed as keywords. Integer targets are classes, and negative ones are left out. The
            head then gives scores near 0 and 1: their largest is the label, but they are no logits.
        ridge: As a share of the features' mean variance; by default chosen by generalised
            cross-validation. At 0 the head is the solution of least norm.
    """
    if head.bias is None:
        raise ValueError("the head needs a bias, since the features are centred")
    moments = Moments(head.in_features + head.out_features)
    seen: list[Tensor] = []
    hook = head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        for inputs, targets in batches:
            seen.clear()
            outputs = _run(model, inputs, head.weight.device)
            if head in modes and len(seen) != 1:
                raise ValueError(f"the model calls the head {len(seen)} times, not once")
            features = (seen[0] if seen else outputs).reshape(-1, head.in_features)
            moments.update(_joined(features.cpu(), targets.cpu(), head.out_features).numpy())
    finally:
        hook.remove()
        for module, was_training in modes.items():
            module.training = was_training
    if moments.count == 0:
        raise ValueError("the batches hold no rows")
    weights, intercept = moments._core.project(head.in_features, ridge)
    head.weight.copy_(torch.from_numpy(weights.T).to(head.weight.dtype))
    head.bias.copy_(torch.from_numpy(intercept).to(head.bias.dtype))
    return head


def _run(model: nn.Module, inputs: Any, device: torch.device) -> Any:
    if isinstance(inputs, Mapping):
        return model(**{k: v.to(device) if torch.is_tensor(v) else v for k, v in inputs.items()})
    return model(inputs.to(device))


def _joined(features: Tensor, targets: Tensor, outputs: int) -> Tensor:
    """Rows of features and then targets."""
    rows = len(features)
    if not targets.is_floating_point() and outputs > 1 and targets.numel() == rows:
        labels = targets.flatten().long()
        if (labels >= outputs).any():
            raise ValueError(f"there is a label {int(labels.max())}, but only {outputs} outputs")
        features, targets = (
            features[labels >= 0],
            nn.functional.one_hot(labels[labels >= 0], outputs),
        )
    elif targets.numel() != rows * outputs:
        raise ValueError(
            f"targets of the shape {tuple(targets.shape)} do not suit {rows} rows "
            f"of {outputs} outputs"
        )
    return torch.cat([features.double(), targets.reshape(-1, outputs).double()], dim=1)
