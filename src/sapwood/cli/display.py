"""How `sapwood fit` shows its progress and its result."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from sapwood.estimators.summary import display, error_lines, r_squared, summarise, warning_lines
from sapwood.estimators.text import printable

if TYPE_CHECKING:
    from sapwood.cli.tables import Training
    from sapwood.estimators.result import Result
    from sapwood.run.rounds import Progress, Watcher

BAR_WIDTH = 24


@contextmanager
def live_progress() -> Iterator[Watcher | None]:
    """Yield a watcher that shows the search on standard error, if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    starting = Spinner("dots", "Starting")
    with Live(starting, console=console, transient=True, redirect_stdout=False) as live:
        yield lambda progress: live.update(_progress(progress))


def print_result(result: Result, training: Training) -> None:
    """Print the front, the chosen formula and its errors."""
    console = Console()
    if not console.is_terminal:
        print(summarise(result, training.row_numbers))
        return
    front = Table(
        "",
        Column("size", justify="right", no_wrap=True),
        Column("loss", justify="right", no_wrap=True),
        Column("formula", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
    )
    for entry in result.front:
        chosen = entry.size == result.selected_size
        front.add_row(
            "*" if chosen else "",
            str(entry.size),
            f"{entry.loss:.3e}",
            _text(display(entry.formula)),
            style="bold" if chosen else None,
        )
    console.print(front)
    console.print()
    equation = f"{result.target} = {display(result.selected.formula)}"
    console.print(_text(equation, "bold green"), soft_wrap=True)
    console.print()
    for line in error_lines(result):
        console.print(_text(line))
    for line in warning_lines(result, training.row_numbers):
        console.print(_text(line, "yellow"))


def print_json(result: Result, training: Training) -> None:
    """Print the result as one JSON object, with formulas at full precision."""
    entry = result.selected
    report = {
        "formula": str(entry.formula),
        "size": entry.size,
        "loss": entry.loss,
        "r2": r_squared(entry.loss, result.variance),
        "test_loss": entry.test_loss,
        "test_r2": r_squared(entry.test_loss, result.test_variance),
        "front": [
            {"formula": str(e.formula), "size": e.size, "loss": e.loss} for e in result.front
        ],
        "target": result.target,
        "columns": result.columns,
        "rows": result.rows,
        "test_rows": result.test_rows,
        "outliers": [training.row_numbers[row] for row in result.outliers],
        "seed": result.seed,
        "evaluations": result.evaluations,
        "seconds": result.seconds,
        "stop_reason": result.stop_reason,
        "notes": [
            *training.notes,
            *error_lines(result),
            *warning_lines(result, training.row_numbers),
        ],
    }
    print(json.dumps(report))


def _progress(progress: Progress) -> Group:
    status = Table.grid(padding=(0, 2))
    status.add_row(
        ProgressBar(total=1, completed=progress.share, width=BAR_WIDTH),
        f"{progress.seconds:.1f} s",
        f"{progress.evaluations:,} evaluations",
        f"loss {progress.loss:.3e}",
    )
    hint = Text("Ctrl-C stops and keeps the best so far.", "dim")
    return Group(status, _text(display(progress.best), "bold"), hint)


def _text(content: str, style: str = "") -> Text:
    """Rich would read brackets in a plain string as markup."""
    return Text(printable(content), style)
