import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    """How far a job has come. A callback that returns False ends the job with its best result."""

    phase: str
    done: int
    total: int
    """The most steps that the phase may take; 0 if unknown."""
    value: float
    """The loss or the error now."""


Watcher: TypeAlias = bool | Callable[[Progress], bool | None]
NativeCallback: TypeAlias = Callable[[str, int, int, float], bool]


class _Bar:
    WIDTH = 24
    SECONDS_BETWEEN_DRAWS = 0.1

    def __init__(self) -> None:
        self.latest: Progress | None = None
        self.next_draw = 0.0

    def __call__(self, progress: Progress) -> None:
        self.latest = progress
        if time.monotonic() >= self.next_draw:
            self.next_draw = time.monotonic() + self.SECONDS_BETWEEN_DRAWS
            self.draw(end="")

    def draw(self, end: str) -> None:
        if self.latest is None:
            return
        phase, done, total, value = self.latest
        filled = self.WIDTH * min(done, total) // total if total else 0
        line = f"{phase} [{'#' * filled:<{self.WIDTH}}] {done}/{total or '?'}  {value:.4g}"
        print(f"\r{line:<79}", end=end, file=sys.stderr, flush=True)


@contextmanager
def watching(watcher: Watcher) -> Iterator[NativeCallback | None]:
    """The native callback for a user's own, or for a bar on standard error if given True."""
    bar = _Bar()
    call = watcher if callable(watcher) else bar

    def callback(phase: str, done: int, total: int, value: float) -> bool:
        answer = call(Progress(phase, done, total, value))
        return answer is None or bool(answer)

    try:
        yield callback if callable(watcher) or watcher else None
    finally:
        bar.draw(end="\n")
