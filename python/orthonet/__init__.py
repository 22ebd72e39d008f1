"""Learned orthogonal transforms that run in O(N log N), and networks with orthogonal features.

The submodules `orthonet.sklearn`, `orthonet.torch` and `orthonet.plot` need the libraries that
they are named for, so they are not imported here.
"""

from . import _core
from ._core import get_num_threads, set_num_threads, simd_target
from ._integers import IntegerTransform
from ._learning import decorrelate, diagonalize, factorize, fit
from ._loading import load
from ._model import Model
from ._moments import Moments, Orthogonality, orthogonality
from ._progress import Progress
from ._transform import Transform
from ._wiring import Wiring

__version__ = _core.version()

__all__ = [
    "IntegerTransform",
    "Model",
    "Moments",
    "Orthogonality",
    "Progress",
    "Transform",
    "Wiring",
    "decorrelate",
    "diagonalize",
    "factorize",
    "fit",
    "get_num_threads",
    "load",
    "orthogonality",
    "set_num_threads",
    "simd_target",
]
