"""How `sapwood reproduce` shows its progress and its result."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

from sapwood.cli.console import tell
from sapwood.experiments.runs import Run
from sapwood.experiments.study import ESTIMATOR_ONLY, Results, Study, Watcher
from sapwood.experiments.summary import compare, legend, summarise

# Off a terminal there is no edge to wrap at, and a row should stay on one line.
UNWRAPPED_WIDTH = 1000
# Off a terminal, progress is a line after each such share of the runs.
LOGGED_STEPS = 10


@contextmanager
def progress(total: int) -> Iterator[Watcher]:
    """Yield a watcher that shows on standard error how many runs are done."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"0 of {total} runs", total=total)

        def watch(finished: int, partial: float | None) -> None:
            text = f"{finished} of {total} runs"
            bar.update(task, description=text, completed=finished + (partial or 0))
            is_step = partial is None and finished % math.ceil(total / LOGGED_STEPS) == 0
            if is_step and not console.is_terminal:
                tell(text)

        yield watch


def plain_console() -> Console:
    """Return a console that prints text as it is."""
    console = Console(highlight=False, markup=False)
    if not console.is_terminal:
        console.width = UNWRAPPED_WIDTH
    return console


def print_table(study: Study, results: Results) -> None:
    """Print our figures above the paper's."""
    experiment = study.experiment
    rows = {f"Sapwood's {name.upper()}": summarise(experiment, r) for name, r in results.items()}
    rows |= {f"paper's {name}": dict(row) for name, row in experiment.published.items()}
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    columns = [Column(heading, overflow="fold") for heading in ("", *headings)]
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for name, row in rows.items():
        table.add_row(name, *(Text(row.get(heading, "")) for heading in headings))

    console = plain_console()
    console.print(experiment.title, style="bold")
    seeds = study.seeds[: max(map(len, results.values()))]
    changes = f"; changed: {', '.join(study.changes)}" if study.changes else ""
    console.print(
        f"Seeds {seeds[0]} to {seeds[-1]}, {experiment.evaluations:,} evaluations each{changes}"
    )
    console.print(table)
    for line in (legend(experiment), *compare(experiment, results)):
        console.print(line)


def print_json(study: Study, results: Results) -> None:
    """Print every run as one JSON object. An infinite error is null."""
    experiment = study.experiment
    report = {
        "experiment": experiment.name,
        "max_evaluations": experiment.evaluations,
        "settings": {
            name: {key: v for key, v in asdict(settings).items() if key not in ESTIMATOR_ONLY}
            for name, settings in study.algorithms.items()
        },
        "summary": {name: summarise(experiment, runs) for name, runs in results.items()},
        "published": experiment.published,
        "runs": [
            {"algorithm": name, "seed": seed} | _describe(run)
            for name, runs in results.items()
            for seed, run in zip(study.seeds, runs, strict=False)
        ],
    }
    print(json.dumps(report, allow_nan=False))


def _describe(run: Run) -> dict[str, Any]:
    tests = {name: e if math.isfinite(e) else None for name, e in run.test_errors.items()}
    return {
        "formula": str(run.formula),
        "size": run.size,
        "evaluations": run.evaluations,
        "error": run.error,
        "test_error": next(iter(tests.values()), run.error),  # Parity trains on every input.
        "test_errors": tests,
        "seconds": run.seconds,
    }
