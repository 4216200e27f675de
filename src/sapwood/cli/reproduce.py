"""`sapwood reproduce`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer


class Task(StrEnum):
    """The experiments of the two papers."""

    REGRESSION = "regression"
    PARITY = "parity"
    SUNSPOTS = "sunspots"


def reproduce(
    task: Annotated[Task, typer.Argument(metavar="regression|parity|sunspots")],
    algorithm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="pipe, boap or gp; repeat to compare. By default, the paper's."
        ),
    ] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="By default, as many as the paper's.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The first run's seed. The others count on.")
    ] = 0,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, for an ablation."),
    ] = None,
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Replace the paper's budget for a run.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Threads. By default, all cores.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Repeat an experiment of the PIPE or BOAP paper.

    Runs the bare algorithm at the paper's settings, and prints the result beside the paper's.
    Ctrl-C reports the runs that have finished.
    """
    from sapwood.cli import reproduction
    from sapwood.cli.console import tell
    from sapwood.experiments.study import plan_study

    study = plan_study(task.value, algorithm or (), changes or (), runs, seed, evaluations)
    with reproduction.progress(study) as watcher:
        results = study.run(jobs, watcher)
    finished = sum(map(len, results.values()))
    if finished:
        (reproduction.print_json if json else reproduction.print_table)(study, results)
    if finished < study.run_count:
        tell(f"Interrupted after {finished} of {study.run_count} runs.")
        raise typer.Exit(130)
