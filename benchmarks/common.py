"""What every benchmark needs: options, timing, worker processes and printed tables."""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]

Task = TypeVar("Task")
Result = TypeVar("Result")


def options(description: str | None) -> argparse.ArgumentParser:
    """Start a command's parser. All take --data, so that one loop can run them all."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="the benchmark data, if needed")
    return parser


def add_batch_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of a benchmark that fits many problems."""
    add = parser.add_argument
    add("--every", type=count, default=1, metavar="N", help="take every Nth problem")
    add("--only", nargs="+", default=[], metavar="NAME", help="take only these problems")
    add("--seed", type=int, nargs="+", default=[0], help="one run for each (default: 0)")
    add("--jobs", type=count, default=1, help="processes, at most one for each idle core")


def add_limit_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `limit` reads."""
    add = parser.add_argument
    add("--time", type=float, default=5, help="seconds for each fit (default: 5)")
    add("--evaluations", type=count, help="for each search, in place of --time")


def limit(args: argparse.Namespace) -> dict[str, float]:
    """Return the estimator's argument for --time or --evaluations."""
    return {"max_evaluations": args.evaluations} if args.evaluations else {"max_time": args.time}


def count(text: str) -> int:
    """Parse a whole number of at least 1."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def data_folder(data: Path | None, part: str) -> Path:
    """Return one folder of the benchmark data, or exit saying what is missing."""
    if data is None or not (data / part).is_dir():
        raise SystemExit(f"This benchmark needs --data DIR, a folder that holds {part}/.")
    return data / part


def selected(names: Iterable[str], args: argparse.Namespace) -> list[str]:
    """Apply --only and --every."""
    known = list(names)
    if unknown := [name for name in args.only if name not in known]:
        raise SystemExit(f"--only: no {', '.join(unknown)}. Choose from {', '.join(known)}.")
    return (args.only or known)[:: args.every]


class Stopwatch:
    """Wall and CPU seconds since it was made. They part when the core was shared."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> dict[str, float]:
        return {
            "wall": round(time.perf_counter() - self._wall, 4),
            "cpu": round(time.process_time() - self._cpu, 4),
        }


def run_all(work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int) -> Iterator[Result]:
    """Yield the results in order, from `jobs` processes of one thread each."""
    if jobs == 1:
        _use_one_thread()
        yield from map(work, tasks)
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _use_one_thread) as pool:
        yield from pool.map(work, tasks)


def _use_one_thread() -> None:
    threadpool_limits(1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print an aligned Markdown table."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print()
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
