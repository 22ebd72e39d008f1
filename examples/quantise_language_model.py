"""The error of rounding a language model's weights to 4 bits: plain, and after a rotation.

Each row has one scale, so its largest entry sets the step for all. W x = (W Q')(Q x), so a rotation
Q may be rounded into the weights and applied to the inputs at run time. It needs transformers.
"""

import argparse
import statistics
from collections import defaultdict

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

import orthonet as on
from orthonet.torch import OrthogonalTransform


def rounding_error(weight: Tensor) -> float:
    steps = weight.abs().amax(dim=1, keepdim=True) / 7.5
    rounded = ((weight / steps).floor().clamp(-8, 7) + 0.5) * steps
    return float((rounded - weight).norm() / weight.norm())


def learned_rotation(weight: Tensor, steps: int) -> OrthogonalTransform:
    rotation = OrthogonalTransform(weight.shape[1], "random")
    optimizer = torch.optim.Adam(rotation.parameters(), 0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        # A row's squared error follows its largest square, for which this is a smooth stand-in.
        squares = (rotation(weight) / weight.std()).square()
        squares.square().square().sum(dim=1).pow(0.25).mean().backward()
        optimizer.step()
        schedule.step()
    return rotation.requires_grad_(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--every", type=int, default=10, help="take every so many of the blocks")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    results: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for block in model.model.layers[:: options.every]:
        for name, layer in block.named_modules():
            if not isinstance(layer, nn.Linear):
                continue
            weight = layer.weight.detach()
            random = OrthogonalTransform.from_transform(on.Transform.random(layer.in_features))
            learned = learned_rotation(weight, options.steps)
            errors = map(rounding_error, [weight, random(weight).detach(), learned(weight)])
            # A random rotation is stored as its seed, but a learned one as its angles.
            results[name].append((*errors, 16 * len(learned.angles) / weight.numel()))

    print(f"{'relative error':18}{'none':>8}{'random':>8}{'learned':>8}  its bits a weight")
    results["all"] = [row for rows in results.values() for row in rows]
    for name, rows in results.items():
        means = [statistics.mean(column) for column in zip(*rows, strict=True)]
        print(f"{name:18}" + "".join(f"{mean:8.3f}" for mean in means))


if __name__ == "__main__":
    main()
