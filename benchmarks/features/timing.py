"""Timing calls and commands, and judging the times."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.process import COMMAND, python

# A call is repeated until it has taken this long in all, or has run this often.
_ENOUGH_SECONDS, _MOST_REPEATS = 0.2, 15
_NAME_WIDTH, _CELL_WIDTH = 36, 12


@dataclass
class Bench:
    """What was asked for, and for each target so far whether it was met."""

    folder: Path
    words: Sequence[str]
    rows: Sequence[int]
    cpu: bool
    seed: int
    verdicts: list[bool] = field(default_factory=list)

    def wants(self, line: str) -> bool:
        return not self.words or any(word.lower() in line.lower() for word in self.words)

    def lengths(self, offered: Iterable[int]) -> list[int]:
        return [rows for rows in offered if not self.rows or rows in self.rows]

    def call(self, work: Callable[[], object]) -> float:
        """Return the seconds of a call, or for a short one the least of several."""
        clock, times = time.process_time if self.cpu else time.perf_counter, list[float]()
        while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS:
            started = clock()
            work()
            times.append(clock() - started)
        return min(times)

    def command(self, *arguments: object) -> float:
        """Return the seconds of `sapwood ARGUMENTS`, from the start of its process to the end."""
        usage = python([*COMMAND, *map(str, arguments)])
        return usage.cpu if self.cpu else usage.wall

    def judged(self, result: float, target: float | None) -> str:
        """Return the cell for a result, in bold if it is over its target."""
        text = f"{result:.2f}" if result >= 0.01 else "<0.01"
        if target is None:
            return text
        self.verdicts.append(result <= target)
        return text if result <= target else f"**{text}**"


def print_header(header: Sequence[str]) -> Callable[[Iterable[object]], None]:
    """Start a Markdown table, and return what prints each of its lines as it is measured."""
    widths = [_NAME_WIDTH, *(max(len(title), _CELL_WIDTH) for title in header[1:])]

    def print_line(cells: Iterable[object]) -> None:
        padded = (str(cell).ljust(width) for cell, width in zip(cells, widths, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)

    print()
    print_line(header)
    print_line("-" * width for width in widths)
    return print_line
