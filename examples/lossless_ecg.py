"""Code an electrocardiogram losslessly with a transform that was learned on its first half.

    python examples/lossless_ecg.py ecg.csv --output ecg.c

The file has one sample a line, after a header. The transform is exported as C for the device, and
`IntegerTransform` computes the same integers here.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

import orthonet as on

Integers = NDArray[np.integer]


def bits_a_sample(rows: Integers) -> float:
    """The entropy of each column's four leading bits, plus its other bits as they are.

    Counting whole values would flatter wide columns, most of whose values come up only once.
    """
    plain = np.maximum(np.frexp(rows)[1] - 4, 0)
    leading = np.sign(rows) * (np.abs(rows) >> plain << plain)
    coded = [entropy(np.unique_counts(column).counts, base=2) for column in leading.T]
    return float(np.mean(coded) + plain.mean())


parser = argparse.ArgumentParser(description="Code a signal losslessly with a learned transform.")
parser.add_argument("signal", help="a text file with a header and one column")
parser.add_argument("--gain", type=float, default=200, help="the converter's steps to a unit")
parser.add_argument("--window", type=int, default=16, help="a power of two")
parser.add_argument("--output", default="ecg.c")
options = parser.parse_args()

scaled = options.gain * np.loadtxt(options.signal, skiprows=1)
samples = np.rint(scaled).astype(np.int32)
if not np.allclose(samples, scaled, rtol=0, atol=0.01):
    parser.error(f"at a gain of {options.gain:g} the samples are not whole; give the right --gain")
windows = samples[: len(samples) // options.window * options.window].reshape(-1, options.window)
training, unseen = np.array_split(windows, 2)

# Nothing is gained by taking a variance below that of the rounding, which is about 1.
learned = on.decorrelate(training, noise_floor=1 / max(training.var(), 1), dct_margin=0)
print(learned.report["verdict"])
cost = learned.export(options.output, arithmetic="lossless")
print(f"{options.output}: {cost['multiplications']} multiplications a window")

codes = {"raw": unseen.reshape(-1, 1), "differences": np.diff(unseen.reshape(-1, 1), axis=0)}
for name, transform in {
    "DCT": on.Transform.known("dct2", options.window),
    "learned": learned,
}.items():
    lossless = on.IntegerTransform(transform)
    codes[name] = lossless(unseen)
    assert np.array_equal(lossless.inverse(codes[name]), unseen)
for name, rows in codes.items():
    print(f"{name:12}{bits_a_sample(rows):6.2f} bits a sample")
