"""The options of a search, which `fit` and `forecast` share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from sapwood.cli.console import tell
from sapwood.search.algorithms import ALGORITHMS, settings_class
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
Checkpoint = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Keep the search's progress in this file.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint, if it exists.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask scheduler's workers.")
]
Islands = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Parts of the search that can run at once. By default 4."
    ),
]
Out = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Save the model to this JSON file.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="HTML", help="Write a page with plots and exports.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def algorithm_of(name: str, islands: int | None, no_snap: bool = False) -> Any:
    """Return the name, or the algorithm's settings if a flag changes them."""
    kind = settings_class(name)
    if no_snap and name != "terms":
        raise ValueError(f"Only the algorithm terms snaps constants, not {name}. Drop --no-snap.")
    changes = ({"islands": islands} if islands else {}) | ({"snap": False} if no_snap else {})
    return kind(**changes) if changes else name


def check_checkpoint(checkpoint: Path | None, resume: bool, others: Iterable[Path | None]) -> None:
    """Refuse to lose or to take up a run by mistake. `others` are the command's further files."""
    if checkpoint is None:
        if resume:
            raise ValueError("--resume needs to know from where. Add --checkpoint PATH.")
        return
    if any(other and other.resolve() == checkpoint.resolve() for other in others):
        raise ValueError(f"{checkpoint} cannot be the checkpoint as well. Give that its own file.")
    if checkpoint.is_file() and not resume:
        raise ValueError(
            f"The checkpoint {checkpoint} exists. Pass --resume to go on from it, or delete it."
        )
    from sapwood.estimators import checkpoints

    if checkpoints.Checkpoint(checkpoint).content is None and resume:
        tell(f"There is no checkpoint at {checkpoint} yet, so the search starts afresh.")


def check_outputs(outputs: dict[str, Path | None], inputs: list[Path]) -> None:
    """Refuse now the files, given by flag, that could not all be written after the search."""
    from sapwood.estimators.files import check_writable

    flags: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path:
            check_writable(path, inputs)
            if (first := flags.setdefault(path.resolve(), flag)) != flag:
                raise ValueError(f"{first} and {flag} both name {path}. Give each its own file.")


@contextmanager
def naming_flags() -> Iterator[None]:
    """Restate an error in an argument with the name of its flag."""
    try:
        yield
    except SettingError as error:
        raise SettingError(_FLAGS.get(error.name, f"--{error.name}"), *error.args[1:]) from None
