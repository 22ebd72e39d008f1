from __future__ import annotations

import threading
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_count, as_flat, as_rows, is_dask


class Moments:
    """The count, mean and covariance of rows that arrive in blocks, in double precision.

    An offset costs no accuracy. They are all that `decorrelate` and `orthogonality` need, so those
    work on more rows than fit in memory, or on one machine.
    """

    def __init__(self, size: int) -> None:
        self._core = _core.Moments(as_count(size, "the size"))
        self._lock = threading.Lock()  # Updates run without the GIL.

    @classmethod
    def of(cls, x: ArrayLike) -> Moments:
        """Of a matrix's rows. A Dask array is reduced where its blocks are."""
        if is_dask(x):
            return _reduce_blocks(x)
        rows = as_rows(x, "x")
        return cls(rows.shape[1]).update(rows)

    def update(self, x: ArrayLike, sample_weight: ArrayLike | None = None) -> Moments:
        """Add the rows of `x`, and return self. A weight of 2 counts a row twice."""
        rows, weights = as_rows(x, "x"), as_flat(sample_weight, "sample_weight")
        with self._lock:
            self._core.update(rows, weights)
        return self

    def merge(self, other: Moments) -> Moments:
        """Add the rows that `other` has seen, and return self."""
        with self._lock:
            self._core.merge(other._core)
        return self

    @property
    def size(self) -> int:
        """The number of columns."""
        return self._core.size

    @property
    def count(self) -> float:
        """The number of rows, or the sum of their weights."""
        return self._core.count

    @property
    def mean(self) -> Array:
        return self._core.mean()

    @property
    def covariance(self) -> Array:
        """Divided by the count, not by one less: `np.cov(x.T, bias=True)`."""
        return self._core.covariance()

    def __getstate__(self) -> tuple[float, list[float], Array]:
        return self.count, self.mean.tolist(), self._core.scatter()

    def __setstate__(self, state: tuple[float, list[float], Array]) -> None:
        self._core = _core.Moments.restore(*state)
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<Moments of {self.count:.15g} rows of {self.size} columns>"


def _merged(*parts: Moments) -> Moments:
    total = Moments(parts[0].size)
    for part in parts:
        total.merge(part)
    return total


def _reduce_blocks(x: Any) -> Moments:
    from dask.delayed import delayed

    if x.ndim != 2:
        raise ValueError(f"x must have 2 dimensions, not the shape {x.shape}")
    parts = [delayed(Moments.of)(block) for block in x.rechunk({1: -1}).to_delayed().ravel()]
    while len(parts) > 1:
        parts = [delayed(_merged)(*parts[i : i + 4]) for i in range(0, len(parts), 4)]
    total: Moments = parts[0].compute()
    return total


class Orthogonality(NamedTuple):
    """How nearly orthogonal some features are, from their covariance K."""

    covariance: float
    """Münzel's measure, sum K_ii^2 / sum K_ij^2. One dominant variance also takes it near 1."""
    correlation: float
    """The same ratio on the correlations of the live features, which no scaling changes."""
    effective_rank: float
    """How many directions share the variance."""
    dead: int
    """The number of constant features."""


def orthogonality(features: ArrayLike | Moments) -> Orthogonality:
    """Measure the columns of `features`. If all are constant, the ratios are 0."""
    if isinstance(features, Moments):
        return Orthogonality(*features._core.orthogonality())
    if is_dask(features):
        return orthogonality(Moments.of(features))
    return Orthogonality(*_core.orthogonality(as_rows(features, "features")))
