"""Compress a photograph with a transform that was learned on another, beside the DCT.

Each 8x8 block is transformed and rounded, as in JPEG. The rate is the entropy of the rounded
numbers. The photographs come with scikit-learn, which needs Pillow to read them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy
from sklearn.datasets import load_sample_image

import orthonet as on

Blocks = NDArray[np.float64]


def blocks_of(name: str) -> Blocks:
    grey = load_sample_image(name).mean(axis=2)
    rows, columns = (side // 8 for side in grey.shape)
    tiles = grey[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8).swapaxes(1, 2)
    return np.asarray(tiles.reshape(-1, 64))


def rate_and_quality(transform: on.Transform, blocks: Blocks, step: float) -> tuple[float, float]:
    """Bits a pixel, and the peak signal-to-noise ratio in dB."""
    levels = np.round(transform(blocks) / step)
    bits = np.mean([entropy(np.unique_counts(column).counts, base=2) for column in levels.T])
    error = np.mean((transform.inverse(levels * step) - blocks) ** 2)
    return float(bits), float(10 * np.log10(255**2 / error))


training, unseen = blocks_of("china.jpg"), blocks_of("flower.jpg")
transforms = {
    "none": on.Transform(on.Wiring(64, [])),
    "DCT": on.Transform.known("dct2", (8, 8)),
    "learned": on.decorrelate(training, shape=(8, 8)),
}
for step in (8, 16, 32):
    for name, transform in transforms.items():
        bits, quality = rate_and_quality(transform, unseen, step)
        print(f"step {step:2}  {name:8} {bits:.3f} bits a pixel  {quality:.2f} dB")
