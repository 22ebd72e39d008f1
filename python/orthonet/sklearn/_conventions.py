from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from .._arrays import Array, as_count, as_flat

RandomState: TypeAlias = int | np.random.RandomState | None


def seed_of(random_state: RandomState) -> int:
    """An integer is the seed itself, so that it gives what the program's --seed gives."""
    if isinstance(random_state, Integral):
        return as_count(random_state, "random_state")
    return int(check_random_state(random_state).randint(2**31))


def weights_of(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return as_flat(np.broadcast_to(weights, rows), "sample_weight")
