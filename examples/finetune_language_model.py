"""Fine-tune a language model with `adapt`, beside PEFT's LoRA and BOFT.

The text is Python's own reference manual. The methods train in turns, on the same batches, so that
a noisy machine disturbs their step times alike. It needs transformers and peft.
"""

import argparse
import copy
import statistics
import time
from pydoc_data.topics import topics

import torch
from peft import BOFTConfig, LoraConfig, get_peft_model
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from orthonet.torch import adapt, merge

TARGETS = ["q_proj", "v_proj"]


class Run:
    def __init__(self, model: nn.Module, rate: float) -> None:
        self.model = model
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, rate, weight_decay=0)
        self.seconds: list[float] = []

    def step(self, tokens: Tensor) -> None:
        start = time.perf_counter()
        self.model(input_ids=tokens, labels=tokens).loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.seconds.append(time.perf_counter() - start)


@torch.no_grad()
def loss_on(model: nn.Module, batches: Tensor) -> float:
    return statistics.fmean(model(input_ids=tokens, labels=tokens).loss for tokens in batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--rate", type=float, default=2e-3)
    options = parser.parse_args()

    torch.manual_seed(0)
    # Topics repeat each other's paragraphs, which must not land on both sides of the split.
    text = "\n\n".join(dict.fromkeys("\n\n".join(topics.values()).split("\n\n")))
    tokens = torch.tensor(AutoTokenizer.from_pretrained(options.model)(text).input_ids)
    pieces = tokens[: len(tokens) // 256 * 256].view(-1, 128)
    batches = pieces[torch.randperm(len(pieces))].view(-1, 2, 128)
    held_out, training = batches[:8], batches[8 : 8 + options.steps]

    base = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    lora = LoraConfig(r=8, target_modules=TARGETS)
    boft = BOFTConfig(boft_block_size=4, boft_n_butterfly_factor=2, target_modules=TARGETS)
    runs = {
        "orthonet": Run(adapt(copy.deepcopy(base), TARGETS), options.rate),
        "LoRA": Run(get_peft_model(copy.deepcopy(base), lora), options.rate),
        "BOFT": Run(get_peft_model(copy.deepcopy(base), boft), options.rate),
    }
    for batch in training:
        for run in runs.values():
            run.step(batch)

    print(f"{'before':9} held-out loss {loss_on(base, held_out):.3f}")
    for name, run in runs.items():
        ratios = [a / b for a, b in zip(run.seconds, runs["LoRA"].seconds, strict=True)]
        print(
            f"{name:9} held-out loss {loss_on(run.model, held_out):.3f}, "
            f"{sum(weight.numel() for weight in run.weights)} weights, "
            f"{statistics.median(run.seconds):.2f} s a step, "
            f"{statistics.median(ratios):.2f} of LoRA's"
        )
    with torch.no_grad():
        adapted = runs["orthonet"].model(held_out[0]).logits
        merged = merge(runs["orthonet"].model)(held_out[0]).logits
    print(f"merging changes the logits by {(merged - adapted).norm() / adapted.norm():.1e}")


if __name__ == "__main__":
    main()
