"""The options of a search, which `fit` and `forecast` share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from sapwood.search.algorithms import ALGORITHMS
from sapwood.search.checks import SettingError

_FLAGS = {
    "max_size": "--max-size",
    "max_time": "--time",
    "max_evaluations": "--evaluations",
    "n_jobs": "--jobs",
    "random_state": "--seed",
}

Operators = Annotated[
    str | None, typer.Option(metavar="LIST", help='What formulas may use: "+,-,*,/,sqrt".')
]
Algorithm = Annotated[
    str, typer.Option(metavar="NAME", help=f"The search: {', '.join(ALGORITHMS)}.")
]
Time = Annotated[float | None, typer.Option(metavar="SECONDS", help="Search for this long.")]
Evaluations = Annotated[int | None, typer.Option(metavar="N", help="Score this many candidates.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Threads. By default, all cores.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="cpu, or cuda to add an NVIDIA GPU.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Fixes the result.")]
Out = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Save the model to this JSON file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@contextmanager
def naming_flags() -> Iterator[None]:
    """Restate an error in an argument with the name of its flag."""
    try:
        yield
    except SettingError as error:
        raise SettingError(_FLAGS.get(error.name, f"--{error.name}"), *error.args[1:]) from None
