from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array
from ._transform import Transform


class IntegerTransform:
    """What a transform's exported C computes in an integer arithmetic, bit for bit.

    `arithmetic` is "lossless", whose `inverse` gives the inputs back exactly, "q15" or "q31". It
    acts on the last axis, and returns int32.
    """

    def __init__(self, transform: Transform, arithmetic: str = "lossless") -> None:
        self._core = _core.IntegerTransform.make(transform._core, arithmetic)
        self._arguments = transform, arithmetic

    def __call__(self, x: ArrayLike) -> Array:
        return _run(self._core.forward, x, "x")

    def inverse(self, y: ArrayLike) -> Array:
        return _run(self._core.inverse, y, "y")

    @property
    def output_shift(self) -> int:
        """The outputs stand for the transform's, divided by 2 to this power."""
        return self._core.output_shift

    def __reduce__(self) -> tuple[type, tuple[Transform, str]]:
        return IntegerTransform, self._arguments


def _run(direction: Callable[[Array], Array], values: ArrayLike, name: str) -> Array:
    array = np.atleast_1d(values)
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    narrow = np.ascontiguousarray(array, np.int32)
    if not np.array_equal(narrow, array):
        raise ValueError(f"{name} holds {array[narrow != array][0]}, which does not fit in 32 bits")
    result = direction(narrow.reshape(-1, array.shape[-1]))
    return result.reshape(*array.shape[:-1], result.shape[1])
