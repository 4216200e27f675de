"""`sapwood fit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sapwood.cli.console import DecimalOption, FileArgument, SizeOption, tell
from sapwood.estimators.settings import DEFAULT_MAX_SIZE, Settings
from sapwood.search.algorithms import ALGORITHMS, resolve_algorithm, settings_class
from sapwood.search.checks import SettingError

_FLAGS = {
    "max_size": "--max-size",
    "max_time": "--time",
    "max_evaluations": "--evaluations",
    "n_jobs": "--jobs",
    "device": "--device",
    "random_state": "--seed",
}


def fit(
    file: FileArgument,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Use only these input columns.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Leave these columns out.")
    ] = None,
    decimal: DecimalOption = None,
    operators: Annotated[
        str | None, typer.Option(metavar="LIST", help='What formulas may use: "+,-,*,/,sqrt".')
    ] = None,
    algorithm: Annotated[
        str, typer.Option(metavar="NAME", help=f"The search: {', '.join(ALGORITHMS)}.")
    ] = "terms",
    max_size: Annotated[
        int, typer.Option(metavar="N", help="The most nodes in a formula.")
    ] = DEFAULT_MAX_SIZE,
    no_snap: Annotated[
        bool, typer.Option("--no-snap", help="Never round constants to values such as 1/2 or pi.")
    ] = False,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search for this long.")
    ] = None,
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", help="Score this many candidates.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Threads. By default, all cores.")
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="cpu, or cuda to add an NVIDIA GPU.")
    ] = "cpu",
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the result.")] = None,
    size: SizeOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save the model to this JSON file.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find a formula for one column of a table.

    Ctrl-C ends the search and gives the best so far.
    """
    from sapwood.cli import display
    from sapwood.cli.tables import read_training
    from sapwood.estimators.files import check_writable
    from sapwood.language.operators import resolve_operators

    resolve_algorithm(algorithm)
    resolve_operators(operators)
    if no_snap and algorithm != "terms":
        raise ValueError(
            f"Only the algorithm terms snaps constants, not {algorithm}. Drop --no-snap."
        )
    try:
        settings = Settings(
            algorithm=settings_class("terms")(snap=False) if no_snap else algorithm,
            operators=operators,
            max_size=max_size,
            max_time=time,
            max_evaluations=evaluations,
            n_jobs=jobs,
            device=device,
            random_state=seed,
        )
    except SettingError as error:
        raise SettingError(_FLAGS[error.name], *error.args[1:]) from None
    if out:
        check_writable(out, inputs=[file])
    training = read_training(file, target, columns or (), ignore or (), decimal and decimal.mark)
    for note in training.notes:
        tell(note)

    from sapwood.estimators.fitting import fit_table
    from sapwood.estimators.saved import write_model

    with display.live_progress() as watcher:
        result = fit_table(training.table, settings, watcher)
    try:
        result = result.select(size)
    finally:  # Neither a size that the front lacks nor a failure to save loses the result.
        try:
            if out:
                write_model(out, settings, result)
        finally:
            (display.print_json if json else display.print_result)(result, training)
        if out:
            tell(f"Saved the model to {out}.")
