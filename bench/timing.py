"""Times rival cases in turns, so that a noisy machine disturbs them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Timer = Callable[[int], float]
"""Runs a case that many times, and returns the seconds that it took."""

ROUNDS = 25
SECONDS_A_TURN = 0.004


def python_timer(call: Callable[[], object]) -> Timer:
    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return time.perf_counter() - start

    return timer


@dataclass(frozen=True)
class Race:
    """The seconds that one call of each case took, in each round."""

    seconds: Mapping[str, Sequence[float]]

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])

    def ratio(self, name: str, base: str) -> str:
        """How many times as long as `base` a case takes: the median and quartiles of the rounds."""
        ratios = [a / b for a, b in zip(self.seconds[name], self.seconds[base], strict=True)]
        low, middle, high = statistics.quantiles(ratios, n=4)
        digits = 1 if middle < 30 else 0
        return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def race(timers: Mapping[str, Timer]) -> Race:
    calls = {}
    for name, timer in timers.items():
        timer(1)  # The first call may build a plan.
        calls[name] = max(1, round(SECONDS_A_TURN / timer(1)))
    seconds: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            timer(1)  # Brings its own tables back into the cache.
            seconds[name].append(timer(calls[name]) / calls[name])
    return Race(seconds)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """As Markdown that also reads well on a terminal."""
    widths = {key: max(len(key), *(len(str(row[key])) for row in rows)) for key in rows[0]}
    rule = {key: "-" * (width - 1) + ":" for key, width in widths.items()}
    print(f"\n{title}\n")
    for row in ({key: key for key in widths}, rule, *rows):
        print(
            "| " + " | ".join(str(row[key]).rjust(widths[key]) for key in widths) + " |", flush=True
        )
