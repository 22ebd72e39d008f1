"""Draws the README's picture of a fast PCA: `python bench/pictures.py MNIST_IMAGES OUTPUT.png`."""

import gzip
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import orthonet as on
from orthonet import plot

source, output = sys.argv[1:]
images = np.frombuffer(gzip.decompress(Path(source).read_bytes()), np.uint8, offset=16)
moments = on.Moments.of(images.reshape(-1, 784).astype(np.float32))
transform = on.decorrelate(moments)

figure, (left, right) = plt.subplots(
    1, 2, figsize=(9, 3.8), width_ratios=[1, 1.4], layout="constrained"
)
plot.basis(transform, 16, (28, 28), left).set_title("The first outputs' basis")
plot.energy(moments, {"orthonet": transform}, right).set_title("What they keep, and cost")
figure.savefig(output, dpi=100)
