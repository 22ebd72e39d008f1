import os
from typing import Any

from . import _core
from ._arrays import Path
from ._model import Model
from ._transform import Transform


def load(path: Path) -> Any:
    """The `Transform` or `Model` in a file that Python, C++ or the orthonet program saved.

    The file holds no code. One that is damaged, or from a newer release, raises ValueError.
    """
    core = _core.load(os.fspath(path))
    return Model(core) if isinstance(core, _core.Model) else Transform._wrap(core)
