"""`sapwood fit`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sapwood.cli import constraints, knowledge, options
from sapwood.cli.console import DatesOption, DecimalOption, FileArgument, SizeOption, Task, tell
from sapwood.cli.report import write_report
from sapwood.estimators.settings import DEFAULT_MAX_SIZE, Settings


def fit(
    file: FileArgument,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="The column to predict, or several: A,B.")
    ],
    task: Annotated[
        Task | None, typer.Option(help="What to fit. By default, what suits the target.")
    ] = None,
    features: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Construct this many features.")
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give every class the same total weight.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", min=0, max=1, help="Predict the second of two classes from P."),
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Use only these input columns.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Leave these columns out.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Read these columns as categories.")
    ] = None,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test on this table, not on held-out rows.")
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="One form, with its own constants for each group."),
    ] = None,
    hold_out: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Hold out whole groups of rows.")
    ] = None,
    ordered: Annotated[
        bool, typer.Option("--ordered", help="Hold out the last rows, not random ones.")
    ] = False,
    units: knowledge.Units = None,
    target_unit: knowledge.TargetUnit = None,
    no_units: knowledge.NoUnits = False,
    guess: knowledge.Guess = None,
    template: knowledge.Template = None,
    loss: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="squared, absolute, huber, huber:DELTA, relative, quantile:LEVEL or poisson.",
        ),
    ] = "squared",
    sigma: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of the target's error bars.")
    ] = None,
    operators: options.Operators = None,
    algorithm: options.Algorithm = "terms",
    max_size: Annotated[
        int | None, typer.Option(metavar="N", help="The most nodes: 64, or 25 for each class.")
    ] = None,
    no_snap: Annotated[
        bool, typer.Option("--no-snap", help="Never round constants to values such as 1/2 or pi.")
    ] = False,
    max_depth: constraints.MaxDepth = None,
    cost: constraints.Costs = None,
    max_cost: constraints.MaxCost = None,
    nest: constraints.Nest = None,
    require: constraints.Require = None,
    no_constants: constraints.NoConstants = False,
    bounds: constraints.Bounds = None,
    rising: constraints.Rising = None,
    falling: constraints.Falling = None,
    time: options.Time = None,
    evaluations: options.Evaluations = None,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    seed: options.Seed = None,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    scheduler: options.Scheduler = None,
    islands: options.Islands = None,
    size: SizeOption = None,
    out: options.Out = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Find a formula for a column of numbers or of classes.

    Ctrl-C ends the search and gives the best so far.
    """
    from sapwood.cli import display, tasks
    from sapwood.cli.spelling import Spelling
    from sapwood.cli.tables import Roles, add_test, read_training
    from sapwood.language.operators import resolve_operators
    from sapwood.search.losses import SQUARED
    from sapwood.search.scaled import resolve_loss

    search = options.algorithm_of(algorithm, islands, no_snap)
    resolve_operators(operators)
    if ordered + bool(groups) + bool(hold_out) > 1:
        raise ValueError("Each of --groups, --hold-out and --ordered divides the rows. Keep one.")
    if no_units and (units or target_unit):
        raise ValueError("--no-units ignores all units. Drop it, or --units and --target-unit.")
    if features and task not in (None, Task.FEATURES):
        raise ValueError(f"--task {task} constructs no features. Drop --features or --task.")
    task = Task.FEATURES if features else task
    if task is Task.FEATURES and size is not None:
        raise ValueError("Constructed features have no front. Drop --size, or use --max-size.")
    demands = constraints.Flags(
        max_depth, cost, max_cost, nest, require, no_constants, bounds, rising, falling
    )
    demands.constraints()
    with options.naming_flags():
        if resolve_loss(loss) != SQUARED or sigma:
            task = task or Task.REGRESSION
            if task is not Task.REGRESSION:
                raise ValueError(f"--loss and --sigma are for regression, not {task}. Drop them.")
        settings = Settings(
            algorithm=search,
            operators=operators,
            max_size=DEFAULT_MAX_SIZE if max_size is None else max_size,
            loss=loss,
            max_time=time,
            max_evaluations=evaluations,
            cv="ordered" if ordered else "groups" if hold_out else None,
            prior=knowledge.hints(guess, template),
            checkpoint=checkpoint,
            n_jobs=jobs,
            client=scheduler,
            device=device,
            random_state=seed,
        )
    options.check_checkpoint(checkpoint, resume, [file, test, out, report])
    options.check_outputs({"--out": out, "--report": report}, [file, test or file])

    roles = Roles(target, columns or (), ignore or (), categorical or (), groups or hold_out, sigma)
    spelling = Spelling(decimal and decimal.mark, dates)
    table = read_training(file, roles, spelling, labels=task is Task.CLASSIFICATION)
    task, reason = (task, f"Task: {task}, as asked.") if task else tasks.tell_task(table)
    table = knowledge.with_groups(table, task, groups)
    table = table if no_units else knowledge.with_stated_units(table, task, units, target_unit)
    settings = replace(settings, constraints=demands.constraints(table.encoding.columns))
    if settings.constraints and task is Task.FEATURES:
        raise ValueError("Constructed features take no constraints. Drop those or --features.")
    asked = tasks.Options(features, max_size, balanced, threshold)
    table = tasks.prepared(add_test(table, test, spelling) if test else table, task, asked)
    for note in (*table.notes, reason):
        tell(note)

    from sapwood.estimators.saved import write_model

    with display.live_progress() as watcher:
        fitted = tasks.run_task(task, table, settings, asked, watcher)
    try:
        fitted = fitted if size is None else fitted.select(size)
    finally:  # Neither a size that the front lacks nor a failure to save loses the result.
        try:
            if out:
                write_model(out, fitted)
        finally:
            (display.print_json if json else display.print_result)(fitted)
        if out:
            tell(f"Saved the model to {out}.")
        if report:
            write_report(report, fitted)
