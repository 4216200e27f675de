"""`sapwood forecast`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from sapwood.cli import options
from sapwood.cli.console import DatesOption, DecimalOption, FileArgument, SizeOption, tell
from sapwood.cli.report import write_report
from sapwood.estimators.settings import DEFAULT_MAX_SIZE, Settings

USUAL_STEPS = 12


def forecast(
    file: FileArgument,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The series to continue.")],
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", help="By default 12, or the last rows that have no target."),
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Its dates or years. By default, found if plain."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Regressors, whose future is in the last rows."),
    ] = None,
    lags: Annotated[
        str | None, typer.Option(metavar="N", help="How many earlier values, or which: 1,2,12.")
    ] = None,
    season: Annotated[
        str, typer.Option(metavar="N", help="The steps in a period, auto or none.")
    ] = "auto",
    trend: Annotated[str, typer.Option(metavar="NAME", help="auto, level, line or walk.")] = "auto",
    level: Annotated[float, typer.Option(metavar="P", help="Of the intervals.")] = 0.95,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    operators: options.Operators = None,
    algorithm: options.Algorithm = "terms",
    max_size: Annotated[
        int, typer.Option(metavar="N", help="The most nodes in a formula.")
    ] = DEFAULT_MAX_SIZE,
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
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the forecast to this file.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Find a formula for a series, and continue it.

    Ctrl-C ends the search and gives the best so far.
    """
    from sapwood.cli import display, series
    from sapwood.cli.spelling import Spelling
    from sapwood.estimators.forecasting import check_level, check_steps
    from sapwood.estimators.saved import write_model
    from sapwood.estimators.series.design import Wishes
    from sapwood.estimators.series.fitting import fit_forecast

    options.check_outputs({"--out": out, "--csv": csv, "--report": report}, [file])
    options.check_checkpoint(checkpoint, resume, [file, out, csv, report])
    spelling = Spelling(decimal and decimal.mark, dates)
    read = series.read_series(file, target, date, columns or (), spelling)
    steps = (read.future.rows or USUAL_STEPS) if steps is None else steps
    if columns and steps > read.future.rows:
        raise ValueError(
            f"The regressors are known for {read.future.rows:,} of the {steps:,} steps. End the "
            "file with a row for each, with the target empty, or pass fewer --steps."
        )
    wishes = Wishes(lags and _numbers(lags), None if season == "none" else _numbers(season), trend)
    with options.naming_flags(), display.live_progress() as watcher:
        check_steps(steps)
        check_level(level)
        settings = Settings(
            algorithm=options.algorithm_of(algorithm, islands),
            operators=operators,
            max_size=max_size,
            max_time=time,
            max_evaluations=evaluations,
            checkpoint=checkpoint,
            n_jobs=jobs,
            client=scheduler,
            device=device,
            random_state=seed,
        )
        fitted = fit_forecast(read.known, wishes, settings, watcher, read.notes, read.date_column)
    for note in fitted.notes:
        tell(note)
    try:
        fitted = fitted if size is None else fitted.select(size)
    finally:  # The result is printed before anything that might lose it.
        future = read.future if columns else None
        outlook = series.outlook(fitted, steps, level, future)
        (series.print_json if json else series.print_outlook)(fitted, outlook, level)
        if out:
            write_model(out, fitted)
            tell(f"Saved the model to {out}.")
        if csv:
            series.write_outlook(csv, outlook)
        if report:
            from sapwood.report.series import Outlook

            write_report(report, fitted, outlook=Outlook(steps, level, future))


def _numbers(text: str) -> Any:
    """Read 12 or 1,2,12. Anything else stays text, for the forecaster to take or to refuse."""
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() for part in parts):
        return text
    return list(map(int, parts)) if len(parts) > 1 else int(text)
