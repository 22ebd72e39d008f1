"""Times rival cases in turns, so that a noisy machine disturbs them all alike."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

Timer = Callable[[int], float]
"""Runs a case that many times, and returns the seconds that it took."""
Row = Mapping[str, object]

ROUNDS = 15
SECONDS_A_TURN = 0.001


def python_timer(call: Callable[[], object]) -> Timer:
    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return time.perf_counter() - start

    return timer


def rounded(value: float) -> str:
    return f"{value:.{2 if value < 2 else 1 if value < 30 else 0}f}"


@dataclass(frozen=True)
class Race:
    """The seconds that one call of each case took, in each round."""

    seconds: Mapping[str, Sequence[float]]

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])

    def fastest_peer(self) -> str:
        return min(self.seconds.keys() - {"ours"}, key=self.median)

    def ratios(self, name: str, base: str = "ours", scale: float = 1) -> list[float]:
        return [scale * a / b for a, b in zip(self.seconds[name], self.seconds[base], strict=True)]

    def ratio(self, name: str, base: str = "ours", scale: float = 1) -> str:
        """How many times as long as `base` a case takes: the median, and the quartiles' spread."""
        low, middle, high = statistics.quantiles(self.ratios(name, base, scale), n=4)
        return f"{rounded(middle)} ±{50 * (high - low) / middle:.0f}%"


def race(timers: Mapping[str, Timer], rounds: int = ROUNDS) -> Race:
    calls = {}
    for name, timer in timers.items():
        timer(1)  # The first call may build a plan.
        calls[name] = max(1, round(SECONDS_A_TURN / timer(1)))
    seconds: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            if calls[name] > 1:
                timer(1)  # Brings its own tables back into the cache.
            seconds[name].append(timer(calls[name]) / calls[name])
    return Race(seconds)


def print_table(title: str, lines: Iterable[Row]) -> None:
    """As Markdown that also reads well on a terminal."""
    rows = list(lines)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    widths = {key: max(len(key), *(len(str(row.get(key, ""))) for row in rows)) for key in keys}
    rule = {key: "-" * (width - 1) + ":" for key, width in widths.items()}
    print(f"\n{title}\n")
    for row in ({key: key for key in keys}, rule, *rows):
        cells = (str(row.get(key, "")).rjust(widths[key]) for key in keys)
        print("| " + " | ".join(cells) + " |", flush=True)
