"""Rotate vectors before quantising them, as vector search does.

A rotation changes no distance, but spreads a vector's few large entries over all of them, so that
one step suits every entry. The vectors are the spectra of scikit-learn's 8x8 digits.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.neighbors import NearestNeighbors

import orthonet as on

Vectors = NDArray[np.float64]


def quantised(vectors: Vectors, bits: int) -> Vectors:
    """With one scale for each vector."""
    steps = np.abs(vectors).max(axis=1, keepdims=True) / (2 ** (bits - 1) - 0.5)
    return np.asarray((np.floor(vectors / steps) + 0.5) * steps)


def neighbours(stored: Vectors, queries: Vectors) -> NDArray[np.intp]:
    search = NearestNeighbors(n_neighbors=10).fit(stored)
    return np.asarray(search.kneighbors(queries, return_distance=False))


vectors = on.Transform.known("dct2", (8, 8))(load_digits().data)
vectors -= vectors.mean(axis=0)
queries, stored = vectors[:200], vectors[200:]
truth = neighbours(stored, queries)

rotations = {"plain": on.Transform(on.Wiring(64, [])), "rotated": on.Transform.random(64, seed=0)}
for bits in (2, 3, 4):
    for name, rotation in rotations.items():
        restored = rotation.inverse(quantised(rotation(stored), bits))
        error = np.linalg.norm(restored - stored) / np.linalg.norm(stored)
        found = neighbours(restored, queries)
        recall = np.mean([np.isin(a, b).mean() for a, b in zip(truth, found, strict=True)])
        print(f"{bits} bits  {name:8} error {error:.3f}  recall of the nearest ten {recall:.3f}")
