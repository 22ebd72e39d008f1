from __future__ import annotations

import os
from collections.abc import Iterable

from . import _core
from ._arrays import Array, Path, Size, as_count, as_grid


class Wiring:
    """The flow graph of a network, without its weights.

    `Wiring(4, [[(0, 1), (2, 3)], [(0, 2), (1, 3)]])` has four wires and two stages. Each stage
    lists disjoint pairs of wires, and each pair is a trainable butterfly. For fixed blocks and
    scales, `load` a JSON file.
    """

    def __init__(
        self, size: int, stages: Iterable[Iterable[Iterable[int]]], name: str = "custom"
    ) -> None:
        pairs = [
            [[as_count(wire, "a wire") for wire in pair] for pair in stage] for stage in stages
        ]
        for index, stage in enumerate(pairs):
            for pair in stage:
                if len(pair) != 2 or max(pair) >= size:
                    raise ValueError(f"stage {index}: {pair} is not a pair of wires below {size}")
        self._core = _core.Wiring.from_pairs(as_count(size, "the size"), pairs, name)

    @classmethod
    def _wrap(cls, core: _core.Wiring) -> Wiring:
        wiring = cls.__new__(cls)
        wiring._core = core
        return wiring

    @classmethod
    def butterfly(cls, size: int, depth: int | None = None) -> Wiring:
        """The generic network of any size; by default just deep enough to mix every wire."""
        size, depth = as_count(size, "the size"), as_count(depth or 0, "the depth")
        return cls._wrap(_core.Wiring.butterfly(size, depth))

    @classmethod
    def named(cls, name: str, size: Size) -> Wiring:
        """The wiring of `Transform.known(name, size)`, or "butterfly"."""
        return cls._wrap(_core.Wiring.named(name, *as_grid(size)))

    @classmethod
    def load(cls, path: Path) -> Wiring:
        """From JSON, as `save` and `orthonet inspect --wiring` write it."""
        return cls._wrap(_core.Wiring.load(os.fspath(path)))

    def save(self, path: Path) -> None:
        self._core.save(os.fspath(path))

    @property
    def name(self) -> str:
        return self._core.name

    @property
    def num_wires(self) -> int:
        return self._core.num_wires

    @property
    def num_stages(self) -> int:
        return self._core.num_stages

    @property
    def num_trainable(self) -> int:
        """The number of butterflies that take weights."""
        return self._core.num_trainable

    @property
    def stages(self) -> list[Array]:
        """For each stage, a row of two wires for each butterfly, fixed or trainable."""
        return [self._core.butterflies(stage)[:, :2] for stage in range(self.num_stages)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Wiring) and self._core.equals(other._core)

    def __hash__(self) -> int:
        return hash((self.name, self.num_wires, self.num_stages))

    def __getstate__(self) -> bytes:
        return _core.Transform.untrained(self._core, "rotation").serialize()

    def __setstate__(self, state: bytes) -> None:
        self._core = _core.parse(state).wiring

    def __repr__(self) -> str:
        return f"<Wiring {self.name}: {self.num_wires} wires, {self.num_stages} stages>"
