"""`sapwood reproduce`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sapwood.cli.arguments import JsonOption
from sapwood.cli.console import tell


class Experiment(StrEnum):
    """The experiments of the two papers."""

    REGRESSION = "regression"
    PARITY = "parity"
    SUNSPOTS = "sunspots"
    GENES = "genes"


def reproduce(
    task: Annotated[Experiment, typer.Argument(metavar="regression|parity|sunspots|genes")],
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
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For genes: the folder of its two files.")
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For genes: each run's limit, or 5.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Threads. By default, all cores.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Repeat an experiment of the PIPE or BOAP paper.

    Runs the bare algorithm at the paper's settings, and prints the result beside the paper's.
    The genes run as classifiers, and their algorithms may also be terms and svm.
    Ctrl-C reports the runs that have finished.
    """
    from sapwood.cli import reproduction
    from sapwood.experiments.study import plan_study

    if task is Experiment.GENES:
        if data is None or changes:
            raise ValueError("The genes need --data DIR, and take no --set. See docs/papers.md.")
        from sapwood.cli.genes import RUNS, reproduce_genes

        limits = {"max_time": time, "max_evaluations": evaluations, "n_jobs": jobs}
        seeds = range(seed, seed + (runs or RUNS))
        finished, planned = reproduce_genes(data, algorithm or (), seeds, json, **limits)
    else:
        if time is not None:
            raise ValueError("The paper counts evaluations here. Pass --evaluations, not --time.")
        study = plan_study(task.value, algorithm or (), changes or (), runs, seed, evaluations)
        with reproduction.progress(study.run_count) as watcher:
            results = study.run(jobs, watcher)
        finished, planned = sum(map(len, results.values())), study.run_count
        if finished:
            (reproduction.print_json if json else reproduction.print_table)(study, results)
    if finished < planned:
        tell(f"Interrupted after {finished} of {planned} runs.")
        raise typer.Exit(130)
