"""Runs the scripts in examples/, and checks that what they print shows what they are there for."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(capsys, monkeypatch):
    """Returns a function that gives the numbers after a label in the script's output."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        output = capsys.readouterr().out

        def numbers(label):
            line = re.search(f"^{label}(.*)", output, re.MULTILINE).group(1)
            return [float(word) for word in re.findall(r"\d[\d.]*(?:e-\d+)?", line)]

        return numbers

    return run


@pytest.fixture(scope="module")
def tiny_language_model(tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("model")
    config = transformers.LlamaConfig(
        vocab_size=384,
        hidden_size=48,
        intermediate_size=80,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    transformers.ByT5Tokenizer().save_pretrained(folder)
    return folder


def test_compress_images(example):
    numbers = example("compress_images.py")
    plain, dct, learned = (numbers(f"step 16  {name}") for name in ("none", "DCT", "learned"))
    assert learned[0] < 1.1 * dct[0] < plain[0] / 2
    assert learned[1] > dct[1] - 0.5


def test_rotate_then_quantise(example):
    numbers = example("rotate_then_quantise.py")
    plain, rotated = numbers("3 bits  plain"), numbers("3 bits  rotated")
    assert rotated[0] < 0.8 * plain[0]
    assert rotated[1] > plain[1]


def test_classify_frame(example):
    numbers = example("classify_frame.py")
    assert numbers("accuracy")[0] > 0.8
    assert numbers("orthogonality")[0] > 0.9999


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_finetune_language_model(example, tiny_language_model):
    pytest.importorskip("peft")
    numbers = example("finetune_language_model.py", "--model", tiny_language_model, "--steps", 10)
    assert numbers("orthonet")[0] < numbers("before")[0]
    assert numbers("merging")[0] < 1e-5


def test_quantise_language_model(example, tiny_language_model):
    numbers = example("quantise_language_model.py", "--model", tiny_language_model, "--steps", 20)
    _, random, learned, _ = numbers("all")
    assert learned < random


def test_lossless_ecg(example, tmp_path):
    noise = np.random.default_rng(0).normal(size=20000)
    signal = np.round(np.convolve(noise, 20 * np.hanning(15))) / 200
    np.savetxt(tmp_path / "signal.csv", signal, header="mV")
    numbers = example("lossless_ecg.py", tmp_path / "signal.csv", "--output", tmp_path / "ecg.c")
    assert numbers("learned")[0] < numbers("differences")[0] < numbers("raw")[0]
    assert "ecg_inverse" in (tmp_path / "ecg.h").read_text()
