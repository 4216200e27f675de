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

from sapwood.estimators.summary import Section, display, summarise
from sapwood.estimators.text import printable

if TYPE_CHECKING:
    from sapwood.estimators.fitted import Fitted
    from sapwood.run.rounds import Progress, Watcher

BAR_WIDTH = 24
FIRST_ROW = 1  # The rows of a file are counted from 1, below its header.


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


def print_result(fitted: Fitted) -> None:
    """Print the fronts, the chosen formulas and their errors."""
    console, sections = Console(), fitted.sections(FIRST_ROW)
    if not console.is_terminal:
        print(summarise(sections))
        return
    for number, section in enumerate(sections):
        if number:
            console.print()
        for line in section.verdict:
            console.print(_text(line, "bold"))
        if section.front:
            console.print(_front(section))
            console.print()
        for equation in section.equations:
            console.print(_text(equation, "bold green"), soft_wrap=True)
        if section.equations:
            console.print()
        for line in section.lines:
            console.print(_text(line))
        for line in section.warnings:
            console.print(_text(line, "yellow"))


def print_json(fitted: Fitted, **more: object) -> None:
    """Print the result as one JSON object, with formulas at full precision."""
    print(json.dumps({"kind": fitted.kind, **fitted.report(FIRST_ROW), **more}))


def _front(section: Section) -> Table:
    front = Table(
        "",
        Column("size", justify="right", no_wrap=True),
        Column("loss", justify="right", no_wrap=True),
        Column("formula", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
    )
    for entry in section.front:
        chosen = entry.size == section.selected_size
        front.add_row(
            "*" if chosen else "",
            str(entry.size),
            f"{entry.loss:.3e}",
            _text(display(entry.formula)),
            style="bold" if chosen else None,
        )
    return front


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
